#pragma once

#include <nanobind/nanobind.h>

namespace provenn::python {

/// Adds the questions on runs: those on a system, and those on a JANI model.
void bind_models(nanobind::module_& module);

}  // namespace provenn::python
