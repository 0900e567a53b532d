provenn_layer(attack SOURCES pgd.cpp probe.cpp USES provenn_bounds)
target_compile_options(provenn_attack PRIVATE $<$<CONFIG:Release>:-O3>)
