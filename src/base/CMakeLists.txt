provenn_layer(base fmt::fmt)
