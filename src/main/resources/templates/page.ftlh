<#-- What every page shares. -->
<#-- Our fixes mark commands with backticks. -->
<#macro prose text><#list text?split("`") as part><#if part?is_even_item><code>${part}</code><#else>${part}</#if></#list></#macro>
<#macro fact name value><#if value?has_content><div><dt>${name}</dt><dd>${value}</dd></div></#if></#macro>
<#macro page title>
<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>${title}</title>
<style>
<#include "report.css" parse=false>
</style>
</head>
<body>
<main>
<#nested>
</main>
</body>
</html>
</#macro>
