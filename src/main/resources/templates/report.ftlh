<#ftl strip_whitespace=true>
<#assign evidence = report.evidence inventory = evidence.inventory accepting = report.cases?has_content>
<#assign split = inventory.gpus?filter(gpu -> gpu.part()??)?has_content>
<#include "page.ftlh">
<#macro finding each open>
  <p>${each.message}</p>
  <#if each.evidence?has_content>
  <details<#if open> open</#if>><summary>Evidence</summary><pre><#list each.evidence as line>${line}<#sep>${"\n"}</#list></pre></details>
  </#if>
</#macro>
<@page report.status + ": GPU isolation on " + report.host.name>
<header class="${report.status?lower_case}">
  <p class="soft">GPU isolation ${accepting?then("acceptance test", "audit")} of <strong>${report.host.name}</strong>, ${report.time}</p>
  <div class="headline"><span class="status">${report.status}</span><h1>${report.summary}</h1></div>
  <#if accounts?has_content><p id="accounts">${accounts}</p></#if>
  <#if report.age??><p id="age"><strong>${report.age}</strong></p></#if>
  <dl>
    <@fact "GPUs" inventory.size()/>
    <@fact "Driver" inventory.driver!/>
    <@fact "Scheduler" schedulers?join(", ")/>
    <@fact "Kernel" report.host.kernel + evidence.coversJobs()?then(", cgroup " + evidence.cgroups, "")/>
    <@fact "System" report.host.os!/>
    <@fact "Hardware" report.host.hardware!/>
    
  </dl>
</header>

<#if accepting>
<section id="cases">
  <h2>Cases and ways in</h2>
  <p class="soft">Real jobs were submitted to this node. Each tried every GPU itself, and was audited from outside.</p>
  <div class="scroll"><table class="list">
    <thead><tr><th>Case or way in</th><th>Result</th><th>What was seen</th></tr></thead>
    <tbody>
    <#list report.cases as each>
    <tr><td class="keep"><strong>${each.name}</strong></td><td><span class="tag ${each.result}">${each.result}</span></td><td>${each.message}<#if each.cause??> <code class="soft">${each.cause}</code></#if></td></tr>
    </#list>
    </tbody>
  </table></div>
  <#list notTested>
  <h3 id="not-tested">Not tested</h3>
  <ul class="notes"><#items as note><li><@prose note?cap_first/></li></#items></ul>
  </#list>
  <div class="signatures"><p class="soft">Signed off by</p><p class="soft">Date</p></div>
</section>
</#if>

<#if rows?has_content>
<section id="matrix">
  <h2>Which job can reach which GPU</h2>
  <p class="soft">A job is isolated when it can open only what it was given.<#if method?has_content> Evidence: ${method}.</#if><#if split> The numbers under a GPU are its MIG instances or partitions.</#if></p>
  <div class="scroll"><table class="matrix<#if inventory.gpus?size gt 24> dense<#elseif inventory.gpus?size gt 14> medium</#if>">
    <thead>
    <tr><th class="left" scope="col">Job</th><#list cards as card><th class="card" scope="colgroup" colspan="${card.units?size}" title="${card.first.pci}">GPU ${card.first.index}</th><#sep><td class="gap"></td></#list><th class="left verdict" scope="col">Verdict</th></tr>
    <#if split>
    <tr><td></td><#list cards as card><#list card.units as gpu><th class="gi" scope="col" title="${gpu.id}">${gpu.part()!}</th></#list><#sep><td class="gap"></td></#list><td></td></tr>
    </#if>
    </thead>
    <tbody>
    <#list rows as row>
    <tr><th scope="row">${row.name} <span class="soft">${row.detail}</span></th><#list row.cards as cells><#list cells as cell><td class="cell ${cell}" title="${cell.meaning()}">${cell.symbol()}</td></#list><#sep><td class="gap"></td></#list><td class="verdict"><#list row.tags as tag><span class="tag ${tag}">${tag}</span><#sep> </#list></td></tr>
    </#list>
    </tbody>
  </table></div>
  <ul class="legend"><#list legend as cell><li><span class="cell ${cell}">${cell.symbol()}</span>${cell.meaning()}</li></#list></ul>
