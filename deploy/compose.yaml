# A gateway with an external NATS. From the repository's root:
#   SDGATE_SOURCES=customers=https://erp.example/sdshare/customers \
#   SDGATE_SUBSCRIBERS=search=https://search.example/push \
#     docker compose -f deploy/compose.yaml up --build
#
# *.yaml files in deploy/config are merged with those, and an edit needs no restart.
name: sdgate

services:
  sdgate:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    environment:
      SDGATE_NATS_URL: nats://nats:4222
      SDGATE_CONFIG: /etc/sdgate
      # These are passed on from your shell.
      SDGATE_SOURCES:
      SDGATE_SUBSCRIBERS:
      SDGATE_ADMIN_TOKEN:
    ports:
      - 127.0.0.1:8080:8080
      - 127.0.0.1:9090:9090
    volumes:
      - ./config:/etc/sdgate:ro
      - scratch:/data
    read_only: true
    depends_on: [nats]
    restart: unless-stopped
    stop_grace_period: 30s

  nats:
    image: nats:2.15.3-alpine
    command: [--config, /etc/nats/nats.conf]
    volumes:
      - ./nats.conf:/etc/nats/nats.conf:ro
      - nats:/data
    restart: unless-stopped

volumes:
  nats:
  scratch:
