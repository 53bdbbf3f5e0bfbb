tileplan_library(origami
  SOURCES
    bands.cc bound.cc cache.cc compute.cc eligibility.cc explain.cc grid.cc instructions.cc kernel_selector.cc latency.cc machine.cc
    mapping.cc memory.cc model.cc overrides.cc pruning.cc ranking.cc schedule.cc stagger.cc tile.cc
  PUBLIC tileplan_kernels)

# Lets the compiler turn the bound's comparisons into vector selects. It changes
# no value.
target_compile_options(tileplan_origami PRIVATE -fno-trapping-math)
# The model's small functions are spread over many files, and must be inlined into each other.
set_target_properties(tileplan_origami PROPERTIES UNITY_BUILD ON)
