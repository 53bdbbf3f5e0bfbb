tileplan_library(serving
  SOURCES broker.cc outbox.cc worker_pool.cc
  PUBLIC tileplan_base Threads::Threads)
