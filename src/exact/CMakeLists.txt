provenn_layer(exact provenn_base ${MPFR_LIBRARY} ${GMPXX_LIBRARY} ${GMP_LIBRARY})
