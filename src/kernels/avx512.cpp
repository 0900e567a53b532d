#include "kernels/loops.hpp"

namespace provenn::kernels {

extern const Kernels avx512 = kernels_of_width<8>("avx512");

}  // namespace provenn::kernels
