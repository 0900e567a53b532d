find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(provenn_cli STATIC ${sources})
target_include_directories(provenn_cli INTERFACE .)
target_link_libraries(provenn_cli PUBLIC provenn_static PRIVATE nlohmann_json::nlohmann_json)
provenn_check_includes(provenn_cli ${CMAKE_CURRENT_SOURCE_DIR})

add_executable(provenn main.cpp)
target_link_libraries(provenn PRIVATE provenn_cli CLI11::CLI11)
provenn_start_quickly(provenn)
set_target_properties(provenn PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
