#include "targets.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <stdexcept>

#include "formats/file.hpp"
#include "formats/instance_table.hpp"
#include "formats/jani/reader.hpp"
#include "formats/points.hpp"
#include "formats/results_table.hpp"
#include "formats/stored_runs.hpp"
#include "formats/system/system_reader.hpp"
#include "formats/vnnlib.hpp"
#include "model/evaluate.hpp"
#include "networks.hpp"
#include "policy/policies.hpp"
#include "provenn/error.hpp"
#include "system/systems.hpp"

namespace provenn::fuzz {
namespace {

namespace fs = std::filesystem;

template <typename Read>
bool is_refused(const Read& read) {
  try {
    read();
    return false;
  } catch (const InputError&) {
    return true;
  } catch (const Rejection&) {
    return true;
  }
}

// Running the graph shows whether its nodes name values that exist.
void read_as_network(const fs::path& file, Context& context) {
  const bool other_options = fs::file_size(file) % 2 == 0;
  const NetworkFile network =
      read_network(file,
                   {.nnet_scaling = other_options ? NnetScaling::on : NnetScaling::automatic,
                    .sizes = {.may_be_open = true},
                    .only_order = other_options},
                   context);
  if (network.graph->value_count() > 10'000) return;
  const std::vector<Interval> box(network.graph->inputs().size(), {-1, 1});
  const std::vector<Interval> ranges = evaluate(*network.graph, std::span(box));
  for (const Value output : network.graph->outputs) {
    if (ranges.at(output).empty()) throw std::logic_error("an output has no value");
  }
}

void read_as_vnnlib(const fs::path& file, Context& context) {
  static NetworkCache braking(PROVENN_SOURCE_FOLDER "/examples/braking.nnet",
                              NnetScaling::automatic);
  const std::string text = read_text(file, context);
  read_vnnlib(text, file, {{"", &braking}}, context,
              {text.size() % 2 == 0 ? "auto" : "float32", text.size() % 3 == 0});
}

void read_as_system(const fs::path& file, Context& context) {
  const std::string text = read_text(file, context);
  systems::list_properties(text, file, context);
  systems::read_system(text, file, {}, context);
}

void read_policy_question(const jani::Sources& sources, Context& context) {
  for (const std::string& name : jani::list_properties(sources, context)) {
    jani::read_question(sources, name, context);
  }
}

void read_as_jani(const fs::path& file, Context& context) {
  const fs::path folder = file.parent_path();
  const jani::Sources with_policy{.model = file, .properties = folder / "safety.jani"};
  if (is_refused([&] { read_policy_question(with_policy, context); })) {
    read_policy_question({.model = file}, context);
  }
}

void read_as_properties(const fs::path& file, Context& context) {
  read_policy_question({.model = file.parent_path() / "shuttle.jani", .properties = file}, context);
}

void read_as_interface(const fs::path& file, Context& context) {
  const fs::path folder = file.parent_path();
  read_policy_question(
      {.model = folder / "shuttle.jani", .policy = file, .properties = folder / "safety.jani"},
      context);
}

void read_as_table(const fs::path& file, Context& context) {
  is_refused([&] { read_expected(file, context); });
  is_refused([&] { read_results(file, context); });
  for (const Instance& instance : read_instances(file, context)) {
    instance.key();
    split_network_list(instance.network);
  }
}

void read_as_points(const fs::path& file, Context& context) {
  std::vector<double> lowers;
  std::vector<double> uppers;
  is_refused([&] { read_domain(read_text(file, context), lowers, uppers); });
  std::vector<LabelledPoint> points(2);
  is_refused([&] { read_labels(file, points, context); });
  read_points(file, 2, 2, context);
}

void read_as_runs(const fs::path& file, Context& context) { read_runs(file, context); }

checker::Arguments arguments_of(std::vector<std::string> words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size());
  for (std::string& word : words) pointers.push_back(word.data());
  return checker::Arguments(pointers);
}

checker::Arguments question_on_braking(const fs::path& folder, const char* specification) {
  return arguments_of({folder / "braking.nnet", folder / specification});
}

// No file may get the checker to accept the wrong verdict.
void read_as_counterexample(const fs::path& file, Context& context) {
  const std::string saved = read_text(file, context);
  const auto check = [&](const char* specification) {
    checker::check_counterexample(question_on_braking(file.parent_path(), specification), saved,
                                  context);
  };
  for (const char* holds : {"brakes_when_near.vnnlib", "monotonic.vnnlib"}) {
    if (!is_refused([&] { check(holds); })) throw std::logic_error("a true property is violated");
  }
  check("coasts_when_far.vnnlib");
}

void check_pair(const auto& check, std::vector<std::string> words, const char* holds,
                const char* fails, Proof& proof, Context& context) {
  words.insert(words.end(), {"--property", fails});
  Proof copy = proof;
  if (!is_refused([&] { check(arguments_of(words), copy, context); })) {
    throw std::logic_error("a false property is proved");
  }
  words.back() = holds;
  check(arguments_of(words), proof, context);
}

void read_as_proof(const fs::path& file, Context& context) {
  const fs::path folder = file.parent_path();
  const std::string bytes = read_file(file, context);
  Proof proof(bytes);
  const auto holds = question_on_braking(folder, "brakes_when_near.vnnlib");
  if (proof.header().kind == "radius") {
    checker::check_radius(arguments_of({folder / "braking.nnet", "--point=20,20"}), proof, context);
  } else if (proof.header().kind == "range") {
    checker::check_range(holds, proof, context);
  } else if (proof.header().kind == "verify-system") {
    check_pair(checker::check_system, {folder / "parking.system"}, "stays_on_track", "no_overshoot",
               proof, context);
  } else if (proof.header().kind == "verify-policy") {
    check_pair(checker::check_policy,
               {folder / "policy/shuttle.jani", "--properties", folder / "policy/safety.jani"},
               "from_depot", "from_open_track", proof, context);
  } else {
    const auto accepts = [&](const char* specification) {
      Proof copy = proof;
      return !is_refused([&] {
        checker::check_verify(question_on_braking(folder, specification), copy, context);
      });
    };
    if (accepts("coasts_when_far.vnnlib")) throw std::logic_error("a false property is proved");
    if (!accepts("monotonic.vnnlib")) checker::check_verify(holds, proof, context);
  }
}

struct Reader {
  std::string_view name;
  std::string_view file;
  void (*read)(const fs::path&, Context&);
};

constexpr auto readers = std::to_array<Reader>({
    {"counterexample", "input.txt", read_as_counterexample},
    {"interface", "policy/input.jani2nnet", read_as_interface},
    {"jani", "policy/input.jani", read_as_jani},
    {"nnet", "input.nnet", read_as_network},
    {"onnx", "input.onnx", read_as_network},
    {"points", "input.csv", read_as_points},
    {"proof", "input.proof", read_as_proof},
    {"properties", "policy/input.jani", read_as_properties},
    {"runs", "input.csv", read_as_runs},
    {"system", "input.system", read_as_system},
    {"table", "input.csv", read_as_table},
    {"vnnlib", "input.vnnlib", read_as_vnnlib},
});

}  // namespace

std::vector<std::string> target_names() {
  std::vector<std::string> names;
  names.reserve(readers.size());
  for (const Reader& reader : readers) names.emplace_back(reader.name);
  return names;
}

Target::Target(std::string_view name, double timeout)
    : index_(std::ranges::find(readers, name, &Reader::name) - readers.begin()), timeout_(timeout) {
  if (index_ == readers.size()) throw std::invalid_argument("there is no such target");
  std::string pattern = fs::temp_directory_path() / "provenn-fuzz-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("there is no scratch folder");
  folder_ = pattern;
  fs::copy(PROVENN_SOURCE_FOLDER "/examples", folder_, fs::copy_options::recursive);
}

Target::~Target() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

std::string Target::feed(std::string_view bytes) const {
  const Reader& reader = readers[index_];
  const fs::path file = folder_ / reader.file;
  fs::remove(file);  // Some file systems flush a file that is overwritten.
  std::ofstream(file, std::ios::binary) << bytes;
  Options options;
  options.timeout = timeout_;
  options.memory = 1.5;
  Context context(options);
  try {
    reader.read(file, context);
    return "";
  } catch (const InputError& error) {
    return error.what();
  } catch (const Rejection& rejection) {
    return rejection.what();
  } catch (const Stopped& stopped) {
    return stopped.what();
  }
}

}  // namespace provenn::fuzz
