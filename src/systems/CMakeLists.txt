find_package(Eigen3 REQUIRED NO_MODULE)
provenn_layer(systems provenn_search)
target_link_libraries(provenn_systems PRIVATE $<BUILD_INTERFACE:Eigen3::Eigen>)
set_source_files_properties(domains/qr.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON COMPILE_DEFINITIONS EIGEN_MPL2_ONLY)
