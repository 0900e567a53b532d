#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/context.hpp"

namespace provenn {

/// A context of Z3 that works on a thread of its own, while the caller watches the limits. Z3
/// ignores an interrupt in some of its phases, and takes long to free a large formula. So the
/// caller waits for neither: the thread is left to stop and to clean up by itself.
class Z3Thread {
 public:
  /// The first of these loads Z3's library.
  explicit Z3Thread(Context& context);
  ~Z3Thread();
  Z3Thread(const Z3Thread&) = delete;
  Z3Thread& operator=(const Z3Thread&) = delete;

  /// Runs commands of SMT-LIB 2, and returns their output. Throws `Stopped` at the context's
  /// limits, and must not be called again after that.
  std::string evaluate(std::string_view commands);

 private:
  struct Shared;

  bool must_hurry() const;

  Context& context_;
  std::shared_ptr<Shared> shared_;
};

}  // namespace provenn
