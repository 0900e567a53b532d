#pragma once

#include <fmt/core.h>

#include <utility>

#include "provenn/error.hpp"

namespace provenn {

/// Throws an error whose message is formatted as by `fmt::format`.
template <typename Error = InputError, typename... Arguments>
[[noreturn]] void fail(fmt::format_string<Arguments...> message, Arguments&&... arguments) {
  throw Error(fmt::format(message, std::forward<Arguments>(arguments)...));
}

}  // namespace provenn
