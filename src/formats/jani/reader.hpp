#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/context.hpp"
#include "model/jani/query.hpp"
#include "provenn/option_table.hpp"

namespace provenn::jani {

struct Sources {
  std::filesystem::path model{};
  std::filesystem::path policy{};      ///< If empty, the one that the property names, or none.
  std::filesystem::path properties{};  ///< If empty, the model.
  Assignments constants{};
  bool nnet_scaling = false;
  /// With these, `policy` is the network itself. They are as in `PolicyQuestion`.
  std::vector<std::string> inputs{};
  std::vector<std::string> actions{};
};

/// Names every property of the file, whether or not it can be answered. Properties that share a
/// name are named by their positions.
std::vector<std::string> list_properties(const Sources& sources, Context& context);

/// `property` is a name, or a position in its file from 0. It may be empty if the file has only
/// one. `paths` gets every file that the question was read from, in the order of reading, and an
/// empty path for `inputs` and `actions`. Throws `UnanswerableProperty` for a fault in the property
/// or in a file that it names.
Question read_question(const Sources& sources, const std::string& property, Context& context,
                       std::vector<std::filesystem::path>* paths = nullptr);

/// The same for a simulation, which needs no property. Without a name it takes the only property of
/// a file of properties, or a model's only one if that is PlaJA's. Otherwise the question is
/// nameless: runs start in the initial states, and no state is unsafe.
Question read_simulated(const Sources& sources, const std::string& property, Context& context);

/// The model, and a number for each of the sources' `inputs`, without reading any network.
std::pair<Model, Encoding> read_features(const Sources& sources, Context& context);

}  // namespace provenn::jani
