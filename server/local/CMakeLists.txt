tileplan_library(local
  SOURCES aiter_configs.cc drafts.cc folder.cc installed.cc model_files.cc output.cc records.cc shipped.cc write_export.cc
  PUBLIC tileplan_export
  PRIVATE absl::cleanup nlohmann_json::nlohmann_json)
