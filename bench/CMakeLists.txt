add_executable(kernel_share kernel_share.cpp)
target_link_libraries(kernel_share PRIVATE provenn_api)
target_compile_options(kernel_share PRIVATE -march=native -ffp-contract=fast)
target_link_options(kernel_share PRIVATE LINKER:--wrap=_ZN7provenn7kernels6widestEv)

add_executable(search_rate search_rate.cpp)
target_link_libraries(search_rate PRIVATE provenn_static)
provenn_start_quickly(search_rate)
set_target_properties(search_rate PROPERTIES BUILD_RPATH ${PROJECT_BINARY_DIR})  # For the CUDA library.

# Only this comparison needs oneDNN. It is written for version 2, which is Debian 12's libdnnl-dev.
find_library(DNNL_LIBRARY libdnnl.so.2)
find_path(DNNL_HEADERS dnnl.hpp)
if(DNNL_LIBRARY AND DNNL_HEADERS)
  add_executable(convolutions convolutions.cpp)
  target_link_libraries(convolutions PRIVATE provenn_tensor ${DNNL_LIBRARY})
endif()

# And only this one needs cuDNN.
if(TARGET provenn_cuda)
  find_package(CUDAToolkit REQUIRED)
  find_library(CUDNN_LIBRARY cudnn HINTS ${CUDAToolkit_LIBRARY_DIR})
  if(CUDNN_LIBRARY)
    add_executable(gpu_convolutions gpu_convolutions.cpp)
    target_link_libraries(gpu_convolutions PRIVATE provenn_device CUDA::toolkit ${CUDNN_LIBRARY})
    set_target_properties(gpu_convolutions PROPERTIES BUILD_RPATH ${PROJECT_BINARY_DIR})
  endif()
endif()
