find_package(Threads REQUIRED)

provenn_layer(search provenn_attack Threads::Threads)
