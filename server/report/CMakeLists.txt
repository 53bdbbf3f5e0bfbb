tileplan_embed(report.css report_css.inc)
file(GLOB report_sources CONFIGURE_DEPENDS *.cc)
tileplan_library(report SOURCES ${report_sources} PUBLIC tileplan_convert)
target_include_directories(tileplan_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
