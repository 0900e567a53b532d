include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# The library that users link. It is shared so that they need none of its dependencies' headers or
# CMake packages, and it hides the layers below the public interface.
add_library(provenn_library SHARED
  $<TARGET_OBJECTS:provenn_api> $<TARGET_OBJECTS:provenn_report> $<TARGET_OBJECTS:provenn_base>)
add_library(provenn::provenn ALIAS provenn_library)
target_link_libraries(provenn_library PRIVATE provenn_api)
target_link_options(provenn_library PRIVATE LINKER:--exclude-libs,ALL)
target_compile_features(provenn_library PUBLIC cxx_std_20)
target_include_directories(provenn_library PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(provenn_library PROPERTIES
  OUTPUT_NAME provenn
  EXPORT_NAME provenn
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/provenn)
write_basic_package_version_file(provenn-config-version.cmake COMPATIBILITY SameMajorVersion)

install(TARGETS provenn provenn-check)
install(TARGETS provenn_library EXPORT provenn)
if(TARGET provenn_cuda)
  install(TARGETS provenn_cuda LIBRARY DESTINATION lib)
endif()
install(DIRECTORY include/provenn TYPE INCLUDE)
install(EXPORT provenn NAMESPACE provenn:: FILE provenn-config.cmake DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/provenn-config-version.cmake DESTINATION ${package_folder})
install(FILES LICENSE TYPE DOC)
