#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>

#include "provenn/cluster.hpp"

namespace provenn {

/// The link to `provenn.cluster`, which runs `provenn work` on other machines. Each message is a
/// line of JSON, and `python/provenn/cluster/_dispatcher.py` is the other end.
class SocketDispatcher final : public Dispatcher {
 public:
  explicit SocketDispatcher(int socket) : socket_(socket) {}

  void start(std::size_t id, const std::string& task,
             const std::map<std::string, std::string>& files) override;
  void cancel(std::size_t id) override;
  std::optional<Reply> receive(std::chrono::milliseconds wait) override;
  bool lost() const override { return lost_; }

 private:
  void send(const std::string& line);

  int socket_;
  std::string received_;
  bool lost_ = false;
};

}  // namespace provenn
