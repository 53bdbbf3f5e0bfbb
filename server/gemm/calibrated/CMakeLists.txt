tileplan_embed(data/constants.json constants.inc)
tileplan_embed(data/winners.json winners.inc)

tileplan_library(calibrated
  SOURCES calibration.cc calibration_json.cc explain.cc model.cc neighbours.cc selector.cc work.cc
  PUBLIC tileplan_kernels
  PRIVATE nlohmann_json::nlohmann_json)
target_include_directories(tileplan_calibrated PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(tileplan_calibrated PUBLIC -fno-math-errno)  # A square root is then one instruction.

add_subdirectory(fit)
