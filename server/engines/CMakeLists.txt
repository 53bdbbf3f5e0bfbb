tileplan_library(engines
  SOURCES
    aiter.cc config_file.cc device_names.cc export.cc file_names.cc folder.cc log_formats.cc record.cc shape_log.cc
    shipped.cc token_ranges.cc
  PUBLIC tileplan_llm
  PRIVATE tileplan_kernels absl::cleanup nlohmann_json::nlohmann_json)
