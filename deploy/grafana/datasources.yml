apiVersion: 1
datasources:
  - name: Prometheus
    type: prometheus
    access: proxy
    url: http://prometheus:9090
    isDefault: true
    jsonData:
      # The scrape_interval of prometheus.yml, from which Grafana works out $__rate_interval.
      timeInterval: 5s
