tileplan_library(hardware
  SOURCES architecture.cc catalog.cc child_process.cc device.cc device_json.cc discovery.cc links.cc profiles.cc
  PUBLIC tileplan_base absl::time Threads::Threads
  PRIVATE absl::cleanup $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

add_subdirectory(probe)
