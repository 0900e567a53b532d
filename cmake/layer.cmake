# provenn_layer(NAME LIBRARY...) makes the library provenn_NAME of all the sources in this folder.
# Under src/, they may include the headers of their own layer and of those that were made before.
function(provenn_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/(main|avx2|avx512)\\.cpp$")
  add_library(provenn_${name} STATIC ${sources})
  target_include_directories(provenn_${name} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src>
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(provenn_${name} PUBLIC ${ARGN})

  if(CMAKE_CURRENT_SOURCE_DIR STREQUAL ${PROJECT_SOURCE_DIR}/src/${name})
    set_property(GLOBAL APPEND PROPERTY provenn_layers ${name})
    get_property(allowed GLOBAL PROPERTY provenn_layers)
    provenn_check_includes(provenn_${name} ${CMAKE_CURRENT_SOURCE_DIR} ${allowed})
  endif()
endfunction()

# provenn_check_includes(TARGET FOLDER LAYER...) fails the target's build if a file in the folder
# includes a header from any other folder than these layers and include/provenn.
function(provenn_check_includes target folder)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${folder}/*.cpp ${folder}/*.hpp)
  list(JOIN ARGN "|" layers)
  set(script ${PROJECT_SOURCE_DIR}/cmake/check_includes.cmake)
  add_custom_command(OUTPUT includes_checked
    COMMAND ${CMAKE_COMMAND} -Dfolder=${folder} -Dlayers=${layers} -P ${script}
    COMMAND ${CMAKE_COMMAND} -E touch includes_checked
    DEPENDS ${files} ${script} COMMENT "Checking the includes of ${target}" VERBATIM)
  target_sources(${target} PRIVATE includes_checked)
endfunction()
