#include "models.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include "job.hpp"
#include "provenn/evaluate.hpp"
#include "provenn/option_table.hpp"
#include "provenn/policy.hpp"
#include "provenn/text.hpp"

namespace provenn::python {
namespace {

namespace fs = std::filesystem;
namespace nb = nanobind;

template <typename Follow>
Simulation replay_stored(const fs::path& runs, const Options& options, const Follow& follow) {
  try {
    return follow(read_runs(runs, options));
  } catch (const LimitError& limit) {
    return {.warnings = {"some runs are missing: " + limit.result.reason}};
  }
}

void bind_systems(nb::module_& module) {
  nb::class_<SteppedNetwork>(module, "SteppedNetwork")
      .def(nb::init<const fs::path&>(), nb::call_guard<nb::gil_scoped_release>())
      .def_prop_ro("remembers", &SteppedNetwork::remembers)
      .def("run", &SteppedNetwork::run, nb::call_guard<nb::gil_scoped_release>());
  nb::class_<SystemFile>(module, "SystemFile")
      .def(nb::init<>())
      .def_rw("file", &SystemFile::file)
      .def_rw("constants", &SystemFile::constants)
      .def_rw("networks", &SystemFile::networks)
      .def(
          "set_scaling",
          [](SystemFile& system, std::optional<bool> scaled) {
            system.nnet_scaling = scaling_of(scaled);
          },
          nb::arg().none());
  module.def("list_properties", [](const Options& options, const SystemFile& system) {
    return start(options, [=](const Options& given) { return list_properties(system, given); });
  });
  module.def("verify_system",
             [](const Options& options, const SystemFile& system, const std::string& property) {
               return ask(options, {Result::Kind::system, property}, [=](const Options& given) {
                 return verify_system(system, property, given);
               });
             });
  // The trace of its result has a step for each of some calls of a network. They are from the run
  // of the result in `json`, or from the property's window if that is empty.
  module.def("network_calls", [](const Options& options, const SystemFile& system,
                                 const std::string& property, const std::string& json) {
    const std::vector<Step> run = json.empty() ? std::vector<Step>() : result_from_json(json).trace;
    return ask(options, {Result::Kind::system, property}, [=](const Options& given) {
      Result result;
      for (NamedValue& call : network_calls(system, property, run, given)) {
        result.trace.push_back({std::move(call)});
      }
      return result;
    });
  });
  module.def("write_milp", [](const Options& options, const SystemFile& system,
                              const std::string& property, const fs::path& file) {
    return start(options, [=](const Options& given) {
      if (write_milp(system, property, file, given)) return Result();
      return Result{.warnings = {"a limit was reached before " + file.string() + " was written"}};
    });
  });
  module.def("simulate", [](const Options& options, const SystemFile& system, std::size_t steps,
                            std::size_t runs) {
    return start(options,
                 [=](const Options& given) { return simulate(system, steps, runs, given); });
  });
  module.def("replay", [](const Options& options, const SystemFile& system, const fs::path& runs) {
    return start(options, [=](const Options& given) {
      return replay_stored(runs, given,
                           [&](const auto& stored) { return simulate(system, stored, given); });
    });
  });
}

void bind_policies(nb::module_& module) {
  nb::class_<PolicyQuestion>(module, "PolicyQuestion")
      .def(nb::init<>())
      .def_rw("model", &PolicyQuestion::model)
      .def_rw("policy", &PolicyQuestion::policy)
      .def_rw("nnet_scaling", &PolicyQuestion::nnet_scaling)
      .def_rw("properties", &PolicyQuestion::properties)
      .def_rw("property", &PolicyQuestion::property)
      .def_rw("constants", &PolicyQuestion::constants)
      .def_rw("applicability_filter", &PolicyQuestion::applicability_filter)
      .def_rw("goal_terminal", &PolicyQuestion::goal_terminal)
      .def_rw("stall_is_unsafe", &PolicyQuestion::stall_is_unsafe)
      .def_rw("probability", &PolicyQuestion::probability)
      .def_rw("disable", &PolicyQuestion::disable)
      .def_rw("steps", &PolicyQuestion::steps)
      .def_rw("inputs", &PolicyQuestion::inputs)
      .def_rw("actions", &PolicyQuestion::actions);
  // The trace of its result has a step for each input. They are from the run of the result in
  // `json`, or from random states if that is empty.
  module.def("policy_inputs", [](const Options& options, const PolicyQuestion& question,
                                 const std::string& json) {
    const std::vector<Step> run = json.empty() ? std::vector<Step>() : result_from_json(json).trace;
    return ask(options, {Result::Kind::policy, question.property}, [=](const Options& given) {
      Result result;
      for (std::vector<double>& input : policy_inputs(question, run, given)) {
        result.trace.push_back({{"input", std::move(input)}});
      }
      return result;
    });
  });
  module.def("policy_properties", [](const Options& options, const PolicyQuestion& question) {
    return start(options, [=](const Options& given) {
      try {
        return policy_properties(question, given);
      } catch (const LimitError& limit) {
        throw InputError(question.model.string() + ": it could not be read: " + limit.what());
      }
    });
  });
  module.def("is_jani_model", &is_jani_model);
  module.def("simulate_policy", [](const Options& options, const PolicyQuestion& question,
                                   std::size_t steps, std::size_t runs, const Assignments& values) {
    return start(options, [=](const Options& given) {
      return simulate_policy(question, steps, runs, values, given);
    });
  });
  module.def("replay",
             [](const Options& options, const PolicyQuestion& question, const fs::path& runs) {
               return start(options, [=](const Options& given) {
                 return replay_stored(runs, given, [&](const auto& stored) {
                   return simulate_policy(question, stored, given);
                 });
               });
             });
  module.def("verify_policy", [](const Options& options, const PolicyQuestion& question) {
    return ask(options, {Result::Kind::policy, question.property},
               [=](const Options& given) { return verify_policy(question, given); });
  });
}

}  // namespace

void bind_models(nb::module_& module) {
  bind_systems(module);
  bind_policies(module);
}

}  // namespace provenn::python
