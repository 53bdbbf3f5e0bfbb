tileplan_library(tenstorrent
  SOURCES chip.cc cores.cc matmul.cc
  PUBLIC tileplan_layout)
