# promtool test rules alerts.test.yml
# Each case has one series that must raise its alert, beside others that must not.
rule_files: [alerts.yml]
evaluation_interval: 30s

tests:
  - name: a server that stays down, but not one missed scrape or another job
    interval: 30s
    input_series:
      - series: 'up{job="dunlin", instance="bad"}'
        values: 1 1 0 0 0 0 1
      - series: 'up{job="dunlin", instance="blip"}'
        values: 1 1 1 1 0 1 1
      - series: 'up{job="other", instance="other"}'
        values: 0+0x6
    alert_rule_test:
      - {alertname: DunlinDown, eval_time: 1m30s, exp_alerts: []}
      - alertname: DunlinDown
        eval_time: 2m
        exp_alerts:
          - exp_labels: {job: dunlin, instance: bad, severity: critical}
            exp_annotations:
              summary: bad does not answer on its admin port.
      - {alertname: DunlinDown, eval_time: 3m, exp_alerts: []}

  - name: a quiet route that fails, but not a few errors, a client's errors or a drain
    interval: 30s
    input_series:
      - series: 'dunlin_http_requests_total{job="dunlin", instance="one", route="/quiet", status="200"}'
        values: 0+47x30
      - series: 'dunlin_http_requests_total{job="dunlin", instance="one", route="/quiet", status="500"}'
        values: 0+3x30
      - series: 'dunlin_http_requests_total{job="dunlin", instance="one", route="/busy", status="200"}'
        values: 0+8600x30
      - series: 'dunlin_http_requests_total{job="dunlin", instance="one", route="/busy", status="404"}'
        values: 0+1000x30
      - series: 'dunlin_http_requests_total{job="dunlin", instance="one", route="/busy", status="503"}'
        values: 0+400x30
      - series: 'dunlin_http_requests_total{job="dunlin", instance="one", route="/readyz", status="503"}'
        values: 0+10x30
    alert_rule_test:
      - {alertname: DunlinRouteFailing, eval_time: 5m, exp_alerts: []}
      - alertname: DunlinRouteFailing
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: dunlin, route: /quiet, severity: critical}
            exp_annotations:
              summary: /quiet answers 6% of its requests with a 5xx.

  - name: a slow route, but not a few slow requests or a stream
    interval: 30s
    input_series:
      - series: 'dunlin_http_request_duration_seconds_bucket{job="dunlin", route="/slow", le="1"}'
        values: 0+985x30
      - series: 'dunlin_http_request_duration_seconds_bucket{job="dunlin", route="/slow", le="2.5"}'
        values: 0+1000x30
      - series: 'dunlin_http_request_duration_seconds_bucket{job="dunlin", route="/slow", le="+Inf"}'
        values: 0+1000x30
      - series: 'dunlin_http_request_duration_seconds_bucket{job="dunlin", route="/quick", le="1"}'
        values: 0+995x30
      - series: 'dunlin_http_request_duration_seconds_bucket{job="dunlin", route="/quick", le="2.5"}'
        values: 0+1000x30
      - series: 'dunlin_http_request_duration_seconds_bucket{job="dunlin", route="/quick", le="+Inf"}'
        values: 0+1000x30
      - series: 'dunlin_http_request_duration_seconds_bucket{job="dunlin", route="/events", le="1"}'
        values: 0+0x30
      - series: 'dunlin_http_request_duration_seconds_bucket{job="dunlin", route="/events", le="2.5"}'
        values: 0+1000x30
      - series: 'dunlin_http_request_duration_seconds_bucket{job="dunlin", route="/events", le="+Inf"}'
        values: 0+1000x30
    alert_rule_test:
      - {alertname: DunlinRouteSlow, eval_time: 10m, exp_alerts: []}
      - alertname: DunlinRouteSlow
        eval_time: 11m
        exp_alerts:
          - exp_labels: {job: dunlin, route: /slow, severity: warning}
            exp_annotations:
              summary: More than 1% of the requests to /slow take over a second.

  - name: many requests that wait, but not a few
    interval: 30s
    input_series:
      - series: 'dunlin_http_request_wait_seconds_bucket{job="dunlin", instance="bad", le="0.05"}'
        values: 0+985x30
      - series: 'dunlin_http_request_wait_seconds_bucket{job="dunlin", instance="bad", le="0.1"}'
        values: 0+1000x30
      - series: 'dunlin_http_request_wait_seconds_bucket{job="dunlin", instance="bad", le="+Inf"}'
        values: 0+1000x30
      - series: 'dunlin_http_request_wait_seconds_bucket{job="dunlin", instance="good", le="0.05"}'
        values: 0+995x30
      - series: 'dunlin_http_request_wait_seconds_bucket{job="dunlin", instance="good", le="0.1"}'
        values: 0+1000x30
      - series: 'dunlin_http_request_wait_seconds_bucket{job="dunlin", instance="good", le="+Inf"}'
        values: 0+1000x30
    alert_rule_test:
      - {alertname: DunlinRequestsQueueing, eval_time: 10m, exp_alerts: []}
      - alertname: DunlinRequestsQueueing
        eval_time: 11m
        exp_alerts:
          - exp_labels: {job: dunlin, instance: bad, severity: warning}
            exp_annotations:
              summary: On bad, more than 1% of the requests wait over 50 ms for their handler to start.

  - name: lasting overload, but not a burst or callers that left
    interval: 30s
    input_series:
      - series: 'dunlin_http_shed_total{job="dunlin", instance="bad", reason="overload"}'
        values: 0+60x30
      - series: 'dunlin_http_shed_total{job="dunlin", instance="burst", reason="overload"}'
        values: 0 500 1000+0x30
      - series: 'dunlin_http_shed_total{job="dunlin", instance="good", reason="caller_gone"}'
        values: 0+60x30
    alert_rule_test:
      - {alertname: DunlinShedding, eval_time: 5m, exp_alerts: []}
      - alertname: DunlinShedding
        eval_time: 5m30s
        exp_alerts:
          - exp_labels: {job: dunlin, instance: bad, reason: overload, severity: critical}
            exp_annotations:
              summary: bad is overloaded, and refuses 2 requests a second.

  - name: a budget that is nearly full, but not one with room or none at all
    interval: 30s
    input_series:
      - series: 'dunlin_buffered_bytes{job="dunlin", instance="bad"}'
        values: 95+0x30
      - series: 'dunlin_memory_budget_bytes{job="dunlin", instance="bad"}'
        values: 100+0x30
      - series: 'dunlin_buffered_bytes{job="dunlin", instance="good"}'
        values: 85+0x30
      - series: 'dunlin_memory_budget_bytes{job="dunlin", instance="good"}'
        values: 100+0x30
      - series: 'dunlin_buffered_bytes{job="dunlin", instance="none"}'
        values: 95+0x30
      - series: 'dunlin_memory_budget_bytes{job="dunlin", instance="none"}'
        values: 0+0x30
    alert_rule_test:
      - {alertname: DunlinMemoryBudgetNearlyFull, eval_time: 4m, exp_alerts: []}
      - alertname: DunlinMemoryBudgetNearlyFull
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: dunlin, instance: bad, severity: warning}
            exp_annotations:
              summary: bad uses 95% of its memory budget.

  - name: one panic, but not old ones or a restart
    interval: 30s
    input_series:
      - series: 'dunlin_panics_total{job="dunlin", instance="bad"}'
        values: 0 0 0 0 1+0x30
      - series: 'dunlin_panics_total{job="dunlin", instance="restarted"}'
        values: 7 7 7 7 0+0x30
    alert_rule_test:
      - {alertname: DunlinPanicked, eval_time: 1m, exp_alerts: []}
      - alertname: DunlinPanicked
        eval_time: 3m
        exp_alerts:
          - exp_labels: {job: dunlin, instance: bad, severity: warning}
            exp_annotations:
              summary: bad recovered from a panic. Its log has the stack.
      - {alertname: DunlinPanicked, eval_time: 13m, exp_alerts: []}

  - name: one worker replaced, but not old ones or a restart
    interval: 30s
    input_series:
      - series: 'dunlin_process_restarts_total{job="dunlin", instance="bad"}'
        values: 0 0 0 0 1+0x30
      - series: 'dunlin_process_restarts_total{job="dunlin", instance="restarted"}'
        values: 7 7 7 7 0+0x30
    alert_rule_test:
      - {alertname: DunlinWorkerReplaced, eval_time: 1m, exp_alerts: []}
      - alertname: DunlinWorkerReplaced
        eval_time: 3m
        exp_alerts:
          - exp_labels: {job: dunlin, instance: bad, severity: warning}
            exp_annotations:
              summary: bad replaced a worker process.
      - {alertname: DunlinWorkerReplaced, eval_time: 13m, exp_alerts: []}

  - name: one entry dropped, but not old ones or a restart
    interval: 30s
    input_series:
      - series: 'dunlin_log_dropped_total{job="dunlin", instance="bad"}'
        values: 0 0 0 0 1+0x30
      - series: 'dunlin_log_dropped_total{job="dunlin", instance="restarted"}'
        values: 7 7 7 7 0+0x30
    alert_rule_test:
      - {alertname: DunlinLogDropped, eval_time: 1m, exp_alerts: []}
      - alertname: DunlinLogDropped
        eval_time: 3m
        exp_alerts:
          - exp_labels: {job: dunlin, instance: bad, severity: warning}
            exp_annotations:
              summary: bad dropped log entries, because stderr could not take them.
      - {alertname: DunlinLogDropped, eval_time: 13m, exp_alerts: []}
