find_package(GTest CONFIG REQUIRED)
find_package(rapidcheck CONFIG REQUIRED)

add_library(tileplan_test_support STATIC support/models.cc support/vectors.cc)
target_link_libraries(tileplan_test_support PUBLIC tileplan_llm)
target_compile_definitions(tileplan_test_support PRIVATE TILEPLAN_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")

# Few programs, because linking costs more than any of the tests. The first holds every handler,
# and links no gRPC.
file(GLOB_RECURSE unit_sources CONFIGURE_DEPENDS unit/*.cc)
list(FILTER unit_sources EXCLUDE REGEX /unit/client/)
add_executable(unit-tests ${unit_sources})
target_link_libraries(unit-tests PRIVATE
  tileplan_handlers tileplan_local tileplan_origami tileplan_readers tileplan_serving tileplan_sharded tileplan_tenstorrent)
add_executable(client-tests unit/client/client_test.cc)
target_link_libraries(client-tests PRIVATE tileplan_client tileplan_transport)
include(GoogleTest)
foreach(program unit-tests client-tests)
  target_link_libraries(${program} PRIVATE tileplan_test_support GTest::gmock_main rapidcheck)
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  if(NOT CMAKE_BUILD_TYPE STREQUAL Debug)
    target_compile_options(${program} PRIVATE -O1)  # Compiles in half the time.
  endif()
  gtest_discover_tests(${program} DISCOVERY_MODE PRE_TEST)
endforeach()

# The end-to-end tests load these in place of NVIDIA's driver and the HIP runtime.
add_library(fake_cuda MODULE e2e/fake_cuda.cc)
add_library(fake_hip MODULE e2e/fake_hip.cc)
target_link_libraries(fake_hip PRIVATE tileplan_hip_headers)

add_executable(caller e2e/caller.cc)
target_link_libraries(caller PRIVATE tileplan_client)
set_target_properties(caller PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_custom_target(test-programs DEPENDS caller client-tests fake_cuda fake_hip fit-serving unit-tests)

# For TSan, which cannot see into gRPC.
file(GLOB serving_sources CONFIGURE_DEPENDS unit/serving/*.cc)
add_executable(serving-tests EXCLUDE_FROM_ALL ${serving_sources})
target_link_libraries(serving-tests PRIVATE tileplan_serving GTest::gtest_main rapidcheck)

add_subdirectory(bench)
add_subdirectory(fuzz)
