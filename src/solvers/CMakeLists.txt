provenn_layer(solvers provenn_kernels provenn_model ${CMAKE_DL_LIBS})
target_compile_options(provenn_solvers PRIVATE $<$<CONFIG:Release>:-O3>)
