#!/usr/bin/env bash
# Builds the Dockerfile and calls the server inside the image. It needs root, but
# no container engine or registry: debootstrap makes the base.
set -euo pipefail
cd "$(dirname "$0")/.."

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
buildah() { command buildah --root "$scratch/store" --runroot "$scratch/run" --storage-driver vfs "$@"; }

debootstrap --variant=minbase bookworm "$scratch/base" >/dev/null
base=$(buildah from scratch)
buildah add --quiet "$base" "$scratch/base" /
buildah config --env PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin "$base"
buildah commit --quiet --rm "$base" local-base
buildah build --isolation chroot --format docker --pull-never --build-arg BASE=local-base --tag tileplan .
buildah images tileplan

container=$(buildah from --pull-never tileplan)
# The host's network is shared, so stay off it.
# shellcheck disable=SC2016
buildah run --isolation chroot --env TILEPLAN_LISTEN=unix:/tmp/s --env TILEPLAN_SERVER=unix:/tmp/s "$container" -- \
  timeout 60 bash -euxc '
    test "$(id -u)" != 0
    tileplan-server &
    until tileplan health; do sleep 0.2; done
    tileplan select 4096x1280x8192 --device mi300x | grep 4096x1280x8192
    kill -TERM $!
    wait $!'
echo "The image serves."
