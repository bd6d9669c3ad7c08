<#-- The parts of a period that its summary and its timeline share. -->
<#macro table id title it lead="">
<#if it.rows?has_content>
<section id="${id}">
  <h2>${title}</h2>
  <#if lead?has_content><p class="soft">${lead}</p></#if>
  <div class="scroll"><table class="list">
    <thead><tr><#list it.heads as head><th>${head}</th></#list></tr></thead>
    <tbody><#list it.rows as row><tr><#list row as cell><td><#if cell?is_first><strong>${cell}</strong><#else>${cell}</#if></td></#list></tr></#list></tbody>
  </table></div>
  <#if it.more?has_content><p class="soft"><@prose it.more/></p></#if>
</section>
</#if>
</#macro>
<#macro lead problems>
<section id="coverage">
  <h2>Coverage</h2>
  <div class="meter" title="Watched: ${watched}. With opens seen: ${opensSeen}."><i style="width: ${watched}"></i><b style="width: ${opensSeen}"></b></div>
  <dl><#list coverage as name, value><@fact name value/></#list></dl>
  <#list problems as problem><p class="soft">Not read: ${problem}</p></#list>
</section>

<section id="incidents">
  <h2>Incidents<#if incidentCount gt incidents?size> <span class="soft">the worst ${incidents?size} of ${incidentCount}</span></#if></h2>
  <#list incidents as it>
  <article class="${it.rank?lower_case}">
    <h3><span class="tag">${it.rank?lower_case}</span> ${it.title}</h3>
    <p><strong>${it.when}</strong>: ${it.extent}.</p>
    <p>${it.message}</p>
    <p class="fix"><strong>Fix:</strong> <@prose it.fix/></p>
  </article>
  <#else>
  <p>None was seen in the time that was watched.</p>
  </#list>
</section>

<@table "exposed" "Exposed" exposed "Jobs whose GPU somebody else could open, had open or computed on."/>
</#macro>
