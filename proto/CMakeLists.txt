# Code is generated at build time, since it must match the installed Protobuf.
set(generated_dir ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated_dir})

# Adds the code for `root`/`name`.proto to message_sources and service_sources.
macro(generate_proto root name)
  set(stem ${generated_dir}/${name})
  add_custom_command(
    OUTPUT ${stem}.pb.cc ${stem}.pb.h ${stem}.grpc.pb.cc ${stem}.grpc.pb.h
    COMMAND protobuf::protoc -I ${root} --cpp_out ${generated_dir} --grpc_out ${generated_dir}
            --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin> ${name}.proto
    DEPENDS ${root}/${name}.proto
    VERBATIM)
  list(APPEND message_sources ${stem}.pb.cc)
  list(APPEND service_sources ${stem}.grpc.pb.cc)
endmacro()

foreach(subject device error kernel layout model tenstorrent)
  generate_proto(${CMAKE_CURRENT_SOURCE_DIR} tileplan/v1/${subject})
endforeach()
find_path(GRPC_PROTO_DIR grpc/health/v1/health.proto PATH_SUFFIXES share/grpc-proto REQUIRED)
generate_proto(${GRPC_PROTO_DIR} grpc/health/v1/health)
# gRPC's headers are slow to compile, so the services share one pass over them.
set_source_files_properties(${service_sources} PROPERTIES UNITY_GROUP services)

add_library(tileplan_proto STATIC ${message_sources} ${service_sources})
target_include_directories(tileplan_proto SYSTEM PUBLIC $<BUILD_INTERFACE:${generated_dir}>)
target_link_libraries(tileplan_proto PUBLIC gRPC::grpc++ protobuf::libprotobuf)
target_compile_options(tileplan_proto PRIVATE -w)
set_target_properties(tileplan_proto PROPERTIES EXPORT_NAME proto UNITY_BUILD ON UNITY_BUILD_MODE GROUP)

install(TARGETS tileplan_proto EXPORT tileplan COMPONENT client INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ${generated_dir}/tileplan TYPE INCLUDE COMPONENT client FILES_MATCHING PATTERN *.h)
install(DIRECTORY tileplan DESTINATION ${CMAKE_INSTALL_DATADIR}/tileplan/proto COMPONENT client)
