provenn_layer(merging provenn_search)
