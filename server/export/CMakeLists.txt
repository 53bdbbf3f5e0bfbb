tileplan_library(export
  SOURCES
    aiter.cc config_file.cc device_names.cc export.cc file_names.cc log_formats.cc record.cc shape_log.cc token_ranges.cc
  PUBLIC tileplan_llm
  PRIVATE tileplan_kernels nlohmann_json::nlohmann_json)
