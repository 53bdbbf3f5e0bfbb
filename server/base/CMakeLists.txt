tileplan_library(base
  SOURCES data_type.cc digest.cc error.cc file.cc work_budget.cc
  PUBLIC absl::hash absl::status absl::statusor absl::str_format absl::strings
  PRIVATE OpenSSL::Crypto)
