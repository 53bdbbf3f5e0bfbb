#!/usr/bin/env bash
# usage: server/wheel/toolchain.sh PREFIX
# Makes what the manylinux preset builds with: a compiler and libraries that need only glibc 2.28.
set -euo pipefail
cd "$(dirname "$0")/../.."
prefix=$1

stamp=$(cat server/wheel/toolchain.sh deploy/current-grpc.txt | sha256sum)
[[ $(cat "$prefix/stamp" 2>/dev/null) != "$stamp" ]] || exit 0
rm -rf "$prefix"
micromamba create -qy -p "$prefix" --override-channels -c conda-forge "$(<deploy/current-grpc.txt)" \
  sysroot_linux-64=2.28 gxx_linux-64=14 python=3.10 \
  cli11 cminpack libboost-headers libcurl nlohmann_json prometheus-cpp zlib

# conda-forge lacks these. Only libcsv has code, and it asks for nothing newer than glibc 2.2.5.
cp -r /usr/include/hip /usr/include/csv.h "$prefix/include"
cp -r /usr/share/grpc-proto "$prefix/share"
cp -P /usr/lib/x86_64-linux-gnu/libcsv.so* "$prefix/lib"
echo "$stamp" >"$prefix/stamp"
