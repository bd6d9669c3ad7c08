{{- define "gpu-audit.name" -}}
{{ ternary .Release.Name (printf "gpu-audit-%s" .Release.Name) (hasPrefix "gpu-audit" .Release.Name) | trunc 57 | trimSuffix "-" }}
{{- end }}

{{/* `fleet --kube` finds the pods by the first of these. */}}
{{- define "gpu-audit.selector" -}}
app.kubernetes.io/name: gpu-audit
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes the chart's context, and more labels. */}}
{{- define "gpu-audit.metadata" -}}
{{- $top := first . -}}
name: {{ include "gpu-audit.name" $top }}
namespace: {{ $top.Release.Namespace | quote }}
labels:
  {{- include "gpu-audit.selector" $top | nindent 2 }}
  app.kubernetes.io/version: {{ $top.Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ $top.Release.Service }}
  {{- with last . }}{{ toYaml . | nindent 2 }}{{ end }}
{{- end }}
