provenn_layer(base SOURCES context.cpp option_table.cpp USES fmt::fmt)
