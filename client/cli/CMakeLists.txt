add_executable(tileplan
  calibrate.cc connection.cc devices.cc health.cc main.cc output.cc parse.cc print_kernels.cc select.cc shard.cc
  deployment.cc device_ref.cc model_charts.cc model_commands.cc model_page.cc model_text.cc print_model.cc
  export.cc print_log.cc select_log.cc)
target_link_libraries(tileplan PRIVATE tileplan_client tileplan_engines tileplan_fit tileplan_rpc CLI11::CLI11)
add_dependencies(tileplan tileplan-probe)
install(TARGETS tileplan COMPONENT programs)
