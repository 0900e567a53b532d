provenn_layer(device provenn_model ${CMAKE_DL_LIBS})
target_compile_definitions(provenn_device PRIVATE
  PROVENN_CUDA_LIBRARY="libprovenn-cuda-${PROJECT_VERSION}.so")
