provenn_layer(policy provenn_search)
target_compile_options(provenn_policy PRIVATE $<$<CONFIG:Release>:-O3>)
