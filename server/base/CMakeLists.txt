# RE2 is the one that gRPC found.
find_library(CSV_LIBRARY csv REQUIRED)

tileplan_library(base
  SOURCES data_type.cc digest.cc error.cc file.cc work_budget.cc
  PUBLIC absl::hash absl::status absl::statusor absl::str_format absl::strings
  PRIVATE OpenSSL::Crypto)

# Apart, so that the C++ client needs none of these libraries.
tileplan_library(readers
  SOURCES csv.cc gzip.cc lines.cc
  PUBLIC tileplan_base
  PRIVATE re2::re2 ZLIB::ZLIB ${CSV_LIBRARY})
