find_package(ZLIB REQUIRED)
include(${PROJECT_SOURCE_DIR}/cmake/onnx.cmake)

provenn_layer(formats
  SOURCES
    file.cpp
  USES provenn_model ${Z_LIBRARY})
target_include_directories(provenn_formats SYSTEM PRIVATE ${ZLIB_INCLUDE_DIRS})
target_compile_definitions(provenn_formats PRIVATE ZLIB_CONST)

target_sources(provenn_formats PRIVATE
  network.cpp nnet.cpp number_rows.cpp
  onnx/builder.cpp onnx/call.cpp onnx/folding.cpp onnx/interpreter.cpp onnx/layout.cpp
  onnx/lowering.cpp onnx/model.cpp onnx/operators.cpp onnx/operators/activation.cpp
  onnx/operators/arithmetic.cpp onnx/operators/classical.cpp onnx/operators/constant.cpp
  onnx/operators/control_flow.cpp onnx/operators/convolution.cpp onnx/operators/indexing.cpp
  onnx/operators/matrix.cpp onnx/operators/normalization.cpp onnx/operators/pooling.cpp
  onnx/operators/recurrent.cpp onnx/operators/reduction.cpp onnx/operators/shape.cpp
  onnx/operators/window.cpp onnx/ports.cpp onnx/schedule.cpp onnx/storage.cpp onnx/tensor.cpp)
provenn_add_onnx_schema(provenn_formats)

target_sources(provenn_formats PRIVATE
  csv.cpp instance_table.cpp results_table.cpp network_cache.cpp
  s_expression.cpp vnnlib.cpp vnnlib1.cpp vnnlib2.cpp vnnlib_assertion.cpp)
