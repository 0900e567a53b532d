# Names all the system packages that are missing at once, before any find_package fails on the first.

function(provenn_report_missing)
  list(JOIN ARGN " " packages)
  # CMake leaves an indented line unwrapped, so the command can be copied.
  message(FATAL_ERROR "ProveNN needs system packages that are missing. On Debian or Ubuntu, run:\n"
    "  sudo apt-get install ${packages}\n"
    "Elsewhere, install the development packages of the same libraries.")
endfunction()

# provenn_need(PACKAGE file|program NAME...) notes the package as missing unless a name is found.
function(provenn_need package kind)
  cmake_language(CALL find_${kind} found NAMES ${ARGN} NO_CACHE)
  if(NOT found)
    set(missing ${missing} ${package} PARENT_SCOPE)
  endif()
endfunction()

set(missing)
provenn_need(coinor-libcbc-dev file coin/Cbc_C_Interface.h)
provenn_need(libcli11-dev file CLI/CLI.hpp)
provenn_need(libeigen3-dev file eigen3/Eigen/QR)
provenn_need(libfmt-dev file fmt/core.h)
provenn_need(libgmp-dev file gmpxx.h)
provenn_need(libmd-dev file sha2.h)
provenn_need(libmpfr-dev file mpfr.h)
provenn_need(libonnx-dev file onnx/onnx.proto onnx/onnx-ml.proto)
provenn_need(libprotobuf-dev file google/protobuf/message_lite.h)
provenn_need(nlohmann-json3-dev file nlohmann/json.hpp)
provenn_need(protobuf-compiler program protoc)
provenn_need(zlib1g-dev file zlib.h)
if(missing)
  provenn_report_missing(${missing})
endif()
