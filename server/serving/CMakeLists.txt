tileplan_library(serving
  SOURCES broker.cc worker_pool.cc
  PUBLIC tileplan_base Threads::Threads)
