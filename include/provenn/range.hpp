#pragma once

#include "provenn/provenn.hpp"

namespace provenn {

/// Brackets each output's least and greatest value, to `precision`, over the specification's input
/// region. At a limit, the result has the brackets so far. Throws `InputError` as `verify` does.
Result output_range(const Network& network, const Specification& specification,
                    double precision = 1e-4, const Options& options = {});

}  // namespace provenn
