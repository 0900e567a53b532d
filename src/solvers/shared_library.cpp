#include "solvers/shared_library.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include "provenn/error.hpp"

namespace provenn {

SharedLibrary::SharedLibrary(const std::string& file, const std::string& package)
    : file_(file), handle_(dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (handle_ == nullptr) {
    throw InputError(fmt::format(
        "this method needs {}, which cannot be loaded; install it with `apt-get install {}`", file,
        package));
  }
}

void* SharedLibrary::address(const char* name) const {
  void* found = dlsym(handle_, name);
  if (found == nullptr) throw InputError(fmt::format("{} is too old: it has no {}", file_, name));
  return found;
}

}  // namespace provenn
