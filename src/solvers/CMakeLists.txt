provenn_layer(solvers
  SOURCES dual_simplex.cpp exact_simplex.cpp linear_arithmetic.cpp
  USES provenn_kernels provenn_model)
target_compile_options(provenn_solvers PRIVATE $<$<CONFIG:Release>:-O3>)
