provenn_layer(exact
  SOURCES elementary.cpp interval.cpp rational.cpp
  USES provenn_base ${MPFR_LIBRARY} ${GMPXX_LIBRARY} ${GMP_LIBRARY})
