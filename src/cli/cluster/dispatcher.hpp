#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>

namespace provenn {

/// The link to `provenn.cluster`, which has tasks done on other machines. It knows nothing of what
/// they mean: it copies a task's files, runs `provenn work` on it, and repeats it if that machine
/// is lost. Each message is a line of JSON; `python/provenn/cluster/_dispatcher.py` is the other
/// end.
class Dispatcher {
 public:
  struct Reply {
    std::size_t id = 0;
    std::string output{};
    std::string failure{};  ///< Why there is no output, if there is none.
  };

  explicit Dispatcher(int socket) : socket_(socket) {}

  /// `files` gives, for each path that the task opens, where its contents are.
  void start(std::size_t id, const std::string& task,
             const std::map<std::string, std::string>& files);
  /// The task's reply may still come.
  void cancel(std::size_t id);

  /// The next reply, if one comes within that time.
  std::optional<Reply> receive(int milliseconds);
  /// The other end has gone, and no further reply will come.
  bool lost() const { return lost_; }

 private:
  void send(const std::string& line);

  int socket_;
  std::string received_;
  bool lost_ = false;
};

}  // namespace provenn
