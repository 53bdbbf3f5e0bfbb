foreach(shell bash zsh)
  tileplan_embed(completion/tileplan.${shell} tileplan.${shell}.inc)
endforeach()

file(GLOB cli_sources CONFIGURE_DEPENDS commands/*.cc render/*.cc)
add_executable(tileplan main.cc ${cli_sources})
target_include_directories(tileplan PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(tileplan PRIVATE
  tileplan_client tileplan_fit tileplan_local tileplan_report tileplan_shapes tileplan_transport CLI11::CLI11
  nlohmann_json::nlohmann_json)
add_dependencies(tileplan tileplan-probe)
install(TARGETS tileplan COMPONENT programs)
