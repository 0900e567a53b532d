#include "cli/batch_question.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <initializer_list>
#include <sstream>

#include "api/verify_policy.hpp"
#include "cli/network_list.hpp"
#include "formats/file.hpp"
#include "formats/jani/reader.hpp"
#include "formats/onnx/model.hpp"
#include "formats/spelling.hpp"
#include "formats/system/system_reader.hpp"
#include "provenn/policy.hpp"
#include "provenn/system.hpp"
#include "systems/methods.hpp"

namespace provenn {
namespace {

std::string cell_of(const Job& job, const std::string& title) {
  const auto found = job.instance.options.find(title);
  return found == job.instance.options.end() ? "" : found->second;
}

// NAME=VALUE, with semicolons between.
Assignments assignments_of(const Job& job, const std::string& title) {
  Assignments assignments;
  const Option option{title, &assignments, "NAME=VALUE, with semicolons between several"};
  std::istringstream parts(cell_of(job, title));
  for (std::string part; std::getline(parts >> std::ws, part, ';');) {
    if (!part.empty()) option.set(part.erase(part.find_last_not_of(' ') + 1));
  }
  return assignments;
}

std::filesystem::path find_file(const BatchRequest& request, const std::string& written) {
  if (written.empty()) return "";
  const auto folder = below(request.root, request.table).parent_path();
  return locate(folder, below(request.root, written));
}

// A cell that this kind of row has no use for would be dropped.
void allow_only(const Job& job, std::initializer_list<std::string_view> titles,
                std::string_view kind) {
  for (const auto& [title, cell] : job.instance.options) {
    if (std::ranges::find(titles, title) != titles.end()) continue;
    throw InputError(
        fmt::format("a question on {} takes no `{}`; leave that cell empty", kind, title));
  }
}

void ask_of_network(Job& job, const BatchRequest& request) {
  allow_only(job, {}, "a network");
  if (job.instance.network.empty() || job.instance.specification.empty()) {
    throw InputError("a row needs a network and a specification");
  }
  const std::filesystem::path specification = find_file(request, job.instance.specification);
  auto networks = split_network_list(job.instance.network);
  for (auto& [name, file] : networks) file = find_file(request, file);
  job.ask = [networks, specification, settings = job.settings](const Options& options) {
    return verify(open_networks(networks, settings), Specification(specification), options);
  };
  job.read = reader_of(networks, specification);
}

void ask_of_system(Job& job, const BatchRequest& request) {
  allow_only(job, {"constants", "networks"}, "a system");
  SystemFile system{find_file(request, job.instance.network),
                    assignments_of(job, "constants"),
                    assignments_of(job, "networks"),
                    {},
                    job.settings.nnet.scaling()};
  for (auto& [name, file] : system.networks) file = find_file(request, file);
  job.ask = [system, property = job.instance.specification](const Options& options) {
    return verify_system(system, property, options);
  };
  job.read = [system](Context& context) {
    systems::read_system(read_text(system.file, context), system.file,
                         {system.constants, system.networks, system.nnet_scaling}, context);
  };
}

void ask_of_policy(Job& job, const BatchRequest& request) {
  allow_only(job, {"applicability_filter", "constants", "interface", "property_file"}, "a policy");
  PolicyQuestion question{.model = find_file(request, job.instance.network),
                          .policy = find_file(request, cell_of(job, "interface")),
                          .nnet_scaling = job.settings.nnet.scaling() == NnetScaling::on,
                          .properties = find_file(request, cell_of(job, "property_file")),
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
    jani::read_question({question.model, question.policy, question.properties, question.constants,
                         question.nnet_scaling},
                        question.property, context);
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
        onnx::parse_model(std::move(bytes), network, context);  // It may name more.
    }
  };
}

std::filesystem::path below(const std::filesystem::path& root, const std::filesystem::path& path) {
  return root.empty() || path.is_relative() ? path : root / path.relative_path();
}

Job prepare_job(const Instance& instance, const BatchRequest& request, const Settings& settings) {
  Job job{.instance = instance, .settings = settings};
  try {
    if (instance.kind() == Result::Kind::system) {
      ask_of_system(job, request);
    } else if (instance.kind() == Result::Kind::policy) {
      ask_of_policy(job, request);
    } else {
      ask_of_network(job, request);
    }
    if (!request.timeout_given && !instance.timeout.empty()) {
      Option{"timeout", &job.settings.options.timeout}.set(instance.timeout);
    }
  } catch (const InputError& error) {
    job.fault = fmt::format("{}: line {}: {}", request.table, instance.line, error.what());
  }
  return job;
}

std::span<const std::string_view> all_methods() {
  static const std::vector<std::string_view> methods = [] {
    Options options;
    const OptionTable table = network_option_table(options);
    std::vector<std::string_view> all;
    for (const std::span<const std::string_view> some :
         {std::ranges::find(table, "method", &Option::name)->choices, systems::method_names(),
          std::span<const std::string_view>(policy_methods)}) {
      std::ranges::copy_if(some, std::back_inserter(all), [&](std::string_view name) {
        return std::ranges::find(all, name) == all.end();
      });
    }
    return all;
  }();
  return methods;
}

}  // namespace provenn
