find_package(CLI11 REQUIRED)

provenn_layer(cli provenn_api)

add_executable(provenn main.cpp)
target_link_libraries(provenn PRIVATE provenn_cli CLI11::CLI11)
provenn_start_quickly(provenn)
set_target_properties(provenn PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
