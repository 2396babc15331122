groups:
  - name: muster
    rules:
      - alert: MusterHasNoLeader
        expr: absent(leader_election_master_status{job="muster-metrics",name="muster-leader"} == 1)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No replica of Muster leads, so no workload is started, repaired or cleaned up.
      - alert: MusterWaitsForAnotherOperator
        expr: max by (name) (leader_election_master_status{job="muster-metrics",name!="muster-leader"}) == 0
        for: 30m
        labels: { severity: info }
        annotations:
          summary: Muster does not hold the Lease {{ $labels.name }}, and leaves that family alone. Its log names the holder.
      - alert: MusterWorkloadsStuck
        expr: sum by (kind, reason) (muster_stuck_resources{job="muster-metrics"}) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: '{{ $value }} of kind {{ $labels.kind }} are stuck on {{ $labels.reason }}. `muster status -A` lists them.'
      # A healthy watch is renewed at least every 250 s.
      - alert: MusterWatchIsStale
        expr: max by (resource) (muster_watch_age_seconds{job="muster-metrics"}) > 600
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Muster has heard nothing about {{ $labels.resource }} for over 10 minutes. Its log says why.
      - alert: MusterCannotWriteResources
        expr: sum by (controller) (rate(controller_runtime_reconcile_errors_total{job="muster-metrics"}[5m])) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The {{ $labels.controller }} controller cannot update its resources. Look for a webhook that an old operator left.