</section>
</#if>

<section id="findings">
  <h2>Findings</h2>
  <#list groups as group>
  <article class="${group.rank}">
    <h3><span class="tag">${group.rank}</span> ${group.first.rule} <span class="soft">cause: ${group.first.cause}<#if group.findings?size gt 1>, ${group.findings?size} times</#if></span></h3>
    <#assign shown = (group.findings?size gt 3)?then(2, 3)>
    <#list group.findings[0..*shown] as each><@finding each each?is_first && group.rank != "info"/></#list>
    <#if group.findings?size gt shown>
    <details><summary>${group.findings?size - shown} more of the same</summary>
      <#list group.findings[shown..] as each><@finding each false/></#list>
    </details>
    </#if>
    <#if group.first.waiver??><p><strong>Waived until ${group.first.waiver.expires}:</strong> ${group.first.waiver.reason}</p></#if>
    <p class="fix"><strong>Fix:</strong> <@prose group.first.fix/></p>
  </article>
  <#else>
  <p>None.</p>
  </#list>
  <#list notes><ul class="notes soft"><#items as note><li>${note}</li></#items></ul></#list>
</section>

<#if cards?has_content || inventory.unavailable?has_content>
<section id="inventory">
  <h2>Inventory</h2>
  <p class="soft">From the hardware and the driver, whatever the scheduler knows of it.</p>
  <div class="scroll"><table class="list">
    <thead><tr><th>GPU</th><th>PCI address</th><th>Model</th><th>UUID</th><th>Node</th><#if split><th>Split into</th></#if><#list indexed as scheduler><th>${scheduler.name?cap_first} index</th></#list></tr></thead>
    <tbody>
    <#list cards as card>
    <tr><td><strong>${card.first.index}</strong></td><td class="keep"><code>${card.first.pci}</code></td><td>${card.first.model}</td><td><code>${card.first.uuid!"unknown"}</code></td><td class="keep"><code>${card.first.cardNode}</code></td>
      <#if split><td><#list card.units?filter(gpu -> gpu.part()??) as gpu>${gpu.label()}<#if gpu.profile()??> (${gpu.profile()})</#if><#sep>, <#else>whole</#list></td></#if>
      <#list indexed as scheduler><td><#list card.units?filter(gpu -> scheduler.indices[gpu.id]??) as gpu>${scheduler.indices[gpu.id]}<#sep>, <#else><strong>not managed</strong></#list></td></#list></tr>
    </#list>
    <#list inventory.unavailable as gpu>
    <tr><td></td><td class="keep"><code>${gpu.pci}</code></td><td colspan="3">Unavailable: ${gpu.reason}</td></tr>
    </#list>
    </tbody>
  </table></div>
  <#list indexed as scheduler>
  <dl><#list scheduler.settings as name, value><@fact scheduler.name?cap_first + " " + name value/></#list></dl>
  </#list>
</section>
</#if>

<#if policies?has_content>
<section id="policies">
  <h2>Device policies</h2>
  <p class="soft">As the kernel holds them. In a program, the first line that matches decides.</p>
  <#list policies as policy>
  <details class="policy"<#if policies?size lte 6> open</#if>>
    <summary><strong>${policy.title}</strong> for ${policy.jobs?sequence[0..*6]?join(", ")}<#if policy.jobs?size gt 6> and ${policy.jobs?size - 6} more</#if></summary>
    <p class="soft">On <#list policy.levels?sequence[0..*2] as level><code>${level}</code><#sep>, </#list><#if policy.levels?size gt 2> and ${policy.levels?size - 2} more</#if>. ${(policy.remark!)?cap_first}</p>
    <#if policy.rules?has_content><pre><#list policy.rules as rule>${rule}<#sep>${"\n"}</#list></pre></#if>
  </details>
  </#list>
</section>
</#if>

<footer class="soft">gpu-audit ${report.version}, ${seconds}</footer>
</@page>
