# The images need only the programs, and are built with no Python.
find_package(Python3 3.10 COMPONENTS Interpreter Development.Module)
if(NOT Python3_FOUND)
  return()
endif()

add_library(tileplan_core MODULE core.cc latency_curve.cc module.cc python_host.cc settings.cc)
target_include_directories(tileplan_core SYSTEM PRIVATE ${Python3_INCLUDE_DIRS})
# The stable ABI of 3.10, so that one file serves every later Python.
target_compile_definitions(tileplan_core PRIVATE Py_LIMITED_API=0x030A0000)
target_link_libraries(tileplan_core PRIVATE tileplan_handlers tileplan_origami absl::cleanup CLI11::CLI11)
target_link_options(tileplan_core PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map,--as-needed)
# The client looks for it at this place, from the folder of the programs.
set_target_properties(tileplan_core PROPERTIES
  PREFIX "" OUTPUT_NAME _core SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/tileplan
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
add_dependencies(tileplan-server tileplan_core)
install(TARGETS tileplan_core LIBRARY DESTINATION lib/tileplan COMPONENT programs)
