tileplan_library(kernels
  SOURCES
    footprint.cc routing.cc target.cc aiter/tiles.cc menu/menu.cc
    triton/engine_default.cc triton/knobs.cc triton/launch_limits.cc triton/space.cc
  PUBLIC tileplan_gemm)
