<#ftl strip_whitespace=true>
<#include "page.ftlh">
<#include "period.ftlh">
<@page period.status + ": GPU isolation, " + coverage.Period>
<header class="${period.status?lower_case}">
  <p class="soft">GPU isolation, ${coverage.Period}</p>
  <div class="headline"><span class="status">${period.status}</span><h1><@prose period.summary/></h1></div>
</header>

<@lead period.problems/>
<@table "usage" "Usage, in GPU-hours" usage "Where opens were not seen, a GPU counts as opened only if an audit found it open."/>
<@table "exemptions" "Exemptions and waivers" exemptions "What the nodes' configs excused, and so is in no incident above, or only in a waived one."/>
<@table "actions" "Drains and acceptance tests" actions/>

<footer class="soft">gpu-audit ${version}</footer>
</@page>
