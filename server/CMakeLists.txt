
add_subdirectory(base)
add_subdirectory(access)
add_subdirectory(hardware)
add_subdirectory(gemm)
add_subdirectory(layout)
add_subdirectory(sharded)
add_subdirectory(llm)
add_subdirectory(serving)
add_subdirectory(rpc)
add_subdirectory(daemon)

add_custom_target(include_rules COMMAND ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_SOURCE_DIR}/include_rules.cmake)
add_dependencies(tileplan_base include_rules)
