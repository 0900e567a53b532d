provenn_layer(model provenn_exact)
# Wide vectors are passed only between functions that are inlined into each other.
target_compile_options(provenn_model PRIVATE -Wno-psabi)
