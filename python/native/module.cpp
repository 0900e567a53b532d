// The private module `provenn._native`. It starts the library's questions as jobs, and leaves all
// that makes them pleasant to the Python code. `_native.pyi` declares what it has.
#include <fmt/core.h>
#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>

#include "api/answer.hpp"
#include "api/verify_policy.hpp"
#include "api/verify_system.hpp"
#include "exact/floating_point.hpp"
#include "formats/output_path.hpp"
#include "formats/stored_runs.hpp"
#include "formats/system/agent.hpp"
#include "formats/system/system_reader.hpp"
#include "formats/whole_file.hpp"
#include "job.hpp"
#include "keywords.hpp"
#include "model/evaluate.hpp"
#include "provenn/radius.hpp"
#include "provenn/range.hpp"
#include "provenn/report.hpp"
#include "report/stored_runs.hpp"
#include "stored_result.hpp"
#include "systems/step/network_inputs.hpp"

namespace provenn::python {
namespace {

namespace fs = std::filesystem;
namespace nb = nanobind;
using Networks = std::map<std::string, Network>;

std::string from_bytes(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

/// Names from users' files need not be valid UTF-8.
nb::str to_str(std::string_view text) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

template <typename Work>
std::unique_ptr<Job> start(const Options& options, Work work) {
  return std::make_unique<Job>(options, std::move(work));
}

void bind_errors(nb::module_& module) {
  PyObject* input_error = PyErr_NewExceptionWithDoc(
      "provenn.InputError",
      "A file, an option or an argument cannot be used. The message names the place and the cause.",
      PyExc_ValueError, nullptr);
  module.attr("InputError") = nb::handle(input_error);
  const auto translate = [](const std::exception_ptr& thrown, void* type) {
    try {
      std::rethrow_exception(thrown);
    } catch (const InputError& error) {
      PyErr_SetObject(static_cast<PyObject*>(type), to_str(error.what()).ptr());
    } catch (const fs::filesystem_error& error) {
      PyErr_SetObject(static_cast<PyObject*>(type), to_str(error.what()).ptr());
    }
  };
  nb::register_exception_translator(translate, input_error);
}

void bind_jobs(nb::module_& module) {
  nb::class_<Options>(module, "Options")
      .def("__init__",
           [](Options* self, std::string_view function, const nb::dict& keywords) {
             Options options;
             const OptionTable table = keyword_table(function, options);
             for (const auto& [key, value] : keywords) {
               auto name = nb::cast<std::string>(key);
               std::ranges::replace(name, '_', '-');
               const auto option = std::ranges::find(table, name, &Option::name);
               if (option == table.end()) {
                 throw nb::type_error(fmt::format("{}() got an unexpected keyword argument '{}'",
                                                  function, nb::cast<std::string>(key))
                                          .c_str());
               }
               if (!value.is_none()) option->set(from_bytes(nb::cast<nb::bytes>(value)));
             }
             new (self) Options(std::move(options));
           })
      .def_rw("timeout", &Options::timeout)
      .def_rw("proof", &Options::proof)
      .def_ro("axes", &Options::axes);

  nb::class_<Job>(module, "Job")
      .def("fileno", &Job::descriptor)
      .def("interrupt", &Job::interrupt)
      .def("progress",
           [](const Job& job) {
             const Progress progress = job.progress();
             return std::tuple(progress.proved, progress.nodes);
           })
      .def("take_page", [](Job& job) { return to_str(std::get<std::string>(job.take())); })
      .def("take_names", [](Job& job) { return std::get<std::vector<std::string>>(job.take()); })
      .def("take_json", [](Job& job) {
        const Job::Outcome outcome = job.take();
        if (const auto* result = std::get_if<Result>(&outcome)) return to_json(*result);
        // A simulation's warnings come first, since it may have no run to carry them.
        const auto& simulation = std::get<Simulation>(outcome);
        return to_json({.warnings = simulation.warnings}) + runs_json(simulation);
      });
  Py_AtExit(Job::stop_all);

  module.def("to_text",
             [](const std::string& json) { return to_str(to_text(result_from_json(json))); });
}

NnetScaling scaling_of(std::optional<bool> scaled) {
  if (!scaled) return NnetScaling::automatic;
  return *scaled ? NnetScaling::on : NnetScaling::off;
}

/// A network that a job has read already, for a question with `count` inputs.
std::shared_ptr<const NetworkFile> loaded(const Network& network, const Options& options,
                                          std::size_t count) {
  Options unlimited;
  unlimited.axes = options.axes;
  Context context(unlimited);
  return Internals::cache(network).read({.count = count}, context);
}

void bind_networks(nb::module_& module) {
  nb::class_<Network>(module, "Network")
      .def_static(
          "from_file",
          [](const fs::path& file, std::optional<bool> scaled) {
            return Network(file, scaling_of(scaled));
          },
          nb::arg(), nb::arg().none())
      .def_static(
          "from_bytes",
          [](const nb::bytes& bytes, const fs::path& name, std::optional<bool> scaled) {
            return Network::from_bytes(from_bytes(bytes), name.string(), scaling_of(scaled));
          },
          nb::arg(), nb::arg(), nb::arg().none())
      .def("ports",
           [](const Network& network, const Options& options, std::size_t count) {
             const auto file = loaded(network, options, count);
             std::vector<Shape> inputs;
             inputs.reserve(file->inputs.size());
             for (const TensorInfo& input : file->inputs) inputs.push_back(input.shape);
             return std::tuple(inputs, file->graph->outputs.size(), file->batch_size());
           })
      .def("run", [](const Network& network, const std::vector<double>& inputs) {
        const nb::gil_scoped_release others_run;
        const DefaultFloatingPoint floating_point;
        const auto graph = loaded(network, {}, inputs.size())->graph;
        if (inputs.size() != graph->inputs().size())
          throw InputError("the point has another size than the network's input");
        const std::vector<double> values = evaluate(*graph, std::span(inputs));
        std::vector<double> outputs;
        for (const Value output : graph->outputs) outputs.push_back(values[output]);
        return outputs;
      });
  module.def("load", [](const Options& options, const Network& network, std::size_t count,
                        bool may_be_open) {
    return start(options, [=](const Options& limits) {
      return answer(Result::Kind::network, limits, [&](Context& context, Result&) {
        Internals::cache(network).read({.count = count, .may_be_open = may_be_open}, context);
      });
    });
  });

  nb::class_<Specification>(module, "Specification")
      .def_static("from_file", [](const fs::path& file) { return Specification(file); })
      .def_static("from_bytes", [](const nb::bytes& text) {
        return Specification::from_text(from_bytes(text), "<specification>");
      });
  module.def("verify", [](const Options& options, const Networks& networks,
                          const Specification& specification) {
    return start(options,
                 [=](const Options& given) { return verify(networks, specification, given); });
  });
  // Its result has a range for each declared input of the specification.
  module.def("input_box", [](const Options& options, const Networks& networks,
                             const Specification& specification) {
    return start(options, [=](const Options& given) {
      return answer(Result::Kind::network, given, [&](Context& context, Result& result) {
        const Question region =
            Internals::read(networks, specification, context, {.inputs_alone = true});
        for (const auto& [lower, upper] : input_box(region))
          result.ranges.push_back({.lower = lower, .upper = upper});
      });
    });
  });
  module.def("output_range", [](const Options& options, const Network& network,
                                const Specification& region, double precision) {
    return start(options, [=](const Options& given) {
      return output_range(network, region, precision, given);
    });
  });
}

void bind_radius(nb::module_& module) {
  nb::enum_<Norm>(module, "Norm")
      .value("inf", Norm::inf)
      .value("two", Norm::two)
      .value("zero", Norm::zero);
  nb::class_<RadiusQuestion>(module, "RadiusQuestion")
      .def(nb::init<>())
      .def_rw("point", &RadiusQuestion::point)
      .def_rw("norm", &RadiusQuestion::norm)
      .def_rw("lowest_wins", &RadiusQuestion::lowest_wins)
      .def_rw("label", &RadiusQuestion::label)
      .def_rw("rival", &RadiusQuestion::rival)
      .def_rw("condition", &RadiusQuestion::condition)
      .def_rw("lower", &RadiusQuestion::lower)
      .def_rw("upper", &RadiusQuestion::upper)
      .def_rw("precision", &RadiusQuestion::precision)
      .def_rw("max_radius", &RadiusQuestion::max_radius)
      .def_rw("at", &RadiusQuestion::at);
  module.def("radius", [](const Options& options, const Network& network,
                          const RadiusQuestion& question) {
    return start(options, [=](const Options& given) { return radius(network, question, given); });
  });
}

void bind_systems(nb::module_& module) {
  using systems::Agent;
  nb::class_<Agent>(module, "Agent")
      .def_static("from_file",
                  [](const fs::path& file) {
                    const nb::gil_scoped_release others_run;
                    const DefaultFloatingPoint floating_point;
                    Context context;
                    return systems::read_agent(file, NnetScaling::off, context);
                  })
      .def_prop_ro("remembers", [](const Agent& agent) { return !agent.memory.empty(); })
      .def("run", [](const Agent& agent, const std::vector<std::vector<double>>& steps) {
        const nb::gil_scoped_release others_run;
        const DefaultFloatingPoint floating_point;
        if (std::ranges::any_of(steps,
                                [&](const auto& step) { return step.size() != agent.inputs(); }))
          throw InputError("a time step has another size than the network's input");
        Context context;
        std::vector<double> outputs = agent.run(steps, context);
        outputs.resize(agent.outputs());
        return outputs;
      });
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
               return start(options, [=](const Options& given) {
                 return verify_system(system, property, given);
               });
             });
  // The trace of its result has a step for each of some calls of a network. They are from the run
  // of the result in `json`, or from the property's window if that is empty.
  module.def("network_inputs", [](const Options& options, const SystemFile& system,
                                  const std::string& property, const std::string& json) {
    const std::vector<Step> run = json.empty() ? std::vector<Step>() : result_from_json(json).trace;
    return start(options, [=](const Options& given) {
      return answer(Result::Kind::system, given, [&](Context& context, Result& result) {
        result.property = property;
        const systems::System model = load_system(system, context);
        const systems::Task task{model, systems::find_property(model, property, system.file),
                                 context};
        result.property = task.property.name;
        for (NamedValue& call :
             run.empty() ? systems::inputs_in_window(task) : systems::inputs_in_run(task, run)) {
          result.trace.push_back({std::move(call)});
        }
      });
    });
  });
  module.def("write_milp", [](const Options& options, const SystemFile& system,
                              const std::string& property, const fs::path& file) {
    return start(options, [=](const Options& given) {
      return answer(Result::Kind::system, given, [&](Context& context, Result&) {
        if (write_milp(system, property, file, given)) return;
        context.warn(fmt::format("a limit was reached before {} was written", file.string()));
      });
    });
  });
  module.def("simulate", [](const Options& options, const SystemFile& system, std::size_t steps,
                            std::size_t runs) {
    return start(options,
                 [=](const Options& given) { return simulate(system, steps, runs, given); });
  });
  module.def("replay", [](const Options& options, const SystemFile& system, const fs::path& runs) {
    return start(options, [=](const Options& given) {
      std::vector<std::vector<Step>> stored;
      const Result reading = answer(Result::Kind::system, given, [&](Context& context, Result&) {
        stored = read_runs(runs, context);
      });
      if (!reading.reason.empty())
        return Simulation{.warnings = {"some runs are missing: " + reading.reason}};
      return simulate(system, stored, given);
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
      .def_rw("steps", &PolicyQuestion::steps);
  module.def("policy_properties", [](const Options& options, const PolicyQuestion& question) {
    return start(options, [=](const Options& given) {
      std::vector<std::string> names;
      const Result reading = answer(Result::Kind::policy, given, [&](Context& context, Result&) {
        names = policy_properties(question, context);
      });
      if (reading.reason.empty()) return names;
      throw InputError(
          fmt::format("{}: it could not be read: {}", question.model.string(), reading.reason));
    });
  });
  module.def("verify_policy", [](const Options& options, const PolicyQuestion& question) {
    return start(options, [=](const Options& given) { return verify_policy(question, given); });
  });
}

template <typename... Question>
void bind_drawing(nb::module_& module) {
  module.def("draw", [](const Options& options, const std::string& json, const Question&... asked) {
    Result result = result_from_json(json);
    // The JSON of a system's result and of a policy's look alike.
    if constexpr ((std::is_same_v<Question, SystemFile> || ...)) result.kind = Result::Kind::system;
    if constexpr ((std::is_same_v<Question, PolicyQuestion> || ...))
      result.kind = Result::Kind::policy;
    return start(options, [=](const Options& given) { return to_html(result, asked..., given); });
  });
}

void bind_reports(nb::module_& module) {
  bind_drawing<Networks, Specification>(module);
  bind_drawing<Network, RadiusQuestion>(module);
  bind_drawing<SystemFile>(module);
  bind_drawing<PolicyQuestion>(module);
  module.def("to_html",
             [](const std::string& json) { return to_str(to_html(result_from_json(json))); });
  module.def("prepare_outputs", [](const fs::path& report, const fs::path& milp,
                                   const fs::path& proof) {
    guard_outputs(std::array{Output{Output::Kind::report, report}, Output{Output::Kind::milp, milp},
                             Output{Output::Kind::proof, proof}});
    clear_proof(proof);
  });
  module.def("write_report",
             [](const fs::path& file, const std::string& page) { write_whole_file(file, page); });
}

}  // namespace
}  // namespace provenn::python

NB_MODULE(_native, module) {
  using namespace provenn::python;
  nanobind::set_leak_warnings(false);  // A daemon thread's objects are never freed.
  module.attr("version") = provenn::version();
  bind_errors(module);
  bind_jobs(module);
  bind_networks(module);
  bind_radius(module);
  bind_systems(module);
  bind_policies(module);
  bind_reports(module);
}
