<#ftl strip_whitespace=true>
<#include "page.ftlh">
<#assign symbols = {"OK": "·", "WARNING": "!", "CRITICAL": "✕", "UNKNOWN": "?", "idle": "i", "unproven": "u", "stale": "s"} accepting = caseNames?has_content>
<@page fleet.status + ": GPU isolation on " + fleet.nodes?size + " nodes">
<header class="${fleet.status?lower_case}">
  <p class="soft">GPU isolation ${accepting?then("acceptance test", "audit")} of the cluster, ${fleet.time}</p>
  <div class="headline"><span class="status">${fleet.status}</span><h1>${fleet.summary}</h1></div>
  <#if fleet.age??><p id="age"><strong>${fleet.age}</strong></p></#if>
</header>

<section id="map">
  <h2>The cluster</h2>
  <p class="soft">A square for each node, in order of name. Each row starts at the node named. A square with findings links to them.</p>
  <div class="scroll"><table class="map<#if fleet.nodes?size lte 100> roomy</#if>"><tbody>
  <#assign width = (fleet.nodes?size lte 100)?then(10, 50)>
  <#list fleet.nodes?chunk(width) as row>
    <tr><th scope="row">${row[0].name}</th><#list row as node><#assign look = looks[row?index * width + node?index]><td class="${look?lower_case}" title="${node.name}: ${node.status}<#if look != node.status?string>, but ${look}</#if>"><#if node.causes?has_content><a href="#node-${(row?index * width + node?index)?c}"></#if>${symbols[look]}<#if fleet.nodes?size lte 100><small>${node.name}</small></#if><#if node.causes?has_content></a></#if></td></#list></tr>
  </#list>
  </tbody></table></div>
  <ul class="legend map"><#list symbols as status, symbol><li><span class="cell ${status?lower_case}">${symbol}</span>${status}</li></#list></ul>
</section>

<#if accepting>
<section id="cases">
  <h2>Cases</h2>
  <div class="scroll"><table class="list">
    <thead><tr><th>Node</th><#list caseNames as name><th>${name}</th></#list><th>Kernel, driver, scheduler</th></tr></thead>
    <tbody>
    <#list fleet.nodes as node>
    <tr><td class="keep"><strong>${node.name}</strong></td>
      <#list caseNames as name><td><#list node.cases?filter(each -> each.name == name) as each><span class="tag ${each.result}">${each.result}</span><#else><span class="tag unknown">not run</span></#list></td></#list>
      <td class="soft">${node.facts["kernel"]!}<#list ["driver", "scheduler"]?filter(name -> node.facts[name]??) as name>, ${node.facts[name]}</#list></td></tr>
    </#list>
    </tbody>
  </table></div>
  <div class="signatures"><p class="soft">Signed off by</p><p class="soft">Date</p></div>
</section>
</#if>

<section id="findings">
  <h2>Causes</h2>
  <#list fleet.causes as cause>
  <article class="${(cause.status == "OK")?then("info", cause.status?lower_case)}">
    <h3><span class="tag">${(cause.status == "OK")?then("noted", cause.status?lower_case)}</span> ${cause.rule} <span class="soft">cause: ${cause.cause}, on ${cause.count} node<#if cause.count != 1>s</#if></span></h3>
    <#list cause.fixes as fix>
    <#if fix?index == 4><details><summary>${cause.fixes?size - 4} more fixes</summary></#if>
    <p class="fix"><strong>${fix.hosts}:</strong> <@prose fix.fix?has_content?then(fix.fix, fix.message)/></p>
    <#if fix.fix?has_content><p class="soft">For example: ${fix.message}</p></#if>
    <#if fix?is_last && fix?index gte 4></details></#if>
    </#list>
  </article>
  <#else>
  <p>None.</p>
  </#list>
</section>

<#list gaps>
<section id="gaps">
  <h2>Not proven</h2>
  <div class="scroll"><table class="list"><tbody><#items as gap>
    <tr><td class="keep">${gap[0]}</td><td><strong>${gap[1]}</strong></td><td class="soft">${gap[2]}</td></tr>
  </#items></tbody></table></div>
  <p class="soft">To prove them with canary jobs:</p>
  <pre>${accept}</pre>
</section>
</#list>

<#list fleet.oddities>
<section id="oddities">
  <h2>Different from their peers</h2>
  <p class="soft">Peers are the nodes with the same model of GPU.</p>
  <div class="scroll"><table class="list">
    <thead><tr><th>Nodes</th><th>What</th><th>They have</th><th>Most have</th></tr></thead>
    <tbody><#items as odd>
    <tr><td><strong>${odd.hosts}</strong></td><td>${odd.fact}</td><td><code>${odd.value}</code></td><td><code>${odd.usual}</code> <span class="soft">on ${odd.peers}</span></td></tr>
    </#items></tbody>
  </table></div>
</section>
</#list>

<#if fleet.causes?has_content>
<section id="nodes">
  <h2>Each node's findings</h2>
  <div class="scroll"><table class="list"><tbody>
  <#list fleet.nodes as node><#if node.causes?has_content>
    <tr id="node-${node?index?c}"><td class="keep"><strong>${node.name}</strong></td><td><span class="tag ${node.status?lower_case}">${node.status?lower_case}</span></td><td><#list node.causes as cause><code>${cause.rule}</code> ${cause.message}<#sep><br></#list></td></tr>
  </#if></#list>
  </tbody></table></div>
</section>
</#if>

<footer class="soft">gpu-audit ${fleet.version}</footer>
</@page>
