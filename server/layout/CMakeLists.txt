tileplan_library(layout
  SOURCES mesh.cc padding.cc shape.cc shard.cc
  PUBLIC tileplan_base)
