#pragma once

#include <map>
#include <string>

#include "cli/commands.hpp"

namespace provenn {

struct ClusterQuestion {
  std::map<std::string, std::string> networks{};  ///< Files, by their declared names.
  std::string specification{};
  int dispatcher = 0;   ///< A socket; 0 if there is no cluster.
  double patience = 1;  ///< The seconds after which the whole query is cut.
};

/// Split and conquer (Wu et al. 2020): a part that is not decided in its time is cut into pieces,
/// which get more. `holds` needs every piece, and a counterexample is replayed here.
Result verify_on_cluster(const ClusterQuestion& question, const Settings& settings);

}  // namespace provenn
