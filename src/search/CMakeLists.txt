provenn_layer(search provenn_attack TBB::tbb)
