#pragma once

#include <string>

namespace provenn {

/// A solver's library, loaded on first use: loading it at every start would take longer than most
/// questions do. It is never unloaded.
class SharedLibrary {
 public:
  /// Throws `InputError`, naming the system package to install, if the file cannot be loaded.
  SharedLibrary(const std::string& file, const std::string& package);

  /// As in `find<decltype(Z3_mk_config)>("Z3_mk_config")`.
  template <typename Function>
  Function* find(const char* name) const {
    return reinterpret_cast<Function*>(address(name));
  }

 private:
  void* address(const char* name) const;

  std::string file_;
  void* handle_;
};

}  // namespace provenn
