find_package(PkgConfig REQUIRED)
pkg_check_modules(cminpack REQUIRED IMPORTED_TARGET cminpack)
# For maintainers, and not installed.
add_executable(fit-serving fit.cc kernel_tables.cc main.cc report.cc runs.cc table.cc)
target_link_libraries(fit-serving PRIVATE tileplan_llm tileplan_readers PkgConfig::cminpack Threads::Threads)
