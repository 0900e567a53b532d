add_executable(kernel_share kernel_share.cpp)
target_link_libraries(kernel_share PRIVATE provenn_api)
target_compile_options(kernel_share PRIVATE -march=native -ffp-contract=fast)
target_link_options(kernel_share PRIVATE LINKER:--wrap=_ZN7provenn7kernels6widestEv)
