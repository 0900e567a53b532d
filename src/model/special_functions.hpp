#pragma once

#include "model/function.hpp"

// The smooth functions that only networks use, and that the system language does not have.
namespace provenn::functions {

extern const Function acos;
extern const Function acosh;
extern const Function asin;
extern const Function asinh;
extern const Function atanh;
extern const Function cosh;
extern const Function erf;
extern const Function sinh;
extern const Function softplus;  ///< log(1 + exp(x))
extern const Function tan;

// Each of these is x times a gate that rises from 0 to 1. As one unit it has far tighter bounds
// than as a product.
extern const Function gelu;       ///< x (1 + erf(x / √2)) / 2
extern const Function erf_unit;   ///< x (1 + erf(x)) / 2, for a GELU whose √2 was rounded.
extern const Function gelu_tanh;  ///< x (1 + tanh(√(2/π) (x + 0.044715 x³))) / 2
/// The same with `float32_gelu_scale` and `float32_gelu_cubic` for the two constants.
extern const Function gelu_tanh_float32;
extern const Function mish;  ///< x tanh(softplus(x))
extern const Function silu;  ///< x sigmoid(x)

inline constexpr double float32_gelu_scale = 0.7978845608028654F;
inline constexpr double float32_gelu_cubic = 0.044715F;

}  // namespace provenn::functions
