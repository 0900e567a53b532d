cmake_minimum_required(VERSION 3.22)
project(braking_distance LANGUAGES CXX)

find_package(provenn 0.1 REQUIRED)

add_executable(braking_distance braking_distance.cpp)
target_link_libraries(braking_distance PRIVATE provenn::provenn)
