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
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cmath>

#include "job.hpp"
#include "measures.hpp"
#include "models.hpp"
#include "provenn/evaluate.hpp"
#include "provenn/option_table.hpp"
#include "provenn/questions.hpp"
#include "provenn/radius.hpp"
#include "provenn/range.hpp"
#include "provenn/report.hpp"
#include "provenn/text.hpp"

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

/// The keywords of the Python function of this name that set a field of `Options`.
OptionTable keyword_table(std::string_view function, Options& options) {
  if (function == "simulate") return simulation_option_table(options);
  const auto table_of = function == "verify_system"   ? system_option_table
                        : function == "verify_policy" ? policy_option_table
                                                      : network_option_table;
  return table_of(options) + OptionTable{proof_option(options)};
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
      // The lower and the upper bounds, or at a limit the JSON of the result.
      .def("take_box",
           [](Job& job) {
             const Job::Outcome outcome = job.take();
             const auto* box = std::get_if<InputBox>(&outcome);
             return box != nullptr ? nb::cast(std::pair(box->lower.doubles, box->upper.doubles))
                                   : nb::cast(to_json(std::get<Result>(outcome)));
           })
      .def("take_json", [](Job& job) {
        const Job::Outcome outcome = job.take();
        if (const auto* result = std::get_if<Result>(&outcome)) return to_json(*result);
        // A simulation's warnings come first, since it may have no run to carry them.
        const auto& simulation = std::get<Simulation>(outcome);
        return to_json(Result{.warnings = simulation.warnings}) + to_json(simulation);
      });
  Py_AtExit(Job::stop_all);

  module.def("to_text",
             [](const std::string& json) { return to_str(to_text(result_from_json(json))); });
}

/// A number for all inputs or a list with one for each, of floats or of decimals as text.
using GivenNumbers =
    std::variant<double, std::string, std::vector<double>, std::vector<std::string>>;

ExactNumbers exact_numbers(GivenNumbers given) {
  if (const auto* one = std::get_if<double>(&given)) return *one;
  if (auto* each = std::get_if<std::vector<double>>(&given)) return std::move(*each);
  ExactNumbers numbers;
  numbers.is_for_all = std::holds_alternative<std::string>(given);
  numbers.decimals = numbers.is_for_all ? std::vector{std::get<std::string>(given)}
                                        : std::get<std::vector<std::string>>(std::move(given));
  return numbers;
}

void bind_domains(nb::module_& module) {
  nb::class_<Domain>(module, "Domain")
      .def("__init__",
           [](Domain* self, GivenNumbers lower, GivenNumbers upper, GivenNumbers centre,
              GivenNumbers epsilon) {
             new (self)
                 Domain{{exact_numbers(std::move(lower)), exact_numbers(std::move(upper)),
                         exact_numbers(std::move(centre)), exact_numbers(std::move(epsilon))}};
           })
      .def_rw("whole", &Domain::whole)
      .def_rw("one_hot", &Domain::one_hot)
      .def_rw("names", &Domain::names)
      .def_rw("output_names", &Domain::output_names);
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
      // A job has read the network already, for a question with `count` inputs.
      .def("ports",
           [](const Network& network, const Options& options, std::size_t count) {
             Options unlimited;
             unlimited.axes = options.axes;
             const NetworkSizes sizes = sizes_of(network, count, unlimited);
             return std::tuple(sizes.input_shapes, sizes.outputs, sizes.batch);
           })
      .def("run", [](const Network& network, const std::vector<double>& point) {
        const nb::gil_scoped_release others_run;
        return evaluate(network, point);
      });
  module.def("load", [](const Options& options, const Network& network, std::size_t count,
                        bool may_be_open) {
    return ask(options, {}, [=](const Options& given) {
      if (may_be_open) {
        network.load(given);
      } else {
        sizes_of(network, count, given);
      }
      return Result();
    });
  });

  nb::class_<Specification>(module, "Specification")
      .def_static("from_file", [](const fs::path& file) { return Specification(file); })
      .def_static("from_bytes",
                  [](const nb::bytes& text) {
                    return Specification::from_text(from_bytes(text), "<specification>");
                  })
      .def_static("from_domain",
                  [](const Domain& domain, const std::string& assertions) {
                    return Specification::from_domain(domain, assertions, "<specification>");
                  })
      .def("to_vnnlib", [](const Specification& specification, const Options& options,
                           const Networks& networks) {
        const nb::gil_scoped_release others_run;
        return to_vnnlib(specification, networks, options);
      });
  module.def("verify", [](const Options& options, const Networks& networks,
                          const Specification& specification, bool must_survive_rounding) {
    return ask(options, {}, [=](const Options& given) {
      Result result = verify(networks, specification, given);
      if (must_survive_rounding) require_surviving_counterexample(result);
      return result;
    });
  });
  module.def("enclosing_box", [](const Options& options, const Networks& networks,
                                 const Specification& specification) {
    return ask(options, {},
               [=](const Options& given) { return enclosing_box(networks, specification, given); });
  });
  module.def("output_range", [](const Options& options, const Network& network,
                                const Specification& region, double precision) {
    return ask(options, {.kind = Result::Kind::range}, [=](const Options& given) {
      return output_range(network, region, precision, given);
    });
  });
}

