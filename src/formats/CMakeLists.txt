find_package(ZLIB REQUIRED)
include(${PROJECT_SOURCE_DIR}/cmake/onnx.cmake)

provenn_layer(formats provenn_tensor ${MD_LIBRARY} ${Z_LIBRARY})
target_include_directories(provenn_formats SYSTEM PRIVATE ${ZLIB_INCLUDE_DIRS})
target_compile_definitions(provenn_formats PRIVATE ZLIB_CONST)
provenn_add_onnx_schema(provenn_formats)
