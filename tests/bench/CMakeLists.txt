set(TILEPLAN_PEER_DIR "" CACHE PATH "Unpacked source of rocm-origami 0.0.3, which the benchmark compares with")

add_library(bench_rows OBJECT main.cc scaling_rows.cc selection_rows.cc server_rows.cc workload.cc)
target_link_libraries(bench_rows PUBLIC tileplan_origami tileplan_transport tileplan_serving tileplan_test_support)
if(NOT EXISTS "${TILEPLAN_PEER_DIR}/src/origami")
  return()
endif()

# Upstream's own CMake cannot find Debian's HIP.
file(GLOB_RECURSE peer_sources ${TILEPLAN_PEER_DIR}/src/*.cpp)
find_library(HIP_LIBRARY amdhip64 HINTS ${HIP_INCLUDE_DIR}/../lib REQUIRED)
add_library(peer STATIC EXCLUDE_FROM_ALL ${peer_sources})
target_include_directories(peer SYSTEM PUBLIC ${TILEPLAN_PEER_DIR}/include)
target_link_libraries(peer PUBLIC tileplan_hip_headers ${HIP_LIBRARY})
set_target_properties(peer PROPERTIES CXX_STANDARD 17 COMPILE_OPTIONS -w UNITY_BUILD OFF)

add_executable(bench-rows EXCLUDE_FROM_ALL peer.cc)
target_link_libraries(bench-rows PRIVATE peer bench_rows)
set_target_properties(bench-rows PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
