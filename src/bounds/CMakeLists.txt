provenn_layer(bounds provenn_tensor provenn_solvers)
target_compile_options(provenn_bounds PRIVATE $<$<CONFIG:Release>:-O3>)
# Lets the compiler turn the choices and roots in these heuristic loops into vector instructions.
set_source_files_properties(alpha_beta_crown.cpp alpha_beta_twins.cpp PROPERTIES
  COMPILE_OPTIONS "-fno-math-errno;-fno-trapping-math")
