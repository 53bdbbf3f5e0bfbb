# The fingerprint is a hash of everything that an answer can depend on.
file(GLOB_RECURSE hashed_files CONFIGURE_DEPENDS
  ${PROJECT_SOURCE_DIR}/server/*.cc ${PROJECT_SOURCE_DIR}/server/*.h ${PROJECT_SOURCE_DIR}/server/*.json
  ${PROJECT_SOURCE_DIR}/proto/*.proto)
add_custom_command(
  OUTPUT build_info.cc
  COMMAND ${CMAKE_COMMAND} "-DFILES=${hashed_files}" -DVERSION=${PROJECT_VERSION}
          -P ${CMAKE_CURRENT_SOURCE_DIR}/build_info.cmake
  DEPENDS ${hashed_files} build_info.cmake
  VERBATIM)

tileplan_library(rpc
  SOURCES
    device_convert.cc device_handlers.cc dispatcher.cc errors.cc kernel_convert.cc kernel_handlers.cc layout_handlers.cc
    export_handlers.cc model_convert.cc model_handlers.cc
    limits.cc methods.cc request_scan.cc services.cc tenstorrent_handlers.cc ${CMAKE_CURRENT_BINARY_DIR}/build_info.cc
  PUBLIC tileplan_models tileplan_proto
  PRIVATE tileplan_engines tileplan_origami tileplan_serving tileplan_sharded tileplan_tenstorrent)
