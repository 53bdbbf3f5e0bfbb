# The C++ client links this, so it is installed with it and uses no other folder.
add_library(tileplan_access STATIC credential_files.cc)
set_target_properties(tileplan_access PROPERTIES EXPORT_NAME access)
target_include_directories(tileplan_access PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_link_libraries(tileplan_access PUBLIC absl::statusor absl::time PRIVATE absl::strings OpenSSL::SSL)
install(TARGETS tileplan_access EXPORT tileplan COMPONENT client)
