tileplan_embed(data/shipped_names.json shipped_names.inc)

tileplan_library(export
  SOURCES
    aiter.cc aiter_kernels.cc aiter_lists.cc aiter_table.cc config_file.cc device_names.cc export.cc file_names.cc record.cc shipped_names.cc token_ranges.cc
  PUBLIC tileplan_llm
  PRIVATE tileplan_kernels tileplan_readers re2::re2 nlohmann_json::nlohmann_json)
target_include_directories(tileplan_export PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
