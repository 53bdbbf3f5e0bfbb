find_package(prometheus-cpp CONFIG REQUIRED)

add_executable(tileplan-server
  acceptor.cc daemon.cc drain.cc file_watcher.cc health.cc http_port.cc library_logs.cc listener.cc log.cc main.cc metrics.cc
  process.cc tls.cc tokens.cc)
target_link_libraries(tileplan-server PRIVATE
  tileplan_access tileplan_web absl::cleanup absl::synchronization gRPC::grpc++_reflection CLI11::CLI11
  nlohmann_json::nlohmann_json OpenSSL::Crypto prometheus-cpp::core)
if(TARGET absl::log_sink_registry)
  target_link_libraries(tileplan-server PRIVATE absl::log_globals absl::log_initialize absl::log_sink_registry)
endif()
add_dependencies(tileplan-server tileplan-probe)
install(TARGETS tileplan-server COMPONENT programs)
