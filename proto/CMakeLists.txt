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

foreach(subject device error kernel layout model serving tenstorrent)
  generate_proto(${CMAKE_CURRENT_SOURCE_DIR} tileplan/v1/${subject})
endforeach()
find_path(GRPC_PROTO_DIR grpc/health/v1/health.proto PATH_SUFFIXES share/grpc-proto REQUIRED)
generate_proto(${GRPC_PROTO_DIR} grpc/health/v1/health)

add_library(tileplan_messages STATIC ${message_sources})
target_include_directories(tileplan_messages SYSTEM PUBLIC $<BUILD_INTERFACE:${generated_dir}>)
target_link_libraries(tileplan_messages PUBLIC protobuf::libprotobuf)
set_target_properties(tileplan_messages PROPERTIES EXPORT_NAME messages UNITY_BUILD OFF)
target_compile_options(tileplan_messages PRIVATE -w)

# gRPC's headers are slow to compile, so the services share one pass over them.
add_library(tileplan_proto STATIC ${service_sources})
target_link_libraries(tileplan_proto PUBLIC tileplan_messages gRPC::grpc++)
set_target_properties(tileplan_proto PROPERTIES EXPORT_NAME proto UNITY_BUILD ON)
target_compile_options(tileplan_proto PRIVATE -w)
# One rule makes both kinds of file, and must not run twice at once.
add_dependencies(tileplan_proto tileplan_messages)

install(TARGETS tileplan_messages tileplan_proto EXPORT tileplan COMPONENT client
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ${generated_dir}/tileplan TYPE INCLUDE COMPONENT client FILES_MATCHING PATTERN *.h)
install(DIRECTORY tileplan DESTINATION ${CMAKE_INSTALL_DATADIR}/tileplan/proto COMPONENT client)
