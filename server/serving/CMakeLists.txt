tileplan_library(serving
  SOURCES worker_pool.cc
  PUBLIC tileplan_base Threads::Threads)
