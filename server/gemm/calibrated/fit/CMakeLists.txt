find_package(PkgConfig REQUIRED)
pkg_check_modules(cminpack REQUIRED IMPORTED_TARGET cminpack)

tileplan_library(fit
  SOURCES evaluate.cc fit.cc learn.cc loss.cc marking.cc measurement_csv.cc measurements.cc picks.cc rivals.cc
  PUBLIC tileplan_calibrated
  PRIVATE tileplan_origami tileplan_readers PkgConfig::cminpack Threads::Threads ZLIB::ZLIB)
