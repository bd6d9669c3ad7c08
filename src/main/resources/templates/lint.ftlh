<#ftl strip_whitespace=true>
<#include "page.ftlh">
<@page lint.status + ": GPU isolation in the configuration">
<header class="${lint.status?lower_case}">
  <p class="soft">GPU isolation in the configuration files, ${lint.time}</p>
  <div class="headline"><span class="status">${lint.status}</span><h1>${lint.summary}</h1></div>
</header>

<section id="findings">
  <h2>Findings</h2>
  <#list lint.findings as finding>
  <article class="${finding.severity}">
    <h3><span class="tag">${finding.severity}</span> ${finding.rule} <span class="soft">cause: ${finding.cause}</span></h3>
    <p><code>${finding.location}</code><#if finding.count gt 0>, on <strong>${finding.hosts}</strong></#if></p>
    <p>${finding.message}</p>
    <p class="fix"><strong>Fix:</strong> <@prose finding.fix/></p>
  </article>
  <#else>
  <p>None.</p>
  </#list>
</section>

<#list lint.notes>
<section id="notes">
  <h2>Notes</h2>
  <#items as note><p><@prose note/></p></#items>
</section>
</#list>

<footer class="soft">gpu-audit ${lint.version}</footer>
</@page>
