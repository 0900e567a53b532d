find_package(GTest REQUIRED)

# provenn_unit_test(LAYER SOURCES ...) makes the program test_LAYER.
function(provenn_unit_test layer)
  add_executable(test_${layer} ${ARGN})
  target_link_libraries(test_${layer} PRIVATE provenn_${layer} GTest::gtest_main)
  target_compile_definitions(test_${layer} PRIVATE PROVENN_SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")
  add_test(NAME ${layer} COMMAND test_${layer})
endfunction()

provenn_unit_test(api api_test.cpp system_test.cpp)
provenn_unit_test(bounds bounds_test.cpp)
provenn_unit_test(checker fuzz_findings_test.cpp ../fuzz/targets.cpp)
provenn_unit_test(cli watchdog_test.cpp)
provenn_unit_test(exact exact_test.cpp)
provenn_unit_test(formats table_test.cpp vnnlib_test.cpp)
provenn_unit_test(kernels kernels_test.cpp)
target_compile_options(test_kernels PRIVATE -Wno-psabi)  # The emulated widths are internal.
provenn_unit_test(merging brackets_test.cpp checker_test.cpp merging_test.cpp random_tester.cpp)
provenn_unit_test(policy policy_test.cpp)
provenn_unit_test(search decide_test.cpp searches_test.cpp)
provenn_unit_test(temporal polytope_test.cpp)
find_library(Z3_LIBRARY z3 REQUIRED)
target_link_libraries(test_merging PRIVATE provenn_checker ${Z3_LIBRARY})
