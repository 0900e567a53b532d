#include "report/html/names.hpp"

#include <algorithm>

namespace provenn::html {

void Names::find_remarks(std::string_view specification) {
  constexpr std::string_view declaration = "(declare-const ";
  constexpr std::size_t longest = 32;
  while (!specification.empty()) {
    std::string_view line = specification.substr(0, specification.find('\n'));
    specification.remove_prefix(std::min(line.size() + 1, specification.size()));
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (const std::size_t colon = line.find(": "); line.starts_with("; ") && colon <= longest)
      remarks.emplace(line.substr(2, colon - 2), line.substr(colon + 2));
    if (!line.starts_with(declaration)) continue;
    line.remove_prefix(declaration.size());
    const std::size_t first = line.find_first_not_of("; \t\r", line.find(';'));
    if (first == std::string_view::npos || line.find('(') < first) continue;
    const std::string_view remark = line.substr(first, line.find_last_not_of(" \t\r") + 1 - first);
    if (remark.size() <= longest) remarks.emplace(line.substr(0, line.find(' ')), remark);
  }
}

std::string Names::name(Role role, std::size_t position) const {
  for (const DeclaredTensor& tensor : tensors) {
    if (tensor.role != role) continue;
    std::size_t size = 1;
    std::string index;
    for (std::size_t axis = tensor.shape.size(); axis-- > 0 && size > 0;) {
      const auto length = static_cast<std::size_t>(tensor.shape[axis]);
      if (length > 0)
        index.insert(0, (axis > 0 ? "," : "") + std::to_string(position / size % length));
      size *= length;
    }
    if (position < size) return index.empty() ? tensor.name : tensor.name + '[' + index + ']';
    position -= size;
  }
  return (role == Role::input ? "X_" : "Y_") + std::to_string(position);
}

std::string Names::label(Role role, std::size_t position) const {
  const std::string plain = name(role, position);
  const std::string said = remark_on(plain);
  return said.empty() ? plain : plain + " (" + said + ')';
}

std::string Names::remark(Role role, std::size_t position) const {
  return remark_on(name(role, position));
}

std::string Names::class_name(std::size_t output) const {
  constexpr std::string_view lead = " of class ";
  const std::string said = remark(Role::output, output);
  if (const std::size_t place = said.find(lead); place != std::string::npos)
    return said.substr(place + lead.size());
  return std::to_string(output) + (said.empty() ? "" : " (" + said + ')');
}

std::string Names::remark_on(const std::string& subject) const {
  const auto found = remarks.find(subject);
  return found == remarks.end() ? "" : found->second;
}

}  // namespace provenn::html
