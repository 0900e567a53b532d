provenn_layer(base SOURCES context.cpp USES fmt::fmt)
