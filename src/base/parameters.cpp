#include "base/parameters.hpp"

#include <random>
#include <string_view>

namespace provenn {

// Each constant has a generator of its own, so that adding one does not change what others draw.
Parameters Parameters::drawn(std::uint64_t seed) {
  const auto draw = [&](std::string_view name, double usual, double least, double most) {
    std::uint64_t mixed = seed;
    for (const char letter : name) mixed = mixed * 1'000'003 + letter;
    std::mt19937_64 random(mixed);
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
  parameters.name = static_cast<type>(draw(#name, usual, least, most));
#include "base/parameters.def"
#undef PARAMETER
  return parameters;
}

}  // namespace provenn
