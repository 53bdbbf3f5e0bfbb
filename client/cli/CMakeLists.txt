add_executable(tileplan
  calibrate.cc connection.cc devices.cc health.cc main.cc output.cc parse.cc print_kernels.cc select.cc shard.cc)
target_link_libraries(tileplan PRIVATE tileplan_client tileplan_fit tileplan_rpc CLI11::CLI11)
add_dependencies(tileplan tileplan-probe)
install(TARGETS tileplan COMPONENT programs)
