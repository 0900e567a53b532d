#include "kernels/kernels.hpp"

#include "kernels/loops.hpp"

namespace provenn::kernels {

extern const Kernels avx2;
extern const Kernels avx512;

std::vector<Kernels> available() {
  // Two doubles are what every 64-bit processor has: SSE2 on x86, and NEON on Arm.
  std::vector<Kernels> sets{kernels_of_width<2>("baseline")};
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    sets.push_back(avx2);
    if (__builtin_cpu_supports("avx512f")) sets.push_back(avx512);
  }
#endif
  return sets;
}

const Kernels& widest() {
  static const Kernels chosen = available().back();
  return chosen;
}

}  // namespace provenn::kernels
