#include "api/batch/job.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <initializer_list>
#include <new>
#include <sstream>

#include "api/reading.hpp"
#include "formats/fail.hpp"
#include "formats/file.hpp"
#include "formats/onnx/model.hpp"
#include "formats/proof_file.hpp"
#include "formats/spelling.hpp"
#include "provenn/option_table.hpp"
#include "provenn/policy.hpp"
#include "provenn/provenn.hpp"
#include "provenn/system.hpp"

namespace provenn {
namespace {

std::string cell_of(const Job& job, const std::string& title) {
  const auto found = job.instance.options.find(title);
  return found == job.instance.options.end() ? "" : found->second;
}

// The cell has NAME=VALUE, with semicolons between several.
Assignments assignments_of(const Job& job, const std::string& title) {
  Assignments assignments;
  const Option option{title, &assignments, "NAME=VALUE, with semicolons between several"};
  std::istringstream parts(cell_of(job, title));
  for (std::string part; std::getline(parts >> std::ws, part, ';');) {
    if (!part.empty()) option.set(part.erase(part.find_last_not_of(' ') + 1));
  }
  return assignments;
}

/// Finds the file that a cell of the table names. An empty cell names none.
using FileFinder = std::function<std::filesystem::path(const std::string&)>;

// A cell that this kind of row has no use for is refused, since it would silently be dropped.
void allow_only(const Job& job, std::initializer_list<std::string_view> titles,
                std::string_view kind) {
  for (const auto& [title, cell] : job.instance.options) {
    if (std::ranges::find(titles, title) != titles.end()) continue;
    fail("a question on {} takes no `{}`; leave that cell empty", kind, title);
  }
}

void ask_of_network(Job& job, const FileFinder& find_file) {
  allow_only(job, {}, "a network");
  if (job.instance.network.empty() || job.instance.specification.empty()) {
    fail("a row needs a network and a specification");
  }
  const std::filesystem::path specification = find_file(job.instance.specification);
  auto networks = split_network_list(job.instance.network);
  for (auto& [name, file] : networks) file = find_file(file);
  job.ask = [networks, specification, scaling = job.nnet_scaling](const Options& options) {
    return verify(open_networks(networks, scaling), Specification(specification), options);
  };
  job.read = reader_of(networks, specification);
}

void ask_of_system(Job& job, const FileFinder& find_file) {
  allow_only(job, {"constants", "networks"}, "a system");
  SystemFile system{find_file(job.instance.network),
                    assignments_of(job, "constants"),
                    assignments_of(job, "networks"),
                    {},
                    job.nnet_scaling};
  for (auto& [name, file] : system.networks) file = find_file(file);
  job.ask = [system, property = job.instance.specification](const Options& options) {
    return verify_system(system, property, options);
  };
  job.read = [system](Context& context) { load_system(system, context); };
}

void ask_of_policy(Job& job, const FileFinder& find_file, const BatchRequest& request) {
  allow_only(job, {"applicability_filter", "constants", "interface", "property_file"}, "a policy");
  PolicyQuestion question{.model = find_file(job.instance.network),
                          .policy = find_file(cell_of(job, "interface")),
                          .nnet_scaling = job.nnet_scaling == NnetScaling::on,
                          .properties = find_file(cell_of(job, "property_file")),
                          .property = job.instance.specification,
                          .constants = assignments_of(job, "constants"),
                          .goal_terminal = request.goal_terminal,
                          .stall_is_unsafe = request.stall_is_unsafe};
  if (const std::string filter = cell_of(job, "applicability_filter"); !filter.empty()) {
    Option{"applicability_filter", &question.applicability_filter.emplace()}.set(
        lower_case(filter));
  }
  job.semantics = fmt::format("{} {}", request.goal_terminal, request.stall_is_unsafe);
  job.ask = [question](const Options& options) { return verify_policy(question, options); };
  job.read = [question](Context& context) {
    jani::read_question(sources_of(question), question.property, context);
  };
}

}  // namespace

std::function<void(Context&)> reader_of(std::map<std::string, std::string> networks,
                                        std::filesystem::path specification) {
  return [files = std::move(networks), file = std::move(specification)](Context& context) {
    read_file(file, context);
    for (const auto& [name, network] : files) {
      std::string bytes = read_file(network, context);
      if (is_onnx(bytes, network))
        onnx::parse_model(std::move(bytes), network, context);  // It may name external data.
    }
  };
}

std::filesystem::path below(const std::filesystem::path& root, const std::filesystem::path& path) {
  return root.empty() || path.is_relative() ? path : root / path.relative_path();
}

Job prepare_job(const Instance& instance, const BatchRequest& request, const Options& options,
                const std::filesystem::path& root) {
  Job job{.instance = instance, .options = options, .nnet_scaling = request.nnet_scaling};
  const FileFinder find_file = [&](const std::string& written) -> std::filesystem::path {
    if (written.empty()) return "";
    return locate(below(root, request.table).parent_path(), below(root, written));
  };
  try {
    if (instance.kind() == Result::Kind::system) {
      ask_of_system(job, find_file);
    } else if (instance.kind() == Result::Kind::policy) {
      ask_of_policy(job, find_file, request);
    } else {
      ask_of_network(job, find_file);
    }
    if (request.use_table_timeouts && !instance.timeout.empty()) {
      Option{"timeout", &job.options.timeout}.set(instance.timeout);
    }
  } catch (const InputError& error) {
    job.fault = fmt::format("{}: line {}: {}", request.table, instance.line, error.what());
  }
  return job;
}

// Only the readers know which files a question rests on, so they are run, and tell what they open.
Sources sources_of(const Job& job) {
  if (!job.fault.empty()) return {};
  Options options = job.options;
  std::string facts = fmt::format("{} {} {} {}", version(), job.nnet_scaling == NnetScaling::on,
                                  job.nnet_scaling == NnetScaling::off, job.semantics);
  // A table may be resumed on a machine with other hardware.
  for (const Option& option : network_option_table(options)) {
    if (option.name != "device") facts += ' ' + option.show();
  }

  // A row with hardly any time still has files, and a busy machine must not make it stale.
  constexpr double least_seconds = 10;
  options.timeout = std::max(options.timeout, least_seconds);
  options.memory = 0;
  Context context(options);
  Sources sources;
  context.on_open = [&](const std::filesystem::path& named, const std::filesystem::path& file) {
    // A pipe would be used up by reading it here.
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(file, ignored)) fail("not a regular file");
    if (sources.files.emplace(named, file).second) facts += ' ' + file_hash(file);
  };
  try {
    job.read(context);
  } catch (const InputError&) {
    return {};
  } catch (const Stopped&) {
    return {};
  } catch (const std::bad_alloc&) {
    return {};
  }
  // The letter keeps a spreadsheet from taking it for a number.
  sources.fingerprint = fmt::format("h{:.32}", text_hash(facts));
  return sources;
}

}  // namespace provenn
