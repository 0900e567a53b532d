#include "cli/network_list.hpp"

namespace provenn {

Network open_network(const std::filesystem::path& file, const Settings& settings) {
  return Network(file, settings.nnet.scaling());
}

Networks open_networks(const std::map<std::string, std::string>& files, const Settings& settings) {
  Networks by_file;
  Networks by_name;
  for (const auto& [name, file] : files) {
    by_name.emplace(name, by_file.emplace(file, open_network(file, settings)).first->second);
  }
  return by_name;
}

}  // namespace provenn
