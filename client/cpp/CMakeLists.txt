add_library(tileplan_client STATIC client.cc credentials.cc fallback.cc kernel_table.cc transport.cc)
add_library(tileplan::client ALIAS tileplan_client)
set_target_properties(tileplan_client PROPERTIES EXPORT_NAME client)
target_include_directories(tileplan_client
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_features(tileplan_client PUBLIC cxx_std_20)
target_link_libraries(tileplan_client
  PUBLIC tileplan_proto absl::statusor absl::time
  PRIVATE tileplan_access tileplan_origami tileplan_problem_convert absl::hash absl::random_random absl::strings)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(tileplanConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tileplan)
install(TARGETS tileplan_client EXPORT tileplan COMPONENT client)
# With no server, it judges candidates by the server's own code.
install(TARGETS tileplan_base tileplan_gemm tileplan_hardware tileplan_kernels tileplan_origami tileplan_problem_convert
  EXPORT tileplan COMPONENT client)
install(DIRECTORY include/ TYPE INCLUDE COMPONENT client)
install(EXPORT tileplan NAMESPACE tileplan:: FILE tileplanTargets.cmake DESTINATION ${package_dir} COMPONENT client)
install(FILES tileplanConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/tileplanConfigVersion.cmake
  DESTINATION ${package_dir} COMPONENT client)
