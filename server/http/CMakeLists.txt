# Asio and Beast are headers alone.
find_path(BOOST_INCLUDE_DIR boost/beast.hpp REQUIRED)

tileplan_library(http
  SOURCES connection.cc request_reader.cc server.cc
  PUBLIC tileplan_base absl::time
  PRIVATE OpenSSL::SSL Threads::Threads)
target_include_directories(tileplan_http SYSTEM PRIVATE ${BOOST_INCLUDE_DIR})
