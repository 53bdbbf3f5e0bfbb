# RE2 is the one that gRPC found.
find_library(CSV_LIBRARY csv REQUIRED)

tileplan_library(base
  SOURCES csv.cc data_type.cc digest.cc error.cc file.cc lines.cc work_budget.cc
  PUBLIC absl::hash absl::status absl::statusor absl::str_format absl::strings
  PRIVATE OpenSSL::Crypto re2::re2 ${CSV_LIBRARY})
