provenn_layer(tensor provenn_kernels provenn_device)
target_compile_options(provenn_tensor PRIVATE $<$<CONFIG:Release>:-O3>)
