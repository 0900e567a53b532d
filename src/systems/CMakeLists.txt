provenn_layer(systems provenn_search)
