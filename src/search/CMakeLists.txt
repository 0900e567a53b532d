provenn_layer(search provenn_attack)
