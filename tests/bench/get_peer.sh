#!/usr/bin/env bash
# Unpacks upstream Origami into build/peer/source, and builds its module for the
# given Python in build/peer/python. Its own build cannot find Debian's HIP.
set -euo pipefail
python=$1
mkdir -p build/peer/python/origami
cd build/peer

if [[ ! -d source ]]; then
  "$python" -m pip download -q --no-deps --no-binary rocm-origami rocm-origami==0.0.3
  tar -xf rocm_origami-0.0.3.tar.gz
  mv rocm_origami-0.0.3 source
fi

ask() { "$python" -c "import sysconfig; print(sysconfig.get_config_var('$1'))"; }
module=python/origami/origami$(ask EXT_SUFFIX)
[[ -f $module ]] && exit
[[ -d nanobind ]] || "$python" -m pip install -q --target . nanobind==3.1.0
cp source/python/src/origami/*.py python/origami
find source/src -name '*.cpp' -print0 | xargs -0 g++ -O3 -DNDEBUG -std=c++17 -shared -fPIC -w \
  -fvisibility=hidden -fno-strict-aliasing -D__HIP_PLATFORM_AMD__ -o "$module" \
  -Isource/include -Inanobind/include -Inanobind/ext/robin_map/include -I"$(ask INCLUDEPY)" \
  -Wl,--no-as-needed -lamdhip64 nanobind/src/nb_combined.cpp source/python/src/origami/bindings.cpp
