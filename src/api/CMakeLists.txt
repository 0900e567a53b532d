provenn_layer(api provenn_report provenn_search provenn_temporal)
target_compile_definitions(provenn_api PRIVATE PROVENN_VERSION="${PROJECT_VERSION}")
