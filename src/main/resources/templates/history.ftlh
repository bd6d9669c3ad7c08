<#ftl strip_whitespace=true>
<#include "page.ftlh">
<#include "period.ftlh">
<#macro bar it><div class="bar ${it.kind}<#if it.left gt 85> late</#if>" style="left: ${it.left}%; width: ${it.width}%; --row: ${it.row}" title="${it.title}"><span>${it.label}</span></div></#macro>
<@page "GPU history">
<style>
.timeline { position: relative; margin: 14px 0 8px 84px; }
.axis { position: relative; height: 22px; }
.axis span { position: absolute; transform: translateX(-50%); color: var(--soft); font-size: 12px; }
.rule { position: absolute; top: 22px; bottom: 0; border-left: 1px solid var(--line); }
.lane { position: relative; height: calc(var(--rows) * 24px + 7px); border-top: 1px solid var(--line); }
.lane:last-child { border-bottom: 1px solid var(--line); }
.lane b { position: absolute; right: 100%; padding: 5px 10px 0 0; font-size: 13px; white-space: nowrap; }
.bar { position: absolute; top: calc(var(--row) * 24px + 4px); height: 21px; min-width: 4px; overflow: hidden; border: 1px solid var(--tone); border-radius: 4px;
  background: var(--tint); color: var(--tone); font-size: 12px; line-height: 19px; text-indent: 6px; text-overflow: ellipsis; white-space: nowrap; }
.exposed { --tone: var(--warning); --tint: var(--warning-bg); }
.lane .bar:not(.isolated) { z-index: 2; }
.intruder { --tint: var(--critical); color: var(--on); font-weight: 650; }
.lane .intruder { overflow: visible; }
.lane .intruder span { position: absolute; left: 100%; color: var(--critical); }
.lane .intruder.late span { left: auto; right: 100%; padding-right: 6px; }
.unwatched { --tone: transparent; --tint: repeating-linear-gradient(135deg, #8885 0 2px, #8881 2px 7px); }
.timeline > .unwatched { top: 22px; bottom: 0; height: auto; z-index: 1; border-radius: 0; }
.key .bar { position: static; display: inline-block; margin: 4px 4px 0 0; padding-right: 6px; }
.key .unwatched { color: var(--ink); }
.told h3, .told details { margin-top: 16px; }
.told ul { margin: 4px 0 0; padding-left: 20px; font-size: 13.5px; }
</style>
<header class="${report.status?lower_case}">
  <p class="soft">What the audits saw</p>
  <div class="headline"><span class="status">${report.status}</span><h1><@prose report.summary/></h1></div>
  <#if report.hosts?size gt hosts?size><p>Of ${report.hosts?size} nodes, ${hosts?size} are drawn below. Those with findings come first.</p></#if>
</header>
<@lead report.problems/>
<#list hosts as host>
<section class="told">
  <h2>${host.name} <span class="soft">${host.header}</span></h2>
  <#list host.lanes>
  <div class="timeline">
    <div class="axis"><#list host.ticks as tick><span style="left: ${tick.left}%">${tick.label}</span></#list></div>
    <#list host.ticks as tick><div class="rule" style="left: ${tick.left}%"></div></#list>
    <#list host.gaps as gap><@bar gap/></#list>
    <#items as lane>
    <div class="lane" style="--rows: ${lane.rows}"><b title="${lane.id}">GPU ${lane.label}</b><#list lane.bars as it><@bar it/></#list></div>
    </#items>
  </div>
  <p class="key"><span class="bar isolated">isolated job</span><span class="bar leaking">leaking job</span><span class="bar exposed">exposed job</span><span class="bar unverified">unverified job</span><span class="bar critical intruder">had another's GPU open</span><span class="bar unwatched">nobody was looking</span></p>
  </#list>
  <#list host.lists as heading, items>
  <h3>${heading}</h3>
  <ul><#list items as item><li>${item}</li></#list></ul>
  </#list>
  <#list host.folded as heading, items>
  <details><summary>${heading}</summary><ul><#list items as item><li>${item}</li></#list></ul></details>
  </#list>
</section>
</#list>
</@page>
