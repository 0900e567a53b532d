find_package(nlohmann_json REQUIRED)

provenn_layer(report
  SOURCES inspection.cpp json.cpp text.cpp
  USES provenn_formats nlohmann_json::nlohmann_json)
