# docker compose -f deploy/compose.yaml up
# Add --profile metrics for Prometheus and Grafana, and --profile load for a minute of load.
name: dunlin

x-dunlin: &dunlin
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  read_only: true
  cap_drop: [ALL]
  security_opt:
    - no-new-privileges:true
    - seccomp=./seccomp.json
  ulimits:
    # No higher than the kernel's default fs.nr_open, or the container would not start on a host without sysctl.conf.
    nofile: ${NOFILE:-1048576}

services:
  demo:
    <<: *dunlin
    environment:
      DUNLIN_ADMIN: ":9090"
      DUNLIN_DRAIN_TIMEOUT: 30s
      DUNLIN_LAB: ${DUNLIN_LAB:-false}
    stop_grace_period: 35s
    restart: unless-stopped
    ports:
      - ${PUBLISH:-127.0.0.1:8080}:8080
      - 127.0.0.1:9090:9090

  prometheus:
    profiles: [metrics]
    image: prom/prometheus:v2.53.0
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./alerts.yml:/etc/prometheus/alerts.yml:ro
    ports:
      - 127.0.0.1:9091:9090

  grafana:
    profiles: [metrics]
    image: grafana/grafana:11.1.0
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    environment:
      # There is no account, and so no password. Whoever reaches the port may look, and may change nothing.
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/dunlin.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
    volumes:
      - ./grafana/datasources.yml:/etc/grafana/provisioning/datasources/dunlin.yml:ro
      - ./grafana/dashboards.yml:/etc/grafana/provisioning/dashboards/dunlin.yml:ro
      - ./dashboard.json:/etc/grafana/dashboards/dunlin.json:ro
    ports:
      - 127.0.0.1:3000:3000
    depends_on: [prometheus]

  load:
    <<: *dunlin
    profiles: [load]
    entrypoint: [dunlin-load]
    command: [--connections=10000, --rate=5000, --duration=1m, "http://demo:8080/plaintext"]
    healthcheck:
      disable: true
    depends_on:
      demo:
        condition: service_healthy
