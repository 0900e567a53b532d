find_package(CLI11 REQUIRED)
find_package(Threads REQUIRED)

provenn_layer(cli
  SOURCES
    batch_command.cpp
    batch_job.cpp
    batch_journal.cpp
    capabilities.cpp
    inspect_command.cpp
    interrupt.cpp
    network_list.cpp
    terminal.cpp
    verify_command.cpp
    watchdog.cpp
  USES provenn_api Threads::Threads)

add_executable(provenn main.cpp)
target_link_libraries(provenn PRIVATE provenn_cli CLI11::CLI11)
set_target_properties(provenn PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
