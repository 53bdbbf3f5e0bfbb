# Has the server of compose.yaml plan for this node's AMD GPUs:
#   RENDER_GID=$(stat -c %g /dev/kfd) docker compose -f deploy/compose.yaml -f deploy/compose.gpu.yaml up --build
services:
  tileplan:
    build:
      # `rocm` asks HIP as well as KFD.
      target: ${TILEPLAN_IMAGE_TARGET:-small}
    environment:
      TILEPLAN_DEVICE: ""
      TILEPLAN_REQUIRE_GPU: "true"
    devices:
      - /dev/kfd
      - /dev/dri
    group_add:
      - ${RENDER_GID:?set RENDER_GID to the group that owns /dev/kfd}
