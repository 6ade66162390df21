# Alerts for any dunlin service. After a change, run `promtool test rules alerts.test.yml`.
groups:
  - name: dunlin
    rules:
      - alert: DunlinDown
        expr: up{job=~"dunlin.*"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer on its admin port."

      # By route, so that a busy route that works cannot hide a quiet one that fails. /readyz fails in every drain.
      - alert: DunlinRouteFailing
        expr: |
          sum by (job, route) (rate(dunlin_http_requests_total{status=~"5..", route!="/readyz"}[5m]))
            / sum by (job, route) (rate(dunlin_http_requests_total[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.route }} answers {{ $value | humanizePercentage }} of its requests with a 5xx."

      # The routes left out are those of the demo that are meant to take long. Put your own in their place.
      - alert: DunlinRouteSlow
        expr: |
          histogram_quantile(0.99, sum by (job, route, le) (
            rate(dunlin_http_request_duration_seconds_bucket{route!~"/events|/ws|/sleep|/upload"}[5m])
          )) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "More than 1% of the requests to {{ $labels.route }} take over a second."

      - alert: DunlinRequestsQueueing
        expr: |
          histogram_quantile(0.99, sum by (job, instance, le) (
            rate(dunlin_http_request_wait_seconds_bucket[5m])
          )) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "On {{ $labels.instance }}, more than 1% of the requests wait over 50 ms for their handler to start."

      # The window is shorter than the wait, so that one burst does not raise the alert.
      - alert: DunlinShedding
        expr: rate(dunlin_http_shed_total{reason="overload"}[1m]) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is overloaded, and refuses {{ $value | humanize }} requests a second."

      - alert: DunlinMemoryBudgetNearlyFull
        expr: dunlin_buffered_bytes / (dunlin_memory_budget_bytes > 0) > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} uses {{ $value | humanizePercentage }} of its memory budget."

      - alert: DunlinPanicked
        expr: increase(dunlin_panics_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} recovered from a panic. Its log has the stack."

      # Only a service that runs several processes has this metric.
      - alert: DunlinWorkerReplaced
        expr: increase(dunlin_process_restarts_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} replaced a worker process."

      - alert: DunlinLogDropped
        expr: increase(dunlin_log_dropped_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} dropped log entries, because stderr could not take them."
