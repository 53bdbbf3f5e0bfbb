# Prometheus rules. Each scrape job whose name has "tileplan" in it is one installation.
groups:
  - name: tileplan
    rules:
      - alert: TileplanDown
        expr: |
          sum by (job) (tileplan_state{state="serving"}) == 0
          or sum by (job) (up{job=~".*tileplan.*"}) == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "No server of {{ $labels.job }} is serving."
          description: Running workers keep their plans, but new ones may not start. Read the pods' logs.

      - alert: TileplanAbsent
        expr: absent(up{job=~".*tileplan.*"})
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: "Prometheus knows of no tileplan server."
          description: Every pod is gone, or the scrape job's name lacks the word tileplan.

      - alert: TileplanReplicaDown
        expr: up{job=~".*tileplan.*"} == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped."
          description: Look for a crash loop, or a network policy that keeps Prometheus out.

      - alert: TileplanNoGpu
        expr: max_over_time(tileplan_state{state="no_gpu"}[5m]) == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} requires a GPU and found none."
          description: Its log has the probe's notes. Check the driver, and the pod's access to /dev/kfd.

      - alert: TileplanOverloaded
        expr: |
          sum by (job) (rate(tileplan_refusals_total{reason="OVERLOADED"}[5m]))
            / sum by (job) (rate(tileplan_calls_total[5m])) > 0.05
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.job }} refuses over 5% of calls as overloaded."
          description: Clients retry a short burst. For one this long, add replicas or threads.

      - alert: TileplanSlow
        expr: histogram_quantile(0.99, sum by (job, le) (rate(tileplan_call_duration_seconds_bucket[5m]))) > 5
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Over 1% of calls to {{ $labels.job }} take more than 5 s."
          description: Clients give up at 15 s. Add replicas or threads, or lower --max-waiting-calls.

      - alert: TileplanInternalErrors
        expr: sum by (job, method) (increase(tileplan_calls_total{code="INTERNAL"}[10m])) > 0
        for: 0m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.method }} failed inside {{ $labels.job }}."
          description: This is a fault in tileplan. The caller has the error's message.

      - alert: TileplanUnauthenticatedCalls
        expr: sum by (job) (rate(tileplan_refusals_total{reason="UNAUTHENTICATED"}[5m])) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.job }} keeps getting calls without a valid token."
          description: A token may have been withdrawn before every worker had the new one.

      - alert: TileplanFingerprintsDiffer
        expr: count by (job) (count by (job, fingerprint) (tileplan_build_info)) > 1
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "The replicas of {{ $labels.job }} may give different answers."
          description: A rollout is stuck, or they have different calibration files.

      - alert: TileplanReloadFailed
        expr: tileplan_last_reload_successful == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} cannot reload its {{ $labels.file }}."
          description: It is using the last good content, and would fail to start again. Its log has the cause.

      - alert: TileplanCertificateExpiring
        expr: tileplan_tls_certificate_expiry_timestamp_seconds - time() < 7 * 86400
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "The certificate of {{ $labels.instance }} expires within a week."
          description: Replace the files. The server needs no restart.
