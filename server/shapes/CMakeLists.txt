tileplan_library(shapes
  SOURCES aiter_notices.cc hipblaslt.cc logged_gemm.cc shape_log.cc shape_table.cc tunable_op.cc
  PUBLIC tileplan_gemm tileplan_readers
  PRIVATE re2::re2)
