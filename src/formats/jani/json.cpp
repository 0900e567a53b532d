#include "formats/jani/json.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "exact/rational.hpp"
#include "formats/file.hpp"
#include "provenn/error.hpp"

namespace provenn::jani {
namespace {

// Neither the parser nor this recurses, so any depth is safe here.
class JsonBuilder final : public nlohmann::json::json_sax_t {
 public:
  JsonBuilder(std::deque<Json>& values, std::string file, Context& context)
      : values_(values), file_(std::move(file)), key_(file_), context_(context) {}

  bool null() override { return add(Json::Type::null, "null"); }
  bool boolean(bool value) override { return add(Json::Type::boolean, value ? "true" : "false"); }
  bool number_integer(std::int64_t value) override {
    return add(Json::Type::number, std::to_string(value));
  }
  bool number_unsigned(std::uint64_t value) override {
    return add(Json::Type::number, std::to_string(value));
  }
  bool number_float(double /*nearest*/, const std::string& digits) override {
    std::string text = digits;
    std::ranges::replace(text, ',', '.');  // The parser writes the locale's decimal point.
    return add(Json::Type::number, std::move(text));
  }
  bool string(std::string& text) override { return add(Json::Type::string, text); }
  bool binary(binary_t& /*bytes*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return open(Json::Type::object); }
  bool start_array(std::size_t /*size*/) override { return open(Json::Type::array); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }
  bool key(std::string& name) override {
    key_ = name;
    return true;
  }
  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::detail::exception& error) override {
    std::string_view cause = error.what();
    cause.remove_prefix(cause.find("] ") + 2);
    throw InputError(fmt::format("{}: not JSON: {:.200}", file_, cause));
  }

 private:
  bool add(Json::Type type, std::string text) {
    if (values_.size() % 4096 == 0) context_.check();
    Json* parent = open_.empty() ? nullptr : open_.back();
    values_.push_back({type, std::move(text), std::exchange(key_, {}), parent});
    if (parent == nullptr) return true;
    values_.back().position = parent->children.size();
    parent->children.push_back(&values_.back());
    return true;
  }
  bool open(Json::Type type) {
    add(type, {});
    open_.push_back(&values_.back());
    return true;
  }
  bool close() {
    std::vector<const Json*> members;
    if (open_.back()->type == Json::Type::object) members = open_.back()->children;
    std::ranges::sort(members, {}, &Json::key);
    const auto twice = std::ranges::adjacent_find(members, {}, &Json::key);
    if (twice != members.end()) (*twice)->fail("this key stands twice in its object");
    open_.pop_back();
    return true;
  }

  std::deque<Json>& values_;
  std::string file_;
  std::string key_;
  Context& context_;
  std::vector<Json*> open_;
};

}  // namespace

const Json* Json::find(std::string_view name) const {
  if (type != Type::object) fail("expected an object");
  const auto member = std::ranges::find(children, name, &Json::key);
  return member == children.end() || (*member)->type == Type::null ? nullptr : *member;
}

const Json& Json::operator[](std::string_view name) const {
  const Json* member = find(name);
  if (member == nullptr) fail(fmt::format("`{}` is missing", name));
  return *member;
}

std::span<const Json* const> Json::elements() const {
  if (type != Type::array) fail("expected a list");
  return children;
}

std::span<const Json* const> Json::list(std::string_view name) const {
  const Json* member = find(name);
  return member != nullptr ? member->elements() : std::span<const Json* const>();
}

const std::string& Json::string() const {
  if (type != Type::string) fail("expected a string");
  return text;
}

bool Json::boolean() const {
  if (type != Type::boolean) fail("expected true or false");
  return text == "true";
}

std::int64_t Json::integer() const {
  const auto value = type == Type::number ? parse_decimal(text) : std::nullopt;
  if (!value || value->get_den() != 1 || !value->get_num().fits_sint_p())
    fail("expected an integer");
  return value->get_num().get_si();
}

std::string_view Json::op() const {
  const Json* name = type == Type::object ? find("op") : nullptr;
  return name != nullptr ? name->string() : std::string_view();
}

const std::string& Json::file() const {
  const Json* root = this;
  while (root->parent != nullptr) root = root->parent;
  return root->key;
}

std::string Json::place() const {
  std::vector<const Json*> path;
  for (const Json* at = this; at->parent != nullptr; at = at->parent) path.push_back(at);
  std::ranges::reverse(path);
  constexpr std::size_t shown = 8;  // Steps at each end of a long path.
  std::string words;
  for (std::size_t i = 0; i < path.size(); ++i) {
    if (i >= shown && i + shown < path.size()) {
      if (i == shown) words += "..";
    } else if (path[i]->parent->type == Type::array) {
      words += fmt::format("[{}]", path[i]->position);
    } else {
      words += (i == 0 ? "" : ".") + path[i]->key;
    }
  }
  return words;
}

void Json::fail(std::string_view cause) const {
  throw InputError(parent == nullptr ? fmt::format("{}: {}", key, cause)
                                     : fmt::format("{}: {}: {}", file(), place(), cause));
}

void Json::unsupported(std::string_view feature) const {
  fail(fmt::format("{} is not supported", feature));
}

const Json& JsonFiles::read(const std::filesystem::path& path, Context& context) {
  const std::string text = read_text(path, context);
  if (std::ranges::count(paths_, path) == 0) paths_.push_back(path);
  return parse(text, path, context);
}

const Json& JsonFiles::parse(const std::string& text, const std::filesystem::path& path,
                             Context& context) {
  const std::size_t root = values_.size();
  JsonBuilder builder(values_, path.string(), context);
  nlohmann::json::sax_parse(text, &builder);
  return values_[root];
}

std::filesystem::path named_file(const Json& name) {
  return std::filesystem::path(name.file()).parent_path() / name.string();
}

}  // namespace provenn::jani
