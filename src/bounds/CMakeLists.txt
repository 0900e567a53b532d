provenn_layer(bounds
  SOURCES clip.cpp condense.cpp crown.cpp form.cpp goal.cpp lagrangian.cpp narrow.cpp refutation.cpp
          relaxation.cpp skeleton.cpp
  USES provenn_kernels provenn_solvers)
target_compile_options(provenn_bounds PRIVATE $<$<CONFIG:Release>:-O3>)
