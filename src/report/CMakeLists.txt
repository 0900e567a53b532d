find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)

provenn_layer(report provenn_formats provenn_systems nlohmann_json::nlohmann_json)
target_include_directories(provenn_report SYSTEM PRIVATE ${ZLIB_INCLUDE_DIRS})
target_compile_definitions(provenn_report PRIVATE PROVENN_VERSION="${PROJECT_VERSION}")
