#pragma once

#include <array>

#include "exact/interval.hpp"
#include "model/function.hpp"

// Lines and planes through smooth functions, each with an enclosure of what it leaves over. Slopes
// are guesses, and the enclosures are rigorous for any slope.
namespace provenn::systems {

/// f(x) lies in slope · x + gap, and in `range`.
struct Linearisation {
  double slope = 0;
  Interval gap = Interval::whole();
  Interval range = Interval::whole();
};

/// For every x in `bounds`. The slope is the chord's, which leaves the least gap if f is convex.
Linearisation linearise(const Function& function, Interval bounds);

/// f(x) lies in slope · (x - middle) + bend · (x - middle)² + gap.
struct Parabola {
  double middle = 0;
  double slope = 0;
  double bend = 0;
  Interval gap = Interval::whole();
};

/// For a sigmoid or a tanh, and every x in `bounds`, which must be finite and not a point.
Parabola fit_parabola(const Function& function, Interval bounds);

/// The product f(u) · g(v) of a recurrent cell: a gate times what it lets through.
struct Gate {
  struct Factor {
    const Function* function = nullptr;  ///< A sigmoid, a tanh, or none for the identity.
    Interval bounds{};                   ///< Of its argument. They are finite, and not a point.
  };
  static bool takes(const Function* function) {
    return function == &functions::sigmoid || function == &functions::tanh;
  }

  Factor left{};
  Factor right{};
  /// With both arguments scaled to run from -1 to 1, these enclose their sum and their difference.
  Interval sum{-2, 2};
  Interval difference{-2, 2};
};

/// f(u) · g(v) lies in left_slope · u + right_slope · v + gap.
struct Plane {
  double left_slope = 0;
  double right_slope = 0;
  Interval gap{};
};

/// One relaxation for all three operations (Ryou et al. 2021), on the octagon of the arguments.
Plane linearise(const Gate& gate);

/// f(u) · g(v) lies in the plane plus two terms factor · (left · u + right · v + offset)².
struct Quadric {
  struct Square {
    double factor = 0;
    double left = 0;
    double right = 0;
    double offset = 0;
  };

  Plane plane{};
  std::array<Square, 2> squares{};
};

/// The same to second order, which leaves a gap of the third.
Quadric fit_quadric(const Gate& gate);

}  // namespace provenn::systems
