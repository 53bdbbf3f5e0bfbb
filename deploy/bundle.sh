#!/usr/bin/env bash
# usage: deploy/bundle.sh BUILD PREFIX
# Installs the programs of the current-grpc preset with every library but glibc,
# so that they run on any base. PREFIX/share says where the libraries came from.
set -euo pipefail
build=$1 prefix=$2
conda=$(dirname "$build")/conda

cmake --install "$build" --strip --component programs --prefix "$prefix"
mkdir -p "$prefix/lib" "$prefix/share/conda-meta"
cp "$(dirname "$0")/../LICENSE" "$prefix/share"
cp "$conda"/conda-meta/*.json "$prefix/share/conda-meta"

ldd "$build"/bin/* | awk '$2 == "=>" { print $3 }' | sort -u | while read -r library; do
  if [[ $library != */conda/lib/* ]]; then
    package=$(dpkg --search "*${library#/usr}" | cut -d: -f1)
    [[ $package != libc6 ]] || continue
    dpkg-query --show "$package" >>"$prefix/share/debian-packages.txt"
    cp "/usr/share/doc/$package/copyright" "$prefix/share/$package.copyright" || true # Slim bases may omit it.
  fi
  strip --strip-unneeded -o "$prefix/lib/${library##*/}" "$library"
done
