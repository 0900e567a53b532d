#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "provenn/error.hpp"
#include "provenn/limits.hpp"
#include "provenn/options.hpp"
#include "provenn/result.hpp"
#include "provenn/system.hpp"

namespace provenn {

/// A property of a JANI model, under a neural action policy or without one.
struct PolicyQuestion {
  std::filesystem::path model{};
  /// A .jani2nnet file, or with `inputs` and `actions` a network. If empty, the file that the
  /// property names, or else no policy.
  std::filesystem::path policy{};
  /// Apply the header of the policy's .nnet file, which PlaJA does not.
  bool nnet_scaling = false;
  /// The file that has the property. If empty, the model.
  std::filesystem::path properties{};
  /// A name, or a position in that file from 0. May be empty if `policy_properties` lists one.
  std::string property{};
  std::map<std::string, std::string> constants{};

  /// The policy chooses among the applicable actions only. If empty, its file decides.
  std::optional<bool> applicability_filter{};
  /// Runs stop at the goal of the property's objective.
  bool goal_terminal = false;
  /// A run is unsafe if it stops because the chosen action is not applicable.
  bool stall_is_unsafe = false;
  /// Also bound the greatest probability of reaching an unsafe state.
  bool probability = false;

  /// Enhancements of the abstraction to switch off, with commas between, or `all`.
  std::string disable{};
  /// The longest run that the method `bmc` tries.
  std::uint64_t steps = 1000;

  /// What the network sees. Each is a variable's name, a formula such as `abs(x - 3) / 10` or
  /// `one_hot(y)`, or in JSON any entry of a .jani2nnet file's `input`.
  std::vector<std::string> inputs{};
  /// The action of each of the network's outputs.
  std::vector<std::string> actions{};
};

/// Splits the `inputs` or `actions` of a command line at the commas outside brackets and quotes.
std::vector<std::string> split_list(const std::string& list);

/// The methods are `auto`, `explicit`, `abstraction`, `cegar`, `boxes` and `bmc`. A limit that is
/// reached gives a result too. Throws `InputError` for a file or an option that cannot be used, and
/// for a modelling error in a reachable state.
Result verify_policy(const PolicyQuestion& question, const Options& options = {});

/// The same for one of several properties that are all to get an answer. A fault that concerns this
/// property alone is not thrown, but gives `unknown` with that reason. If it is a modelling error,
/// `modelling_error` gets the message too, unless it has one already.
Result verify_policy_among_others(const PolicyQuestion& question, std::string& modelling_error,
                                  const Options& options = {});

/// Names every property of the file, also one that `verify_policy` would refuse. Properties that
/// share a name are named by their positions. Throws `InputError` for a file that cannot be used,
/// and `LimitError`.
std::vector<std::string> policy_properties(const PolicyQuestion& question,
                                           const Options& options = {});

/// Whether a file is a JANI model and no system: by its name, or else by whether it holds JSON.
bool is_jani_model(const std::filesystem::path& file);

/// Random runs of the model, by the options' seed, under the question's policy if it has one. They
/// start in the start states of a safety property, and else in the initial states; no property is
/// needed. `start` fixes variables of the first state, by their names in a trace. There are fewer
/// runs if a limit is reached, and a warning says so. Throws `InputError`, also at a modelling
/// error.
Simulation simulate_policy(const PolicyQuestion& question, std::size_t last_step,
                           std::size_t runs = 1,
                           const std::map<std::string, std::string>& start = {},
                           const Options& options = {});

/// The runs with the states and actions of the given ones, such as a result's trace. Throws
/// `InputError` if the model and the policy have no such run.
Simulation simulate_policy(const PolicyQuestion& question,
                           const std::vector<std::vector<Step>>& runs, const Options& options = {});

/// What the question's `inputs` give a network at each step of a run, such as a result's trace, or
/// without a run in some random states. States in which an input has no value are left out, unless
/// all are. The network is not read. Throws `InputError` and `LimitError`.
std::vector<std::vector<double>> policy_inputs(const PolicyQuestion& question,
                                               const std::vector<Step>& run = {},
                                               const Options& options = {});

}  // namespace provenn
