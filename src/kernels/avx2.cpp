#include "kernels/loops.hpp"

namespace provenn::kernels {

extern const Kernels avx2 = kernels_of_width<4>("avx2");

}  // namespace provenn::kernels
