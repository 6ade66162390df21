global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  # The rule DunlinDown watches each job whose name starts with "dunlin".
  - job_name: dunlin-demo
    static_configs:
      - targets: ["demo:9090"]
