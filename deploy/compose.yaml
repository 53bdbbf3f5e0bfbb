# A server with its page at http://127.0.0.1:7471, and a Prometheus that watches it at http://127.0.0.1:9090:
#   docker compose -f deploy/compose.yaml up --build
name: tileplan

x-confined: &confined
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped

services:
  tileplan:
    <<: *confined
    build: ..
    image: tileplan
    environment:
      TILEPLAN_DEVICE: ${TILEPLAN_DEVICE:-}
      TILEPLAN_HTTP_API: "on"
    # There is no TLS or token here, so only this host may reach it.
    ports:
      - 127.0.0.1:7470:7470
      - 127.0.0.1:7471:7471
    # Above --drain-timeout-s.
    stop_grace_period: 25s

  prometheus:
    <<: *confined
    image: prom/prometheus:v3.5.0
    ports:
      - 127.0.0.1:9090:9090
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ./helm/tileplan/files/alerts.yaml:/etc/prometheus/alerts.yaml:ro
      - prometheus:/prometheus

volumes:
  prometheus:
