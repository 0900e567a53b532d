find_package(GTest REQUIRED)

# provenn_unit_test(LAYER SOURCES ...) makes the program test_LAYER.
function(provenn_unit_test layer)
  add_executable(test_${layer} ${ARGN})
  target_link_libraries(test_${layer} PRIVATE provenn_${layer} GTest::gtest_main)
  add_test(NAME ${layer} COMMAND test_${layer})
endfunction()

provenn_unit_test(exact exact_test.cpp)
