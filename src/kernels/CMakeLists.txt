provenn_layer(kernels provenn_base)
target_compile_options(provenn_kernels PRIVATE -ffp-contract=fast)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_sources(provenn_kernels PRIVATE avx2.cpp avx512.cpp)
  set_source_files_properties(avx2.cpp PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma")
  set_source_files_properties(avx512.cpp PROPERTIES COMPILE_OPTIONS "-mavx512f;-mfma")
endif()
