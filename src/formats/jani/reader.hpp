#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/context.hpp"
#include "base/option_table.hpp"
#include "model/jani/model.hpp"

namespace provenn::jani {

struct Sources {
  std::filesystem::path model{};
  std::filesystem::path policy{};      ///< If empty, the one that the property names, or none.
  std::filesystem::path properties{};  ///< If empty, the model.
  Assignments constants{};
  bool nnet_scaling = false;
};

/// The names of the properties that are meant when none is named: those of PlaJA's kind that have a
/// policy, and else the probabilities of reachability. Warns of those that are left out.
std::vector<std::string> list_properties(const Sources& sources, Context& context);

/// `property` is a name, or a position in its file from 0. It may be empty if only one is meant.
/// `paths` gets every file that the question was read from, in the order of reading.
Question read_question(const Sources& sources, const std::string& property, Context& context,
                       std::vector<std::filesystem::path>* paths = nullptr);

}  // namespace provenn::jani
