#include "base/parameters.hpp"

#include <random>

namespace provenn {

Parameters Parameters::drawn(std::uint64_t seed) {
  std::mt19937_64 random(seed);
  const auto draw = [&](double usual, double least, double most) {
    switch (random() % 4) {
      case 0:
        return usual;
      case 1:
        return least;
      case 2:
        return most;
      default:
        return std::uniform_real_distribution(least, most)(random);
    }
  };
  Parameters parameters;
#define PARAMETER(type, name, usual, least, most)         \
  static_assert((least) <= (usual) && (usual) <= (most)); \
  parameters.name = static_cast<type>(draw(usual, least, most));
#include "base/parameters.def"
#undef PARAMETER
  return parameters;
}

}  // namespace provenn
