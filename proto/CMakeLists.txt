# Code is generated at build time, since it must match the installed Protobuf.
set(generated_dir ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated_dir})

# Appends the sources generated from `root`/`name`.proto to the list `out`.
function(generate_proto out root name)
  set(stem ${generated_dir}/${name})
  add_custom_command(
    OUTPUT ${stem}.pb.cc ${stem}.pb.h ${stem}.grpc.pb.cc ${stem}.grpc.pb.h
    COMMAND protobuf::protoc -I ${root} --cpp_out ${generated_dir} --grpc_out ${generated_dir}
            --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin> ${name}.proto
    DEPENDS ${root}/${name}.proto
    VERBATIM)
  set(${out} ${${out}} ${stem}.pb.cc ${stem}.grpc.pb.cc PARENT_SCOPE)
endfunction()

foreach(subject device error kernel layout)
  generate_proto(sources ${CMAKE_CURRENT_SOURCE_DIR} tileplan/v1/${subject})
endforeach()

find_path(GRPC_PROTO_DIR grpc/health/v1/health.proto PATH_SUFFIXES share/grpc-proto REQUIRED)
generate_proto(sources ${GRPC_PROTO_DIR} grpc/health/v1/health)

add_library(tileplan_proto STATIC ${sources})
target_include_directories(tileplan_proto SYSTEM PUBLIC ${generated_dir})
target_link_libraries(tileplan_proto PUBLIC gRPC::grpc++ protobuf::libprotobuf)
target_compile_options(tileplan_proto PRIVATE -w)

install(DIRECTORY tileplan DESTINATION ${CMAKE_INSTALL_DATADIR}/tileplan/proto)
