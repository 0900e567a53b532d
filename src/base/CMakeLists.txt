provenn_layer(base ${FMT_LIBRARY})
