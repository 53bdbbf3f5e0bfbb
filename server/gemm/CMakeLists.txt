tileplan_library(gemm
  SOURCES candidates.cc config.cc problem.cc
  PUBLIC tileplan_hardware)

add_subdirectory(origami)
