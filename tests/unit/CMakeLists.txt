find_package(GTest REQUIRED)

# provenn_unit_test(LAYER SOURCES ...) makes the program test_LAYER.
function(provenn_unit_test layer)
  add_executable(test_${layer} ${ARGN})
  target_link_libraries(test_${layer} PRIVATE provenn_${layer} GTest::gtest_main)
  add_test(NAME ${layer} COMMAND test_${layer})
endfunction()

provenn_unit_test(exact exact_test.cpp)
provenn_unit_test(kernels kernels_test.cpp)
target_compile_options(test_kernels PRIVATE -Wno-psabi)  # The emulated widths are internal.
provenn_unit_test(search random_tester.cpp)
find_library(Z3_LIBRARY z3 REQUIRED)
target_link_libraries(test_search PRIVATE ${Z3_LIBRARY})
