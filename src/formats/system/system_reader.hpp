#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "base/context.hpp"
#include "model/system/system.hpp"

namespace provenn::systems {

/// What the user puts in place of the file's own, by name.
struct Replacements {
  std::map<std::string, std::string> constants{};  ///< Expressions.
  std::map<std::string, std::string> networks{};   ///< Files, relative to the working folder.
  NnetScaling nnet_scaling = NnetScaling::automatic;
};

/// Reads the `.system` language. `file` names the text in messages, and the files that the text
/// names are relative to it. Throws `InputError`.
System read_system(std::string text, const std::filesystem::path& file,
                   const Replacements& replacements, Context& context);

/// The names of the properties. It reads no other file, and checks little.
std::vector<std::string> list_properties(std::string text, const std::filesystem::path& file,
                                         Context& context);

/// Returns the property that is asked about, and sets its monitor going. An empty name stands for
/// the only one. Throws `InputError` if there is no such property.
const Property& select_property(System& system, const std::string& name,
                                const std::filesystem::path& file);

}  // namespace provenn::systems
