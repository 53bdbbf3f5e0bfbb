tileplan_library(gemm
  SOURCES candidates.cc config.cc gain.cc kernel.cc problem.cc subset.cc table.cc
  PUBLIC tileplan_hardware)

add_subdirectory(kernels)
add_subdirectory(origami)
add_subdirectory(calibrated)
add_subdirectory(models)
