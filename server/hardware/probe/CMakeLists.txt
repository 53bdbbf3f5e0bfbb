# Only the header is needed, as the runtime is loaded by name. Debian's
# find_package(hip) would ask for hipcc too.
find_path(HIP_INCLUDE_DIR hip/hip_runtime_api.h HINTS $ENV{ROCM_PATH}/include /opt/rocm/include REQUIRED)
add_library(tileplan_hip_headers INTERFACE)
target_include_directories(tileplan_hip_headers SYSTEM INTERFACE ${HIP_INCLUDE_DIR})
target_compile_definitions(tileplan_hip_headers INTERFACE __HIP_PLATFORM_AMD__)

add_executable(tileplan-probe cuda.cc hip.cc kfd.cc main.cc visibility.cc)
target_link_libraries(tileplan-probe PRIVATE tileplan_hardware tileplan_hip_headers CLI11::CLI11 ${CMAKE_DL_LIBS})
install(TARGETS tileplan-probe COMPONENT programs)
