#include "cli/cluster/dispatcher.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>

#include "cli/cluster/task.hpp"

namespace provenn {

void Dispatcher::start(std::size_t id, const std::string& task,
                       const std::map<std::string, std::string>& files) {
  send(line_of({{"start", id}, {"task", task}, {"files", files}}));
}

void Dispatcher::cancel(std::size_t id) { send(line_of({{"cancel", id}})); }

// If the other end has gone, `receive` finds that out after the replies that it left.
void Dispatcher::send(const std::string& line) {
  for (std::string_view rest = line; !rest.empty();) {
    const ssize_t count = ::send(socket_, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) return;
    if (count > 0) rest.remove_prefix(count);
  }
}

std::optional<Dispatcher::Reply> Dispatcher::receive(int milliseconds) {
  while (received_.find('\n') == std::string::npos) {
    pollfd waiting{.fd = socket_, .events = POLLIN, .revents = 0};
    if (lost_ || poll(&waiting, 1, milliseconds) <= 0) return std::nullopt;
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
