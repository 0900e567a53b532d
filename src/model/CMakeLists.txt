provenn_layer(model
  SOURCES coefficients.cpp evaluate.cpp formula.cpp function.cpp graph.cpp
  USES provenn_exact)
