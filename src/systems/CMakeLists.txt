find_package(Eigen3 REQUIRED NO_MODULE)
provenn_layer(systems provenn_search)
target_link_libraries(provenn_systems PRIVATE $<BUILD_INTERFACE:Eigen3::Eigen>)
# Sums of affine forms are plain loops, which GCC leaves scalar at -O2.
target_compile_options(provenn_systems PRIVATE -ftree-vectorize)
set_source_files_properties(domains/decompositions.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON COMPILE_DEFINITIONS EIGEN_MPL2_ONLY)
