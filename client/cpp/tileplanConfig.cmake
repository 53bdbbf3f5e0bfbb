include(CMakeFindDependencyMacro)
find_dependency(absl CONFIG)
# Debian ships no config package for Protobuf.
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_dependency(Protobuf MODULE)
endif()
find_dependency(gRPC CONFIG)
include(${CMAKE_CURRENT_LIST_DIR}/tileplanTargets.cmake)
