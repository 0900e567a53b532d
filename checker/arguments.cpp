#include "arguments.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "provenn/error.hpp"

namespace provenn::checker {
namespace {

constexpr std::array commands{"verify", "radius", "range", "verify-system", "verify-policy"};
constexpr std::array idle_flags{"--json",    "--quiet", "-q",
                                "--verbose", "-v",      "--must-survive-rounding"};
constexpr std::array idle_options{
    "--timeout",     "--memory",       "--axes",      "--threads",       "--seed",
    "--method",      "--expect",       "--proof",     "--precision",     "--max-radius",
    "--abstraction", "--pgd-restarts", "--pgd-steps", "--pgd-step-size", "--report"};

bool is_among(const std::string& word, const auto& list) {
  return std::ranges::find(list, word) != list.end();
}

}  // namespace

std::string Arguments::take_command() {
  if (words_.empty() || !is_among(words_.front(), commands)) return "";
  std::string command = words_.front();
  words_.erase(words_.begin());
  return command;
}

std::string Arguments::implied_command() const {
  for (std::string_view word : words_) {
    if (word.ends_with(".gz")) word.remove_suffix(3);
    if (word.ends_with(".system")) return "verify-system";
    if (word.ends_with(".jani") || word.ends_with(".jani2nnet")) return "verify-policy";
  }
  return "verify";
}

std::string Arguments::value_of(const std::string& option) const {
  for (std::size_t i = 0; i < words_.size(); ++i) {
    if (words_[i].starts_with(option + '=')) return words_[i].substr(option.size() + 1);
    if (words_[i] == option && i + 1 < words_.size()) return words_[i + 1];
  }
  return "";
}

Options Arguments::options() const {
  Options options;
  for (const Option& option : option_table(options, {})) {
    const std::string value = value_of(fmt::format("--{}", option.name));
    if (!value.empty()) option.set(value);
  }
  return options;
}

std::vector<std::string> Arguments::parse(const OptionTable& table) const {
  std::vector<std::string> operands;
  for (auto word = words_.begin(); word != words_.end(); ++word) {
    if (is_among(*word, idle_flags)) continue;
    if (!word->starts_with("--")) {
      operands.push_back(*word);
      continue;
    }
    const std::size_t sign = word->find('=');
    const std::string name = word->substr(0, sign);
    const auto option = std::ranges::find(table, name.substr(2), &Option::name);
    if (option == table.end() && !is_among(name, idle_options)) {
      throw InputError(name + " is no option of this kind of question");
    }
    if (option != table.end() && std::holds_alternative<bool*>(option->field)) {
      option->set(sign == std::string::npos ? "true" : word->substr(sign + 1));
      continue;
    }
    if (sign == std::string::npos && ++word == words_.end())
      throw InputError(name + " needs a value");
    if (option != table.end()) option->set(word->substr(sign + 1));  // npos + 1 is 0.
  }
  return operands;
}

void check_hashes(const Proof& proof, const std::vector<std::filesystem::path>& files) {
  const std::vector<std::string>& hashes = proof.header().hashes;
  if (hashes.size() != files.size()) {
    throw Rejection(fmt::format("the proof is about {} files, and the question has {}",
                                hashes.size(), files.size()));
  }
  for (std::size_t i = 0; i < files.size(); ++i) {
    const std::string hash = file_hash(files[i]);
    if (hashes[i] != "-" && hash != "-" && hashes[i] != hash) {
      throw Rejection(files[i].string() + " is not the file that the proof was written for");
    }
  }
}

}  // namespace provenn::checker
