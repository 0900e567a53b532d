# A project of its own, which scripts/fuzz builds with Clang. Only the layers that read are compiled.
cmake_minimum_required(VERSION 3.22)
project(provenn_fuzz LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(PROVENN_SANITIZE ON CACHE BOOL "" FORCE)
add_compile_options(-fsanitize=fuzzer-no-link)
add_subdirectory(../.. provenn EXCLUDE_FROM_ALL)

add_executable(fuzz main.cpp onnx_mutator.cpp targets.cpp)
target_link_libraries(fuzz PRIVATE provenn_checker)
target_include_directories(fuzz SYSTEM PRIVATE ${CMAKE_BINARY_DIR}/provenn/src/formats/generated)
target_compile_definitions(fuzz PRIVATE PROVENN_SOURCE_FOLDER="${provenn_SOURCE_DIR}")
target_compile_options(fuzz PRIVATE -fsanitize=address,undefined -UNDEBUG -O1)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer,address,undefined)
