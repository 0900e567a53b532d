# provenn_layer(NAME LIBRARY...) makes the library provenn_NAME of all the sources under src/NAME.
function(provenn_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/(main|avx2|avx512)\\.cpp$")
  add_library(provenn_${name} STATIC ${sources})
  target_include_directories(provenn_${name} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src>
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(provenn_${name} PUBLIC ${ARGN})
endfunction()
