provenn_layer(attack provenn_bounds)
target_compile_options(provenn_attack PRIVATE $<$<CONFIG:Release>:-O3>)
