find_package(ZLIB REQUIRED)

provenn_layer(formats
  SOURCES
    file.cpp
  USES provenn_model ZLIB::ZLIB)
target_compile_definitions(provenn_formats PRIVATE ZLIB_CONST)
