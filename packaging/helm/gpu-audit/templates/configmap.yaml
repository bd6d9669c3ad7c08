{{- if .Values.config }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "gpu-audit.metadata" (list . dict) | nindent 2 }}
data:
  config.yaml: |
    {{- toYaml .Values.config | nindent 4 }}
{{- end }}
