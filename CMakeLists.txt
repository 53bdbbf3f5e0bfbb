cmake_minimum_required(VERSION 3.24)
set(version_file ${CMAKE_CURRENT_SOURCE_DIR}/client/python/tileplan/_version.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${version_file})
file(STRINGS ${version_file} version_line REGEX ^__version__)
string(REGEX MATCH "[0-9.]+" version ${version_line})
project(tileplan VERSION ${version} LANGUAGES C CXX)

option(TILEPLAN_BUILD_TESTS "Build the tests and the benchmark" ${PROJECT_IS_TOP_LEVEL})

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
# Here and not in a preset, so that pip and plain CMake compile just what the tests do.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
endif()
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)  # The client is linked into shared libraries.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

# A fused multiply-add rounds differently, and replicas on different processors
# must give the same bytes.
add_compile_options(-ffp-contract=off -fno-semantic-interposition -Wall -Wextra -Wold-style-cast -Wno-missing-field-initializers)

include(GNUInstallDirs)
find_package(Threads REQUIRED)
find_package(absl CONFIG REQUIRED)
# Debian ships config packages for gRPC and abseil, but not for Protobuf.
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf MODULE REQUIRED)
endif()
find_package(gRPC CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(ZLIB REQUIRED)

# One folder is one library, tileplan_<name>.
function(tileplan_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;PUBLIC;PRIVATE")
  add_library(tileplan_${name} STATIC ${arg_SOURCES})
  target_include_directories(tileplan_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_link_libraries(tileplan_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
endfunction()

# Writes `source`'s text as a C++ string literal, in the folder's build directory.
function(tileplan_embed source output)
  file(READ ${source} text)
  file(CONFIGURE OUTPUT ${output} CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
endfunction()

add_subdirectory(proto)
add_subdirectory(server)
add_subdirectory(client/cpp)
add_subdirectory(client/cli)

if(TILEPLAN_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
