#include "formats/onnx/operators/interpolation.hpp"

namespace provenn::onnx {

std::int64_t pixel_below(const Rational& coordinate) {
  if (abs(coordinate) > 4 * largest_size) fail("a coordinate is far outside the image");
  mpz_class whole;
  mpz_fdiv_q(whole.get_mpz_t(), coordinate.get_num_mpz_t(), coordinate.get_den_mpz_t());
  return whole.get_si();
}

Taps Interpolation::around(const Rational& coordinate) const {
  constexpr int widest_reach = 1 << 16;
  const Rational reach = (is_cubic ? 2 : 1) / shrink;
  if (reach > widest_reach) fail<Unsupported>("it averages over too many pixels");
  const Rational& a = cubic_coefficient;
  const std::int64_t last = pixel_below(coordinate + reach);
  Taps taps;
  for (std::int64_t pixel = pixel_below(coordinate - reach) + 1; pixel <= last; ++pixel) {
    const Rational d = abs(coordinate - pixel) * shrink;
    if (!is_cubic) {
      taps.push_back({pixel, 1 - d});
    } else if (d <= 1) {
      taps.push_back({pixel, ((a + 2) * d - (a + 3)) * d * d + 1});
    } else {
      taps.push_back({pixel, a * (((d - 5) * d + 8) * d - 4)});
    }
  }
  return taps;
}

}  // namespace provenn::onnx
