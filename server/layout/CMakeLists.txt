tileplan_library(layout
  SOURCES compose.cc format.cc mesh.cc padding.cc shape.cc shard.cc vocab.cc
  PUBLIC tileplan_base)

add_subdirectory(tenstorrent)
