# Every build compiles it, so that it is linted and cannot rot. Only clang can link it.
add_library(fuzz_targets OBJECT http_targets.cc mutator.cc targets.cc)
target_link_libraries(fuzz_targets PUBLIC tileplan_access tileplan_fit tileplan_local tileplan_shapes tileplan_web)
if(CMAKE_CXX_FLAGS MATCHES fuzzer-no-link)
  add_executable(fuzz ${PROJECT_SOURCE_DIR}/server/hardware/probe/kfd.cc ${PROJECT_SOURCE_DIR}/server/hardware/probe/visibility.cc)
  target_link_libraries(fuzz PRIVATE fuzz_targets -fsanitize=fuzzer)
endif()
