# docker compose -f deploy/compose.yaml up
# Add --profile metrics for Prometheus, and --profile load for a minute of load.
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
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
    ports:
      - 127.0.0.1:9091:9090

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
