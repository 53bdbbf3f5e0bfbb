tileplan_library(models SOURCES beside_default.cc models.cc PUBLIC tileplan_gemm PRIVATE tileplan_calibrated tileplan_origami)
