tileplan_embed(data/constants.json constants.inc)
tileplan_embed(data/winners.json winners.inc)

tileplan_library(calibrated
  SOURCES batch.cc built_in.cc calibration.cc calibration_json.cc contest.cc explain.cc model.cc neighbours.cc place_tree.cc selector.cc vote.cc work.cc
  PUBLIC tileplan_kernels
  PRIVATE tileplan_readers nlohmann_json::nlohmann_json)
target_include_directories(tileplan_calibrated PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
# A square root or a comparison is then one vector instruction. No value changes.
target_compile_options(tileplan_calibrated PUBLIC -fno-math-errno PRIVATE -fno-trapping-math)

add_subdirectory(fit)
