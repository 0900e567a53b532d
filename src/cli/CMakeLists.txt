find_package(CLI11 REQUIRED)
find_package(Threads REQUIRED)

provenn_layer(cli provenn_api Threads::Threads)

add_executable(provenn main.cpp)
target_link_libraries(provenn PRIVATE provenn_cli CLI11::CLI11)
set_target_properties(provenn PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
