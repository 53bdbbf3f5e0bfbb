# For the Prometheus of compose.yaml.
global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files:
  - alerts.yaml
scrape_configs:
  - job_name: tileplan
    static_configs:
      - targets: ["tileplan:7471"]
