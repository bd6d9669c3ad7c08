# One bad config push gives the same finding on every node, so these count nodes and alert once
# per cause. `gpu_audit_findings_by_cause{cause="..."}` lists the nodes.
groups:
  - name: gpu-audit
    rules:
      - alert: GpuIsolationBroken
        expr: count by (rule, cause) (gpu_audit_findings_by_cause{severity="critical"} > 0)
        labels:
          severity: page
        annotations:
          summary: "{{ $labels.rule }} ({{ $labels.cause }}) on {{ $value }} nodes"

      # An intrusion can begin and end between two scrapes.
      - alert: GpuIsolationWasBroken
        expr: >-
          count by (rule, cause) (
            time() - gpu_audit_last_critical_timestamp_seconds < 600
            unless on (instance) gpu_audit_status == 2)
        labels:
          severity: page
        annotations:
          summary: "{{ $labels.rule }} ({{ $labels.cause }}) came and went on {{ $value }} nodes"

      - alert: GpuAuditHistoryIncomplete
        expr: >-
          count(max by (instance) (
            gpu_audit_history_ok == 0 or increase(gpu_audit_watch_opens_lost_total[15m]) > 0))
        labels:
          severity: ticket
        annotations:
          summary: "{{ $value }} nodes can't write their history, or have lost opens"

      - alert: GpuIsolationAtRisk
        expr: count by (rule, cause) (gpu_audit_findings_by_cause{severity=~"warning|unknown"} > 0)
        for: 30m
        labels:
          severity: ticket
        annotations:
          summary: "{{ $labels.rule }} ({{ $labels.cause }}) on {{ $value }} nodes"

      - alert: GpuAuditNotRunning
        expr: count(time() - gpu_audit_last_run_timestamp_seconds > 900)
        for: 15m
        labels:
          severity: ticket
        annotations:
          summary: "gpu-audit has not run for 15 minutes on {{ $value }} nodes"

  # A node whose exporter or `watch` has died has no metrics, and so no findings. One that was
  # taken away on purpose counts here for a day.
  - name: gpu-audit-silence
    rules:
      - alert: GpuAuditNodeSilent
        expr: >-
          count(
            max by (instance) (max_over_time(gpu_audit_last_run_timestamp_seconds[1d]))
            unless max by (instance) (gpu_audit_last_run_timestamp_seconds))
        for: 15m
        labels:
          severity: ticket
        annotations:
          summary: "{{ $value }} nodes have stopped reporting gpu-audit's metrics"
