#include "socket_dispatcher.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <nlohmann/json.hpp>

namespace provenn {
namespace {

using Message = nlohmann::json;

std::string json_line(const Message& message) {
  return message.dump(-1, ' ', false, Message::error_handler_t::replace) + '\n';
}

}  // namespace

void SocketDispatcher::start(std::size_t id, const std::string& task,
                             const std::map<std::string, std::string>& files) {
  send(json_line({{"start", id}, {"task", task}, {"files", files}}));
}

void SocketDispatcher::cancel(std::size_t id) { send(json_line({{"cancel", id}})); }

// If the other end has gone, `receive` finds that out after the replies that it left.
void SocketDispatcher::send(const std::string& line) {
  for (std::string_view rest = line; !rest.empty();) {
    const ssize_t count = ::send(socket_, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) return;
    if (count > 0) rest.remove_prefix(count);
  }
}

std::optional<Dispatcher::Reply> SocketDispatcher::receive(std::chrono::milliseconds wait) {
  while (received_.find('\n') == std::string::npos) {
    pollfd waiting{.fd = socket_, .events = POLLIN, .revents = 0};
    if (lost_ || poll(&waiting, 1, static_cast<int>(wait.count())) <= 0) return std::nullopt;
    std::array<char, 1 << 16> buffer{};
    const ssize_t count = recv(socket_, buffer.data(), buffer.size(), 0);
    lost_ = count <= 0;
    if (count > 0) received_.append(buffer.data(), count);
  }
  const std::size_t end = received_.find('\n');
  const Message message = Message::parse(received_.substr(0, end));
  received_.erase(0, end + 1);
  return Reply{message.at("id"), message.value("output", ""), message.value("failure", "")};
}

}  // namespace provenn
