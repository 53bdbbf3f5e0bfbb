file(GLOB family_sources CONFIGURE_DEPENDS families/*.cc)
tileplan_library(llm
  SOURCES
    assign_schemes.cc builder.cc config_reader.cc deployment.cc gemms.cc launch.cc memory.cc model.cc module_list.cc
    notes.cc plan.cc predictor.cc quantization.cc read_model.cc rules.cc scheme.cc search.cc step.cc violations.cc
    weights.cc ${family_sources}
  PUBLIC tileplan_kernels
  PRIVATE nlohmann_json::nlohmann_json re2::re2)
