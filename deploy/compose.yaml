# A server for this node's AMD GPUs:
#   RENDER_GID=$(stat -c %g /dev/kfd) docker compose -f deploy/compose.yaml up --build
services:
  tileplan:
    build:
      context: ..
      args:
        BASE: ${BASE:-debian:bookworm-slim}
    image: tileplan
    # The server has no authentication, so only this host may reach it.
    ports:
      - 127.0.0.1:7470:7470
    devices:
      - /dev/kfd
      - /dev/dri
    group_add:
      - ${RENDER_GID:?set RENDER_GID to the group that owns /dev/kfd}
    read_only: true
    cap_drop:
      - ALL
    security_opt:
      - no-new-privileges:true
    restart: unless-stopped
