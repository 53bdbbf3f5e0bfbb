foreach(file index.html page.css page.js files.js)
  tileplan_embed(page/${file} ${file}.inc)
endforeach()

# Only protoc sees the protos' comments, so the description is made as we build.
add_executable(make-openapi openapi/make_openapi.cc)
target_include_directories(make-openapi PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(make-openapi PRIVATE absl::strings nlohmann_json::nlohmann_json protobuf::libprotobuf)
set_target_properties(make-openapi PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
file(GLOB protos CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/proto/tileplan/v1/*.proto)
set(openapi_source ${PROJECT_BINARY_DIR}/openapi.cc)
add_custom_command(
  OUTPUT ${openapi_source}
  COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR}/proto --include_imports --include_source_info -o api.binpb ${protos}
  COMMAND make-openapi api.binpb ${PROJECT_VERSION} ${openapi_source}
  DEPENDS make-openapi ${protos} ${version_file}
  VERBATIM)
set_source_files_properties(${openapi_source} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

tileplan_library(web
  SOURCES door.cc errors.cc exchanges.cc files.cc request_json.cc routes.cc views.cc ${openapi_source}
  PUBLIC tileplan_http tileplan_serving tileplan_transport
  PRIVATE absl::flat_hash_set nlohmann_json::nlohmann_json tileplan_report)
target_include_directories(tileplan_web PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
