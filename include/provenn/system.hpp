#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "provenn/error.hpp"
#include "provenn/limits.hpp"
#include "provenn/options.hpp"
#include "provenn/result.hpp"

namespace provenn {

/// A `.system` file, and what is to replace parts of it. Each question reads it anew.
struct SystemFile {
  std::filesystem::path file{};
  /// Expressions, by the name of the `const`.
  std::map<std::string, std::string> constants{};
  /// Files, relative to the working folder, by the name of the `network`.
  std::map<std::string, std::string> networks{};
  /// If there is one, it is read in place of the file, which need not exist.
  std::optional<std::string> text{};
  /// For its .nnet files. `automatic` goes by the arguments that each gets at the first steps.
  NnetScaling nnet_scaling = NnetScaling::automatic;
};

/// Sets the system's `text` from its file, so that a pipe can serve several questions. Throws
/// `InputError` and `LimitError`.
void keep_text(SystemFile& system, const Options& options = {});

/// The names of its properties, in the file's order. Throws `InputError` if the file cannot be read
/// within the options' limits.
std::vector<std::string> list_properties(const SystemFile& system, const Options& options = {});

/// Decides whether every run has the property. The name may be empty if there is only one. A limit
/// that is reached gives a result too. Throws `InputError` for a file or an option that cannot be
/// used, and for a modelling error that a run reaches.
Result verify_system(const SystemFile& system, const std::string& property,
                     const Options& options = {});

/// Saves a bounded property of a piecewise-linear system as a mixed-integer program, which is
/// feasible if a run breaks it. The format is MPS if the name ends in `.mps`, and else LP. Returns
/// false, and writes nothing, if a limit is reached first. It replaces no file of another kind.
bool write_milp(const SystemFile& system, const std::string& property,
                const std::filesystem::path& file, const Options& options = {});

struct Simulation {
  std::vector<std::vector<Step>> runs{};
  std::vector<std::string> warnings{};
  /// For a JANI model, how each run ended: `unsafe`, `target`, `goal`, `stall`, `deadlock` or `step
  /// limit`.
  std::vector<std::string> endings{};
};

/// Random runs from step 0 to `last_step`, by the options' seed. A run is shorter if it comes to a
/// dead end, and there are fewer if a limit is reached; a warning says so.
Simulation simulate(const SystemFile& system, std::size_t last_step, std::size_t runs = 1,
                    const Options& options = {});

/// The runs with the start states and the choices of the given ones, such as a result's trace.
/// Throws `InputError` if the system has no such run.
Simulation simulate(const SystemFile& system, const std::vector<std::vector<Step>>& runs,
                    const Options& options = {});

/// Reads the CSV or the JSON of simulations, or the traces of results in JSON. Throws `InputError`
/// and `LimitError`.
std::vector<std::vector<Step>> read_runs(const std::filesystem::path& file,
                                         const Options& options = {});

/// A table for each run, with a blank line between.
std::string to_text(const Simulation& simulation);
/// One table, whose first column numbers the runs if there are several.
std::string to_csv(const Simulation& simulation);
/// An object for each run, on a line of its own.
std::string to_json(const Simulation& simulation);

}  // namespace provenn
