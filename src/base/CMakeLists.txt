find_package(Threads REQUIRED)

provenn_layer(base ${FMT_LIBRARY} Threads::Threads)
