provenn_layer(api provenn_report provenn_temporal provenn_merging)
target_compile_definitions(provenn_api PRIVATE PROVENN_VERSION="${PROJECT_VERSION}")
