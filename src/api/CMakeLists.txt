provenn_layer(api provenn_report provenn_systems provenn_merging provenn_policy)
target_compile_definitions(provenn_api PRIVATE PROVENN_VERSION="${PROJECT_VERSION}")

# The program and the Python package link the library statically through this target. Like any other
# client, they get no path to the headers under src/.
add_library(provenn_static INTERFACE)
target_include_directories(provenn_static INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(provenn_static INTERFACE $<LINK_ONLY:provenn_api> ${FMT_LIBRARY})
