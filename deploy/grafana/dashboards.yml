apiVersion: 1
providers:
  - name: dunlin
    type: file
    options:
      path: /etc/grafana/dashboards
