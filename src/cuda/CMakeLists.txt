# The library that runs the kernels of src/device on NVIDIA's GPUs. It is built where CUDA 12 or
# later is found, and nothing links it: the engine loads it when a question first needs a GPU.
include(CheckLanguage)
find_package(CUDAToolkit 12 QUIET)
if(CUDAToolkit_FOUND AND TARGET CUDA::cublas)
  check_language(CUDA)
endif()
if(NOT CUDAToolkit_FOUND OR NOT TARGET CUDA::cublas OR NOT CMAKE_CUDA_COMPILER)
  message(STATUS "Building without CUDA")
  return()
endif()
if(NOT DEFINED ENV{CUDAARCHS})
  # Later cards compile the last of these for themselves, when they first load it.
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90 CACHE STRING "The GPUs to compile for")
endif()
enable_language(CUDA)

# The project's warnings are not options of nvcc, and CMake before 3.25.2 cannot ask it for C++20.
add_library(provenn_cuda_kernels OBJECT launch.cu)
set_target_properties(provenn_cuda_kernels PROPERTIES
  COMPILE_OPTIONS --expt-relaxed-constexpr
  CUDA_STANDARD 17
  CUDA_VISIBILITY_PRESET hidden
  EXPORT_COMPILE_COMMANDS OFF)
target_include_directories(provenn_cuda_kernels PUBLIC ${PROJECT_SOURCE_DIR}/src)

add_library(provenn_cuda MODULE backend.cpp)
target_link_libraries(provenn_cuda PRIVATE provenn_cuda_kernels CUDA::cublas CUDA::cudart_static)
set_target_properties(provenn_cuda PROPERTIES
  OUTPUT_NAME provenn-cuda-${PROJECT_VERSION}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  CXX_VISIBILITY_PRESET hidden
  INSTALL_RPATH_USE_LINK_PATH ON)
provenn_check_includes(provenn_cuda ${CMAKE_CURRENT_SOURCE_DIR} device cuda)
