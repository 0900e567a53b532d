# The checker may use the layers up to the readers, and nothing that bounds, searches or solves.
provenn_layer(checker provenn_formats)
target_include_directories(provenn_checker PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_options(provenn_checker PRIVATE $<$<CONFIG:Release>:-O3>)

add_executable(provenn-check main.cpp)
target_link_libraries(provenn-check PRIVATE provenn_checker)
target_compile_definitions(provenn-check PRIVATE PROVENN_VERSION="${PROJECT_VERSION}")
provenn_start_quickly(provenn-check)
set_target_properties(provenn-check PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
