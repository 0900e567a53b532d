#pragma once

#include <nanobind/nanobind.h>

namespace provenn::python {

/// Adds `bounds` and `certified_accuracy`, whose questions and answers are arrays.
void bind_measures(nanobind::module_& module);

}  // namespace provenn::python
