provenn_layer(api provenn_report provenn_systems provenn_merging provenn_policy)
target_compile_definitions(provenn_api PRIVATE PROVENN_VERSION="${PROJECT_VERSION}")
