find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)

provenn_layer(report provenn_formats provenn_systems nlohmann_json::nlohmann_json)
target_include_directories(provenn_report SYSTEM PRIVATE ${ZLIB_INCLUDE_DIRS})
target_compile_definitions(provenn_report PRIVATE PROVENN_VERSION="${PROJECT_VERSION}")

# Every page carries its style sheet and its script within it.
foreach(name style.css sorting.js)
  file(READ html/${name} text)
  file(CONFIGURE OUTPUT generated/${name}.inc CONTENT "R\"file(@text@)file\"\n" @ONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS html/${name})
endforeach()
target_include_directories(provenn_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
