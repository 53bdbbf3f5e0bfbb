tileplan_library(gemm
  SOURCES candidates.cc config.cc problem.cc subset.cc table.cc
  PUBLIC tileplan_hardware)

add_subdirectory(origami)