void bind_radius(nb::module_& module) {
  nb::enum_<Norm>(module, "Norm")
      .value("inf", Norm::inf)
      .value("two", Norm::two)
      .value("zero", Norm::zero)
      .value("one", Norm::one);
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
      .def_rw("radii", &RadiusQuestion::radii)
      .def_rw("at", &RadiusQuestion::at);
  module.def("radius",
             [](const Options& options, const Network& network, const RadiusQuestion& question) {
               return ask(options, {.kind = Result::Kind::radius},
                          [=](const Options& given) { return radius(network, question, given); });
             });
}

/// Binds a question on two runs, and `specification_of` it.
template <typename Question, typename... Subject>
void bind_two_runs(nb::module_& module, const char* name, auto* answer) {
  module.def(
      name, [answer](const Options& options, const Subject&... networks, const Question& question) {
        Result blank;
        if constexpr (std::is_same_v<Question, LipschitzQuestion>) {
          if (!question.constant)
            blank = {.kind = Result::Kind::lipschitz, .lipschitz = {{0, HUGE_VAL}}};
        }
        return ask(options, blank,
                   [=](const Options& given) { return answer(networks..., question, given); });
      });
  module.def("specification_of",
             [](const Options& options, const Subject&... networks, const Question& question) {
               const nb::gil_scoped_release others_run;
               return specification_of(networks..., question, options);
             });
}

void bind_questions(nb::module_& module) {
  using Features = std::vector<std::size_t>;
  using Number = std::optional<double>;
  const auto maybe = nb::arg().none();
  nb::class_<Scores>(module, "Scores")
      .def(nb::init<std::optional<std::size_t>, std::optional<std::size_t>>(), maybe, maybe);
  nb::class_<Agreement>(module, "Agreement")
      .def(nb::init<Scores, Number, Number, bool>(), nb::arg(), maybe, maybe, nb::arg());
  nb::class_<MonotoneQuestion>(module, "MonotoneQuestion")
      .def(nb::init<Domain, Features, Features, Scores, double>());
  nb::class_<FairQuestion>(module, "FairQuestion")
      .def(nb::init<Domain, Features, Agreement, std::vector<double>>());
  nb::class_<EquivalenceQuestion>(module, "EquivalenceQuestion").def(nb::init<Domain, Agreement>());
  nb::class_<LipschitzQuestion>(module, "LipschitzQuestion")
      .def(nb::init<Domain, Norm, Features, Scores, Number, double>(), nb::arg(), nb::arg(),
           nb::arg(), nb::arg(), maybe, nb::arg());
  bind_two_runs<MonotoneQuestion, Network>(module, "monotone", monotone);
  bind_two_runs<FairQuestion, Network>(module, "fair", fair);
  bind_two_runs<EquivalenceQuestion, Network, Network>(module, "equivalent", equivalent);
  bind_two_runs<LipschitzQuestion, Network>(module, "lipschitz", lipschitz);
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
  module.def("prepare_outputs",
             [](const fs::path& report, const fs::path& milp, const fs::path& proof) {
               prepare_outputs({.report = report, .milp = milp, .proof = proof});
             });
  module.def("write_report", &write_report);
}

}  // namespace
}  // namespace provenn::python

NB_MODULE(_native, module) {
  using namespace provenn::python;
  nanobind::set_leak_warnings(false);  // A daemon thread's objects are never freed.
  module.attr("version") = provenn::version();
  bind_errors(module);
  bind_jobs(module);
  bind_domains(module);
  bind_networks(module);
  bind_radius(module);
  bind_questions(module);
  bind_measures(module);
  bind_models(module);
  bind_reports(module);
}
