find_package(nlohmann_json REQUIRED)

add_executable(evaluate evaluate.cpp)
target_link_libraries(evaluate PRIVATE provenn_formats nlohmann_json::nlohmann_json)
set_target_properties(evaluate PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
