# The script behind provenn_check_includes. `layers` has the allowed folders, with | between.
file(GLOB_RECURSE files ${folder}/*.cpp ${folder}/*.hpp)
foreach(file ${files})
  file(STRINGS ${file} lines REGEX "^#include \".*/")
  list(FILTER lines EXCLUDE REGEX "^#include \"(provenn|${layers})/[^.]")
  foreach(line ${lines})
    message(SEND_ERROR "${file} may use only public headers and earlier layers: ${line}")
  endforeach()
endforeach()
