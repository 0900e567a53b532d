provenn_layer(model
  SOURCES coefficients.cpp evaluate.cpp formula.cpp function.cpp graph.cpp replay.cpp
  USES provenn_exact)
