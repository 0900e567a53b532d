find_package(nlohmann_json REQUIRED)

provenn_layer(report provenn_formats nlohmann_json::nlohmann_json)
