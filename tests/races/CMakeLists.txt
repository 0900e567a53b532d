# A project of its own, which scripts/races builds: the program under ThreadSanitizer.
cmake_minimum_required(VERSION 3.22)
project(provenn_races LANGUAGES CXX)

set(CMAKE_BUILD_TYPE Races)
add_compile_options(-fsanitize=thread -O1 -g1)
add_link_options(-fsanitize=thread)
add_subdirectory(../.. provenn EXCLUDE_FROM_ALL)
