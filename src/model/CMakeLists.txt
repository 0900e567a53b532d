provenn_layer(model provenn_exact)
