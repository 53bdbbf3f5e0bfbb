#!/usr/bin/env bash
# usage: tests/image.sh MICROMAMBA FAKE_HIP
# Builds both images and calls the server inside each. It needs root, but no
# container engine or registry, since it makes stand-ins for the three bases.
set -euo pipefail
cd "$(dirname "$0")/.."
micromamba=$1 fake_hip=$2

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
buildah() { command buildah --root "$scratch/store" --runroot "$scratch/run" --storage-driver vfs "$@"; }

# make_base NAME FROM SOURCE DESTINATION
make_base() {
  local container
  container=$(buildah from --pull-never "$2")
  buildah add --quiet "$container" "$3" "$4"
  buildah config --env PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin "$container"
  buildah commit --quiet --rm "$container" "$1" >/dev/null
}

debootstrap --variant=minbase bookworm "$scratch/root" >/dev/null
rm "$scratch"/root/var/cache/apt/archives/*.deb
# Downloads in the build should trust whatever this host does.
[[ ! -d /usr/local/share/ca-certificates ]] || cp -r /usr/local/share/ca-certificates "$scratch/root/usr/local/share"
make_base local-debian scratch "$scratch/root" /
make_base local-micromamba scratch "$(realpath "$micromamba")" /bin/micromamba
make_base local-rocm local-debian "$fake_hip" /opt/rocm/lib/libamdhip64.so.7

# The host's network is shared, so the server stays on a Unix socket and a free port.
# shellcheck disable=SC2016
check='
  test "$(id -u)" != 0
  export TILEPLAN_LISTEN=unix:/tmp/s TILEPLAN_SERVER=unix:/tmp/s TILEPLAN_HTTP_LISTEN=127.0.0.1:0
  export TILEPLAN_TOKEN_FILE=/tmp/token
  echo "token-$RANDOM$RANDOM" >/tmp/token
  FAKE_HIP_GPUS="gfx942 304 8" tileplan-server $2 2>/tmp/log &
  trap "cat /tmp/log" EXIT
  until tileplan health; do sleep 0.2; done
  tileplan select 4096x1280x8192 | grep 4096x1280x8192
  port=$(grep -oP "http_address\":\"127.0.0.1:\K\d+" /tmp/log)
  exec 3<>"/dev/tcp/127.0.0.1/$port"
  printf "GET /metrics HTTP/1.0\r\n\r\n" >&3
  grep -F "grpc_version=\"$1\"" <&3
  exec 3<>"/dev/tcp/127.0.0.1/$port"
  printf "POST /v1/ListDevices HTTP/1.0\r\nHost: localhost\r\nContent-Type: application/json\r\n" >&3
  printf "Authorization: Bearer $(</tmp/token)\r\n\r\n" >&3
  grep -oF -- "$3" <&3
  kill -TERM $!
  wait $!'

# call_image TARGET SERVER_FLAGS TEXT_OF_THE_JSON_REPLY
call_image() {
  buildah run --isolation chroot "$(buildah from --pull-never "tileplan:$1")" -- \
    timeout 60 bash -euc "$check" check "$(sed -n 's/^libgrpc=//p' deploy/current-grpc.txt)" "$2" "$3"
}

# check_image TARGET SERVER_FLAG
check_image() {
  buildah build --layers --isolation chroot --format docker --pull-never --target "$1" --tag "tileplan:$1" \
    --build-arg DEBIAN_BASE=local-debian --build-arg MICROMAMBA_BASE=local-micromamba --build-arg ROCM_BASE=local-rocm .
  call_image "$1" "$2" "by --http-api off"
  call_image "$1" "$2 --http-api=on" '"default_device":'
}

check_image small --device=mi300x
check_image rocm --require-gpu
buildah images
echo "Both images serve."
