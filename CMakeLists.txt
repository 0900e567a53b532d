cmake_minimum_required(VERSION 3.22)
project(provenn VERSION 0.2.0 LANGUAGES CXX DESCRIPTION "A verifier for neural networks")

option(PROVENN_TESTS "Build the tests" OFF)
option(PROVENN_PYTHON "Build the Python package" OFF)
option(PROVENN_CUDA "Build the library for NVIDIA's GPUs, if CUDA is installed" ON)
option(PROVENN_SANITIZE "Build with assertions, AddressSanitizer and UBSan" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

# Compiling each layer as one file is three times as fast. -DCMAKE_UNITY_BUILD=OFF suits editing.
option(CMAKE_UNITY_BUILD "Compile each layer as one file" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

# Scalar code must round exactly where it is written to: only the kernels may fuse operations.
add_compile_options(-Wall -Wextra -Wshadow -Werror=switch -ffp-contract=off -fno-semantic-interposition)
add_link_options(LINKER:--as-needed)
if(PROVENN_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_compile_options(${sanitizers} -Og -g1 -UNDEBUG -D_GLIBCXX_ASSERTIONS)
  add_link_options(${sanitizers})
endif()

include(cmake/missing.cmake)
include(cmake/dependencies.cmake)
include(cmake/layer.cmake)

# Each layer may use only those before it.
foreach(layer base exact model kernels device tensor formats solvers bounds attack search merging systems policy report api cli)
  add_subdirectory(src/${layer})
endforeach()
add_subdirectory(checker)
if(PROVENN_CUDA AND NOT PROVENN_SANITIZE)
  add_subdirectory(src/cuda)
endif()
include(cmake/install.cmake)

if(PROVENN_PYTHON)
  add_subdirectory(python)
endif()

if(PROVENN_TESTS)
  enable_testing()
  add_subdirectory(bench)
  add_subdirectory(tests/tools)
  add_subdirectory(tests/unit)
endif()
