#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "formats/proof_file.hpp"
#include "provenn/option_table.hpp"

namespace provenn::checker {

/// The files and options that stated a question.
class Arguments {
 public:
  explicit Arguments(std::span<char*> words) : words_(words.begin(), words.end()) {}

  /// Removes a first word that names a command, and returns it; empty if there is none.
  std::string take_command();
  /// The command that the names of the files suggest: `verify`, unless one is a model or a system.
  std::string implied_command() const;
  /// The value of `--expect`; empty if there is none.
  std::string expected() const { return value_of("--expect"); }
  /// The limits, and the sizes of symbolic axes.
  Options options() const;
  /// Sets the table's fields, and returns the operands. Options that only steer a search are passed
  /// over, so a whole command line can be pasted. Throws `InputError` at any other.
  std::vector<std::string> parse(const OptionTable& table) const;

 private:
  std::string value_of(const std::string& option) const;

  std::vector<std::string> words_;
};

/// Throws `Rejection` unless the proof was written for exactly these files.
void check_hashes(const Proof& proof, const std::vector<std::filesystem::path>& files);

}  // namespace provenn::checker
