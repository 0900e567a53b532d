provenn_layer(api provenn_report provenn_search)
target_compile_definitions(provenn_api PRIVATE PROVENN_VERSION="${PROJECT_VERSION}")
