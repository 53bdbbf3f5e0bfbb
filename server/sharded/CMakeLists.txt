tileplan_library(sharded
  SOURCES sharded_gemm.cc
  PUBLIC tileplan_gemm tileplan_layout)
