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
  SOURCES limits.cc ${CMAKE_CURRENT_BINARY_DIR}/build_info.cc
  PUBLIC tileplan_layout tileplan_llm)

# These three link Protobuf and not gRPC, so that any transport can run them.
tileplan_library(problem_convert
  SOURCES convert/errors.cc convert/problem_convert.cc
  PUBLIC tileplan_gemm tileplan_messages)

tileplan_library(convert
  SOURCES
    convert/deployment_convert.cc convert/device_convert.cc convert/kernel_convert.cc
    convert/memory_convert.cc convert/model_convert.cc convert/serving_convert.cc
  PUBLIC tileplan_export tileplan_problem_convert tileplan_rpc)
tileplan_library(handlers
  SOURCES
    handlers/device_handlers.cc handlers/export_handlers.cc handlers/kernel_handlers.cc handlers/layout_handlers.cc
    handlers/methods.cc handlers/model_handlers.cc handlers/ranker.cc handlers/request_scan.cc
    handlers/sizing_handlers.cc handlers/tenstorrent_handlers.cc
  PUBLIC tileplan_convert tileplan_models
  PRIVATE tileplan_origami tileplan_sharded tileplan_tenstorrent)

tileplan_library(transport
  SOURCES transport/dispatcher.cc transport/services.cc
  PUBLIC tileplan_handlers tileplan_proto
  PRIVATE tileplan_serving)
