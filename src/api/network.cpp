#include <utility>

#include "api/answer.hpp"
#include "formats/fail.hpp"
#include "formats/instance_table.hpp"

namespace provenn {

Network::Network(std::filesystem::path file, NnetScaling scaling)
    : cache_(std::make_shared<NetworkCache>(std::move(file), scaling)) {}

Network Network::from_bytes(std::string bytes, std::string_view name, NnetScaling scaling) {
  Network network(name);
  network.cache_ = std::make_shared<NetworkCache>(name, scaling, std::move(bytes));
  return network;
}

void Network::load(const Options& options) const {
  within_limits(options, [&](Context& context) {
    Internals::cache(*this).read({.may_be_open = true}, context);
  });
}

NetworkCache& Internals::cache(const Network& network) {
  if (!network.cache_) fail("a Network was used after it was moved from");
  return *network.cache_;
}

std::map<std::string, std::string> network_files(std::string_view list) {
  return split_network_list(list);
}

std::map<std::string, Network> open_networks(const std::map<std::string, std::string>& files,
                                             NnetScaling scaling) {
  std::map<std::string, Network> by_file;
  std::map<std::string, Network> by_name;
  for (const auto& [name, file] : files) {
    by_name.emplace(name, by_file.try_emplace(file, file, scaling).first->second);
  }
  return by_name;
}

}  // namespace provenn
