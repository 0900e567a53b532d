provenn_layer(policy provenn_search provenn_formats)
target_compile_options(provenn_policy PRIVATE $<$<CONFIG:Release>:-O3>)
