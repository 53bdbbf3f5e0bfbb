# For `promtool test rules`. Each check lists every alert that fires, so a false one fails too.
rule_files:
  - ../../deploy/helm/tileplan/files/alerts.yaml
evaluation_interval: 1m
tests:
  - name: a healthy service, through a restart of one replica
    interval: 1m
    input_series:
      - series: 'up{job="tileplan/a",instance="one"}'
        values: 1x120
      - series: 'up{job="tileplan/a",instance="two"}'
        values: 1x10 0x3 1x100
      - series: 'tileplan_state{job="tileplan/a",instance="one",state="serving"}'
        values: 1x120
      - series: 'tileplan_state{job="tileplan/a",instance="one",state="no_gpu"}'
        values: 0x120
      - series: 'tileplan_calls_total{job="tileplan/a",instance="one",code="OK"}'
        values: 0+600x120
      - series: 'tileplan_calls_total{job="tileplan/a",instance="one",code="INTERNAL"}'
        values: 0x120
      - series: 'tileplan_refusals_total{job="tileplan/a",instance="one",reason="OVERLOADED"}'
        values: 0+6x120
      - series: 'tileplan_call_duration_seconds_bucket{job="tileplan/a",instance="one",le="1"}'
        values: 0+600x120
      - series: 'tileplan_call_duration_seconds_bucket{job="tileplan/a",instance="one",le="+Inf"}'
        values: 0+600x120
      - series: 'tileplan_last_reload_successful{job="tileplan/a",instance="one",file="tokens"}'
        values: 1x120
      - series: 'tileplan_tls_certificate_expiry_timestamp_seconds{job="tileplan/a",instance="one"}'
        values: 2592000x120
      - series: 'up{job="other",instance="one"}'
        values: 0x120
    promql_expr_test:
      - expr: &firing sum by (alertname, job) (ALERTS{alertstate="firing"})
        eval_time: 14m
        exp_samples: []
      - expr: *firing
        eval_time: 100m
        exp_samples: []

  - name: every replica is up and none serves, while another installation does
    interval: 1m
    input_series:
      - series: 'up{job="tileplan/a",instance="one"}'
        values: 1x120
      - series: 'tileplan_state{job="tileplan/a",instance="one",state="serving"}'
        values: 1x5 0x20
      - series: 'tileplan_state{job="tileplan/b",instance="one",state="serving"}'
        values: 1x25
    promql_expr_test:
      - expr: *firing
        eval_time: 7m
        exp_samples: []
      - expr: *firing
        eval_time: 9m
        exp_samples:
          - {labels: '{alertname="TileplanDown",job="tileplan/a"}', value: 1}

  - name: no replica can be scraped
    interval: 1m
    input_series:
      - series: 'up{job="tileplan/a",instance="one"}'
        values: 1x5 0x20
    promql_expr_test:
      - expr: *firing
        eval_time: 9m
        exp_samples:
          - {labels: '{alertname="TileplanDown",job="tileplan/a"}', value: 1}
      - expr: *firing
        eval_time: 17m
        exp_samples:
          - {labels: '{alertname="TileplanDown",job="tileplan/a"}', value: 1}
          - {labels: '{alertname="TileplanReplicaDown",job="tileplan/a"}', value: 1}

  - name: the targets are gone
    interval: 1m
    input_series:
      - series: 'up{job="tileplan/a",instance="one"}'
        values: 1x5 stale
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples: []
      - expr: *firing
        eval_time: 17m
        exp_samples:
          - {labels: '{alertname="TileplanAbsent"}', value: 1}

  - name: a node has no GPU, and its pod keeps restarting
    interval: 1m
    input_series:
      - series: 'up{job="tileplan/a",instance="one"}'
        values: 1x120
      - series: 'tileplan_state{job="tileplan/a",instance="one",state="no_gpu"}'
        values: 1 0 0 1 0 0 1 0 0 1 0 0 1
    promql_expr_test:
      - expr: *firing
        eval_time: 9m
        exp_samples: []
      - expr: *firing
        eval_time: 11m
        exp_samples:
          - {labels: '{alertname="TileplanNoGpu",job="tileplan/a"}', value: 1}

  - name: a burst of overload is no alert, and a long one is
    interval: 1m
    input_series:
      - series: 'up{job="tileplan/a",instance="one"}'
        values: 1x120
      - series: 'tileplan_calls_total{job="tileplan/a",instance="one",code="UNAVAILABLE"}'
        values: 0+600x60
      - series: 'tileplan_refusals_total{job="tileplan/a",instance="one",reason="OVERLOADED"}'
        values: 0+600x2 1200x27 1200+60x30
    promql_expr_test:
      - expr: *firing
        eval_time: 12m
        exp_samples: []
      - expr: *firing
        eval_time: 50m
        exp_samples:
          - {labels: '{alertname="TileplanOverloaded",job="tileplan/a"}', value: 1}

  - name: one call in ten is slow
    interval: 1m
    input_series:
      - series: 'up{job="tileplan/a",instance="one"}'
        values: 1x120
      - series: 'tileplan_call_duration_seconds_bucket{job="tileplan/a",instance="one",le="5"}'
        values: 0+90x20
      - series: 'tileplan_call_duration_seconds_bucket{job="tileplan/a",instance="one",le="15"}'
        values: 0+100x20
      - series: 'tileplan_call_duration_seconds_bucket{job="tileplan/a",instance="one",le="+Inf"}'
        values: 0+100x20
    promql_expr_test:
      - expr: *firing
        eval_time: 9m
        exp_samples: []
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="TileplanSlow",job="tileplan/a"}', value: 1}

  - name: one internal error
    interval: 1m
    input_series:
      - series: 'up{job="tileplan/a",instance="one"}'
        values: 1x120
      - series: 'tileplan_calls_total{job="tileplan/a",instance="one",code="INTERNAL",method="PlanShards"}'
        values: 0x5 1x30
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples: []
      - expr: *firing
        eval_time: 7m
        exp_samples:
          - {labels: '{alertname="TileplanInternalErrors",job="tileplan/a"}', value: 1}
      - expr: *firing
        eval_time: 20m
        exp_samples: []

  - name: a worker has an old token
    interval: 1m
    input_series:
      - series: 'up{job="tileplan/a",instance="one"}'
        values: 1x120
      - series: 'tileplan_refusals_total{job="tileplan/a",instance="one",reason="UNAUTHENTICATED"}'
        values: 0+1x30
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples: []
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="TileplanUnauthenticatedCalls",job="tileplan/a"}', value: 1}

  - name: a rollout is stuck
    interval: 1m
    input_series:
      - series: 'up{job="tileplan/a",instance="one"}'
        values: 1x120
      - series: 'tileplan_build_info{job="tileplan/a",instance="one",fingerprint="old"}'
        values: 1x60
      - series: 'tileplan_build_info{job="tileplan/a",instance="two",fingerprint="new"}'
        values: 1x60
      - series: 'tileplan_build_info{job="tileplan/b",instance="one",fingerprint="old"}'
        values: 1x60
      - series: 'tileplan_build_info{job="tileplan/b",instance="two",fingerprint="old"}'
        values: 1x60
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: []
      - expr: *firing
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="TileplanFingerprintsDiffer",job="tileplan/a"}', value: 1}

  - name: a file is bad for a moment, and then for long
    interval: 1m
    input_series:
      - series: 'up{job="tileplan/a",instance="one"}'
        values: 1x120
      - series: 'tileplan_last_reload_successful{job="tileplan/a",instance="one",file="certificate"}'
        values: 1 0 1x8 0x20
    promql_expr_test:
      - expr: *firing
        eval_time: 7m
        exp_samples: []
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="TileplanReloadFailed",job="tileplan/a"}', value: 1}

  - name: a certificate enters its last week after half an hour
    interval: 1m
    input_series:
      - series: 'up{job="tileplan/a",instance="one"}'
        values: 1x120
      - series: 'tileplan_tls_certificate_expiry_timestamp_seconds{job="tileplan/a",instance="one"}'
        values: 606600x120
    promql_expr_test:
      - expr: *firing
        eval_time: 80m
        exp_samples: []
      - expr: *firing
        eval_time: 100m
        exp_samples:
          - {labels: '{alertname="TileplanCertificateExpiring",job="tileplan/a"}', value: 1}
