cmake_minimum_required(VERSION 3.22)
project(provenn VERSION 0.1.0 LANGUAGES CXX DESCRIPTION "A verifier for neural networks")

option(PROVENN_TESTS "Build the tests" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

# Scalar code must round exactly where it is written to: only the kernels may fuse operations.
add_compile_options(-Wall -Wextra -Wshadow -ffp-contract=off -fno-semantic-interposition)

include(cmake/dependencies.cmake)
include(cmake/layer.cmake)

# Each layer may use only those before it.
foreach(layer base exact model formats kernels solvers bounds attack search)
  add_subdirectory(src/${layer})
endforeach()

if(PROVENN_TESTS)
  enable_testing()
  add_subdirectory(tests/tools)
  add_subdirectory(tests/unit)
endif()
