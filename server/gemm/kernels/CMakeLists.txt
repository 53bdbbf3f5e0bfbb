tileplan_library(kernels
  SOURCES footprint.cc launch_limits.cc menu.cc routing.cc rules.cc target.cc
  PUBLIC tileplan_gemm)
