scrape_configs:
  - job_name: dunlin-demo
    scrape_interval: 5s
    static_configs:
      - targets: ["demo:9090"]
