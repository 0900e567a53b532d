# Generates the code that parses ONNX from the system's copy of its schema. Linking the packaged
# libonnx_proto instead would load two more shared libraries at every start.
find_package(Protobuf REQUIRED)
find_file(ONNX_SCHEMA NAMES onnx/onnx.proto onnx/onnx-ml.proto REQUIRED)

# From version 22 on the runtime needs dozens of Abseil libraries, which only the shared one names.
if(Protobuf_VERSION VERSION_LESS 3.22)
  provenn_find_library(protobuf_runtime protobuf-lite)
else()
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(PROTOBUF_LITE REQUIRED protobuf-lite)
  set(protobuf_runtime ${PROTOBUF_LITE_LINK_LIBRARIES})
endif()

# provenn_add_onnx_schema(TARGET) lets the target include "onnx_schema.pb.h".
function(provenn_add_onnx_schema target)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/generated)
  # In a namespace of its own, it cannot clash with ONNX in a program that links both.
  file(READ ${ONNX_SCHEMA} schema)
  string(REGEX REPLACE "\npackage [a-z_0-9]+;" "\npackage provenn.onnx.schema;" schema "${schema}")
  # Schemas before ONNX 1.16 lack the notes that exporters leave on a node.
  if(NOT schema MATCHES "metadata_props = 9;")
    string(REPLACE "\nmessage NodeProto {"
      "\nmessage NodeProto {\n  repeated StringStringEntryProto metadata_props = 9;" schema "${schema}")
  endif()
  # They also lack the overloads of functions, and before 1.14 their attributes' defaults.
  if(NOT schema MATCHES "overload = 8;")
    string(REPLACE "\nmessage NodeProto {"
      "\nmessage NodeProto {\n  optional string overload = 8;" schema "${schema}")
    string(REPLACE "\nmessage FunctionProto {"
      "\nmessage FunctionProto {\n  optional string overload = 13;" schema "${schema}")
  endif()
  if(NOT schema MATCHES "attribute_proto = 11;")
    string(REPLACE "\nmessage FunctionProto {"
      "\nmessage FunctionProto {\n  repeated AttributeProto attribute_proto = 11;" schema "${schema}")
  endif()
  file(CONFIGURE OUTPUT ${folder}/onnx_schema.proto CONTENT "@schema@" @ONLY)
  add_custom_command(
    OUTPUT ${folder}/onnx_schema.pb.cc ${folder}/onnx_schema.pb.h
    COMMAND protobuf::protoc --cpp_out=lite:. onnx_schema.proto
    DEPENDS ${folder}/onnx_schema.proto
    WORKING_DIRECTORY ${folder})
  set_source_files_properties(${folder}/onnx_schema.pb.cc PROPERTIES COMPILE_OPTIONS -w)
  target_sources(${target} PRIVATE ${folder}/onnx_schema.pb.cc ${folder}/onnx_schema.pb.h)
  target_include_directories(${target} SYSTEM PRIVATE ${folder} ${Protobuf_INCLUDE_DIRS})
  target_link_libraries(${target} PRIVATE ${protobuf_runtime})
endfunction()
