# One library, as the stages share a compilation. include_rules.cmake keeps them apart.
file(GLOB_RECURSE llm_sources CONFIGURE_DEPENDS *.cc)
tileplan_library(llm
  SOURCES ${llm_sources}
  PUBLIC tileplan_kernels
  PRIVATE nlohmann_json::nlohmann_json re2::re2)
