find_package(GTest REQUIRED)

# provenn_unit_test(LAYER SOURCES ...) makes the program test_LAYER.
function(provenn_unit_test layer)
  add_executable(test_${layer} ${ARGN})
  target_link_libraries(test_${layer} PRIVATE provenn_${layer} GTest::gtest_main)
  target_compile_definitions(test_${layer} PRIVATE PROVENN_SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")
  add_test(NAME ${layer} COMMAND test_${layer})
endfunction()

provenn_unit_test(api api_test.cpp library_test.cpp starts_test.cpp system_test.cpp)
provenn_unit_test(attack attack_test.cpp tensor_test.cpp)
provenn_unit_test(base available_memory_test.cpp)
provenn_unit_test(bounds bounds_test.cpp patch_ascent_test.cpp region_shape_test.cpp)
provenn_unit_test(checker fuzz_findings_test.cpp ../fuzz/targets.cpp)
provenn_unit_test(cli watchdog_test.cpp)
provenn_unit_test(device device_search_test.cpp device_test.cpp)
target_link_libraries(test_device PRIVATE provenn_search)
set_target_properties(test_device PROPERTIES BUILD_RPATH ${PROJECT_BINARY_DIR})  # For the CUDA library.
provenn_unit_test(exact exact_test.cpp)
provenn_unit_test(formats table_test.cpp vnnlib_test.cpp)
provenn_unit_test(kernels kernels_test.cpp)
target_compile_options(test_kernels PRIVATE -Wno-psabi)  # The emulated widths are internal.
provenn_unit_test(merging brackets_test.cpp checker_test.cpp merging_test.cpp random_tester.cpp
  staircases_test.cpp)
provenn_unit_test(model evaluate_test.cpp special_functions_test.cpp)
provenn_unit_test(policy composition_test.cpp policy_test.cpp)
provenn_unit_test(search attention_test.cpp decide_test.cpp integer_inputs_test.cpp
  pairs_test.cpp portfolio_test.cpp searches_test.cpp)
provenn_unit_test(solvers solvers_test.cpp)
provenn_unit_test(systems bisection_test.cpp enclosures_test.cpp flow_test.cpp
  polytope_test.cpp random_loops_test.cpp system_methods_test.cpp)
target_link_libraries(test_systems PRIVATE provenn_formats)
find_library(Z3_LIBRARY z3 REQUIRED)
target_link_libraries(test_merging PRIVATE provenn_checker ${Z3_LIBRARY})
