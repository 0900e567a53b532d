#include "arguments.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "provenn/error.hpp"

namespace provenn::checker {
namespace {

constexpr std::array commands{"verify", "radius", "range", "verify-system", "verify-policy"};

/// The options that steer a search or present its answer, and so leave the question as it is.
struct IdleOptions {
  IdleOptions() {
    std::erase_if(table, [](const Option& each) { return each.name == "arithmetic"; });
  }

  Options search;
  AnswerOptions answer;
  double number = 0;
  OptionTable table =
      network_option_table(search) + answer.printing_options() +
      OptionTable{proof_option(search),   precision_option(number), max_radius_option(number),
                  answer.expect_option(), answer.report_option(),   answer.survival_option()};
};

}  // namespace

std::string Arguments::take_command() {
  if (words_.empty() || std::ranges::find(commands, words_.front()) == commands.end()) return "";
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
  const IdleOptions idle;
  const OptionTable known = table + idle.table;
  std::vector<std::string> operands;
  for (auto word = words_.begin(); word != words_.end(); ++word) {
    if (*word == "-q" || *word == "-v") continue;
    if (!word->starts_with("--")) {
      operands.push_back(*word);
      continue;
    }
    const std::size_t sign = word->find('=');
    const std::string name = word->substr(0, sign);
    const auto option = std::ranges::find(known, name.substr(2), &Option::name);
    if (option == known.end()) throw InputError(name + " is no option of this kind of question");
    std::string value = "true";
    if (sign != std::string::npos) {
      value = word->substr(sign + 1);
    } else if (!std::holds_alternative<bool*>(option->field)) {
      if (++word == words_.end()) throw InputError(name + " needs a value");
      value = *word;
    }
    const bool is_idle = option - known.begin() >= std::ssize(table);
    if (!is_idle) option->set(value);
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
