{{- if .Values.alerts.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "gpu-audit.metadata" (list . .Values.alerts.labels) | nindent 2 }}
spec:
  groups:
    {{- /* The second group would count each node that an autoscaler has removed. */}}
    {{- slice (.Files.Get "alerts.yaml" | fromYaml).groups 0 1 | toYaml | nindent 4 }}
    {{- if .Values.podMonitor.enabled }}
    # A pod that is down has no metrics, and so no findings.
    - name: gpu-audit-pods
      rules:
        - alert: GpuAuditPodDown
          expr: count(up{job="gpu-audit"} == 0) or absent(up{job="gpu-audit"})
          for: 15m
          labels:
            severity: ticket
          annotations:
            summary: Some GPU nodes have no gpu-audit pod that answers. `gpu-audit fleet --kube` names them.
    {{- end }}
{{- end }}
