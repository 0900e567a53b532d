# A build for development uses the virtual environment that scripts/test makes.
if(NOT DEFINED Python_EXECUTABLE AND EXISTS ${PROJECT_SOURCE_DIR}/.venv/bin/python)
  set(Python_EXECUTABLE ${PROJECT_SOURCE_DIR}/.venv/bin/python)
endif()
find_package(Python 3.10 COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
  provenn_report_missing(python3-dev)
endif()
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

set(package ${PROJECT_BINARY_DIR}/python/provenn)

nanobind_add_module(_native NB_SUPPRESS_WARNINGS NOMINSIZE
  native/job.cpp native/measures.cpp native/models.cpp native/module.cpp)
target_link_libraries(_native PRIVATE provenn_static)
provenn_check_includes(_native ${CMAKE_CURRENT_SOURCE_DIR}/native)
# It exports its entry point alone, so nothing in it can clash with ONNX or PyTorch.
target_link_options(_native PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map)
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
set_target_properties(nanobind-static PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF)
target_compile_options(nanobind-static PRIVATE -w)

if(SKBUILD)
  # The package has copies of its own, which it finds however it was installed.
  install(TARGETS _native provenn provenn-check DESTINATION provenn COMPONENT python)
  install(TARGETS provenn provenn-check DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
  if(TARGET provenn_cuda)
    install(TARGETS provenn_cuda DESTINATION provenn COMPONENT python)
    install(TARGETS provenn_cuda DESTINATION ${SKBUILD_DATA_DIR}/lib COMPONENT python)
  endif()
else()
  # With links to the sources, PYTHONPATH=build/python gives the whole package.
  file(GLOB sources CONFIGURE_DEPENDS provenn/*.py provenn/*.pyi provenn/py.typed)
  file(GLOB subpackages CONFIGURE_DEPENDS provenn/*/__init__.py)
  list(TRANSFORM subpackages REPLACE "/__init__.py$" "")
  file(MAKE_DIRECTORY ${package})
  if(TARGET provenn_cuda)
    list(APPEND sources ${PROJECT_BINARY_DIR}/libprovenn-cuda-${PROJECT_VERSION}.so)
  endif()
  foreach(source ${sources} ${subpackages} ${PROJECT_BINARY_DIR}/provenn ${PROJECT_BINARY_DIR}/provenn-check)
    cmake_path(GET source FILENAME name)
    file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
  endforeach()
endif()
add_custom_target(python_package DEPENDS _native provenn provenn-check
  $<TARGET_NAME_IF_EXISTS:provenn_cuda>)
