# One library, as the stages share a compilation. include_rules.cmake keeps them apart.
file(GLOB_RECURSE llm_sources CONFIGURE_DEPENDS *.cc)
list(FILTER llm_sources EXCLUDE REGEX /timing/fit/)
tileplan_embed(timing/data/constants.json serving_constants.inc)
tileplan_library(llm
  SOURCES ${llm_sources}
  PUBLIC tileplan_kernels
  PRIVATE nlohmann_json::nlohmann_json re2::re2)
target_include_directories(tileplan_llm PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
add_subdirectory(timing/fit)
