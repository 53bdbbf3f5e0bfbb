tileplan_library(local
  SOURCES aiter_configs.cc drafts.cc folder.cc http.cc hub.cc installed.cc model_files.cc output.cc records.cc
    result_files.cc shipped.cc write_export.cc
  PUBLIC tileplan_export
  PRIVATE absl::cleanup nlohmann_json::nlohmann_json re2::re2 ${CMAKE_DL_LIBS})

# Only the header is needed, as the library is loaded by name.
find_path(CURL_INCLUDE_DIR curl/curl.h REQUIRED)
target_include_directories(tileplan_local SYSTEM PRIVATE ${CURL_INCLUDE_DIR})
