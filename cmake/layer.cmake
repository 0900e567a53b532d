# provenn_layer(NAME SOURCES ... USES ...) makes the folder src/NAME the library provenn_NAME.
function(provenn_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "SOURCES;USES")
  add_library(provenn_${name} STATIC ${layer_SOURCES})
  target_include_directories(provenn_${name} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src>
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(provenn_${name} PUBLIC ${layer_USES})
endfunction()
