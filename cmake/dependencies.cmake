find_package(fmt REQUIRED)
# The shared fmt would load the shared C++ library too. Sanitizers need that one anyway.
set(FMT_LIBRARY $<IF:$<BOOL:${PROVENN_SANITIZE}>,fmt::fmt,fmt::fmt-header-only>)

# provenn_start_quickly(PROGRAM) links in the C++ library. Loading it takes as long as an easy question.
include(CheckLinkerFlag)
check_linker_flag(CXX -static-libstdc++ PROVENN_HAS_CXX_ARCHIVE)
function(provenn_start_quickly program)
  if(PROVENN_HAS_CXX_ARCHIVE AND CMAKE_BUILD_TYPE STREQUAL Release AND NOT PROVENN_SANITIZE)
    target_link_options(${program} PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections)
  endif()
endfunction()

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
