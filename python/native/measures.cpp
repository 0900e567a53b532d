#include "measures.hpp"

#include <fmt/core.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "job.hpp"
#include "provenn/accuracy.hpp"
#include "provenn/bounds.hpp"
#include "provenn/report.hpp"
#include "provenn/text.hpp"

namespace provenn::python {
namespace {

namespace nb = nanobind;
using Flat = nb::ndarray<const double, nb::ndim<1>, nb::c_contig>;
using Matrix = nb::ndarray<const double, nb::ndim<2>, nb::c_contig>;

std::vector<double> numbers_of(const Flat& array) {
  return {array.data(), array.data() + array.size()};
}

std::vector<double> row_of(const Matrix& matrix, std::size_t row) {
  const double* first = matrix.data() + row * matrix.shape(1);
  return {first, first + matrix.shape(1)};
}

ExactNumbers spelled(std::vector<std::string> decimals) {
  ExactNumbers numbers;
  numbers.decimals = std::move(decimals);
  return numbers;
}

// The ranges are four doubles each. Text would take longer than a small network's bounds.
nb::tuple as_bounds(const Result& result) {
  static_assert(sizeof(OutputRange) == 4 * sizeof(double));
  std::vector<nb::bytes> warnings;
  warnings.reserve(result.warnings.size());
  for (const std::string& each : result.warnings) warnings.emplace_back(each.data(), each.size());
  return nb::make_tuple(nb::bytes(result.ranges.data(), result.ranges.size() * sizeof(OutputRange)),
                        std::string(verdict_name(result.verdict)), result.reason, result.seconds,
                        warnings);
}

void bind_bounds(nb::module_& module) {
  using Texts = std::vector<std::string>;
  nb::class_<BoundsQuestion>(module, "BoundsQuestion")
      .def(nb::init<>())
      .def_rw("region", &BoundsQuestion::region)
      .def_rw("precision", &BoundsQuestion::precision)
      .def("set_box",
           [](BoundsQuestion& question, const Flat& lower, const Flat& upper) {
             question.lower = numbers_of(lower);
             question.upper = numbers_of(upper);
           })
      .def("set_ball",
           [](BoundsQuestion& question, const Flat& centre, double radius, Norm norm) {
             question.centre = numbers_of(centre);
             question.radius = radius;
             question.norm = norm;
           })
      .def("add_rows",
           [](BoundsQuestion& question, const Matrix& rows) {
             for (std::size_t i = 0; i < rows.shape(0); ++i)
               question.expressions.push_back({.outputs = row_of(rows, i)});
           })
      .def("add_expression",
           [](BoundsQuestion& question, Texts outputs, Texts inputs, const std::string& constant) {
             question.expressions.push_back(
                 {spelled(std::move(outputs)), spelled(std::move(inputs)), spelled({constant})});
           });
  module.def("bounds", [](const Options& options, const Network& network,
                          std::vector<BoundsQuestion> questions) {
    auto work = [network, asked = std::move(questions)](const Options& given) {
      return bounds(network, asked, given);
    };
    return std::make_unique<Job>(options, std::move(work), Result{.kind = Result::Kind::range});
  });
  module.def("take_bounds", [](Job& job) { return as_bounds(std::get<Result>(job.take())); });
  module.def("bounds_at_once", [](const Options& options, const Network& network,
                                  const std::vector<BoundsQuestion>& questions) {
    const auto answer = [&] {
      const nb::gil_scoped_release others_run;
      return bounds(network, questions, options);
    };
    return as_bounds(answer());
  });
}

/// What a job fills in. Python looks at it only once that job has ended.
struct AccuracyOutcome {
  CertifiedAccuracy accuracy;
  /// The first few, at which a module is compared with its export.
  std::vector<std::vector<double>> counterexamples;

  void note(const PointResult& point, Result& summary) {
    constexpr std::size_t most_counterexamples = 8;
    if (!point.error.empty())
      throw InputError(fmt::format("point {}: {}", point.point, point.error));
    if (point.result.counterexample && counterexamples.size() < most_counterexamples)
      counterexamples.push_back(point.result.counterexample->inputs);
    for (const std::string& each : point.result.warnings) {
      if (std::ranges::count(summary.warnings, each) == 0) summary.warnings.push_back(each);
    }
  }
};

void bind_accuracy(nb::module_& module) {
  nb::class_<Fraction>(module, "Fraction")
      .def(nb::init<double, double>())
      .def_ro("numerator", &Fraction::numerator)
      .def_ro("denominator", &Fraction::denominator)
      .def("__str__", [](const Fraction& radius) { return to_text(radius); });
  module.def("read_radii", &read_radii);
  nb::class_<AccuracyOutcome>(module, "AccuracyOutcome")
      .def(nb::init<>())
      .def_ro("counterexamples", &AccuracyOutcome::counterexamples)
      .def("points",
           [](const AccuracyOutcome& outcome) {
             nb::list points;
             for (const PointResult& point : outcome.accuracy.results) {
               std::vector<std::string> verdicts;
               verdicts.reserve(point.verdicts.size());
               for (const Verdict each : point.verdicts) verdicts.emplace_back(verdict_name(each));
               const Radius radius = point.result.radius.value_or(Radius());
               points.append(nb::make_tuple(verdicts, radius.robust_at, radius.violated_at));
             }
             return points;
           })
      .def("to_svg", [](const AccuracyOutcome& outcome) { return to_svg(outcome.accuracy); })
      .def("to_html",
           [](const AccuracyOutcome& outcome, const Network& network, const RadiusQuestion& asked) {
             return to_html(outcome.accuracy, network, asked);
           });
  // The job's own result has only the warnings.
  module.def(
      "certified_accuracy",
      [](const Options& options, const Network& network, const RadiusQuestion& question,
         const Matrix& coordinates, const std::vector<std::size_t>& labels,
         AccuracyOutcome& outcome) {
        std::vector<LabelledPoint> points(coordinates.shape(0));
        for (std::size_t i = 0; i < points.size(); ++i) {
          points[i].coordinates = row_of(coordinates, i);
          if (!labels.empty()) points[i].label = labels.at(i);
        }
        auto work = [network, question, &outcome, data = std::move(points)](const Options& given) {
          Result summary;
          const auto note = [&](const PointResult& point) { outcome.note(point, summary); };
          outcome.accuracy = certified_accuracy(network, question, data, given, note);
          return summary;
        };
        return std::make_unique<Job>(options, std::move(work), std::nullopt);
      },
      nb::keep_alive<0, 6>());
}

}  // namespace

void bind_measures(nb::module_& module) {
  bind_bounds(module);
  bind_accuracy(module);
}

}  // namespace provenn::python
