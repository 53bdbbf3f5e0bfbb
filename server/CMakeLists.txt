# A folder may include only from folders above it in this list.
add_subdirectory(base)
add_subdirectory(hardware)
add_subdirectory(gemm)
add_subdirectory(layout)
add_subdirectory(sharded)
add_subdirectory(serving)
add_subdirectory(rpc)
add_subdirectory(daemon)
