tileplan_library(origami
  SOURCES
    bound.cc cache.cc compute.cc eligibility.cc explain.cc grid.cc instructions.cc kernel_selector.cc latency.cc machine.cc
    mapping.cc memory.cc model.cc overrides.cc ranking.cc schedule.cc stagger.cc tile.cc
  PUBLIC tileplan_kernels)

# Lets the compiler turn the bound's comparisons into vector selects. It changes
# no value.
target_compile_options(tileplan_origami PRIVATE -fno-trapping-math)
