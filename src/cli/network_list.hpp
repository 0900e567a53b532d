#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "cli/commands.hpp"

namespace provenn {

using Networks = std::map<std::string, Network>;

Network open_network(const std::filesystem::path& file, const Settings& settings);

/// The networks of a list in the competition's form. A file that is listed twice is one network,
/// as `equal-to` asks.
Networks open_networks(const std::map<std::string, std::string>& files, const Settings& settings);

}  // namespace provenn
