tileplan_library(local
  SOURCES folder.cc installed.cc model_files.cc shipped.cc
  PUBLIC tileplan_export
  PRIVATE absl::cleanup)
