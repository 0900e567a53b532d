find_package(fmt REQUIRED)
find_package(TBB REQUIRED)

# provenn_find_library(VARIABLE NAME) finds a system library. Programs link its archive where there
# is one, because loading shared libraries takes longer than most questions. The shared libprovenn
# cannot: archives are not position-independent.
function(provenn_find_library variable name)
  find_library(PROVENN_${name}_SHARED ${name} REQUIRED)
  find_library(PROVENN_${name}_ARCHIVE lib${name}.a)
  set(library ${PROVENN_${name}_SHARED})
  if(PROVENN_${name}_ARCHIVE)
    set(is_program "$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>")
    set(library "$<IF:${is_program},${PROVENN_${name}_ARCHIVE},${library}>")
  endif()
  set(${variable} ${library} PARENT_SCOPE)
endfunction()

provenn_find_library(GMP_LIBRARY gmp)
provenn_find_library(GMPXX_LIBRARY gmpxx)
provenn_find_library(MD_LIBRARY md)
provenn_find_library(MPFR_LIBRARY mpfr)
provenn_find_library(Z_LIBRARY z)
