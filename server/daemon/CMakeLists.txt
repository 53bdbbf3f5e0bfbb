add_executable(tileplan-server daemon.cc file_watcher.cc listener.cc log.cc main.cc)
target_link_libraries(tileplan-server PRIVATE
  tileplan_rpc absl::cleanup gRPC::grpc++_reflection CLI11::CLI11 nlohmann_json::nlohmann_json)
add_dependencies(tileplan-server tileplan-probe)
install(TARGETS tileplan-server COMPONENT programs)
