#include "formats/onnx/storage.hpp"

#include <algorithm>
#include <bit>
#include <cassert>
#include <charconv>
#include <cmath>
#include <cstring>
#include <fstream>
#include <limits>
#include <system_error>

#include "formats/file.hpp"
#include "formats/onnx/tensor.hpp"

namespace provenn::onnx {
namespace {

namespace fs = std::filesystem;

static_assert(std::endian::native == std::endian::little, "ONNX stores numbers little-endian");

struct Float16 {
  std::uint16_t bits;

  explicit operator double() const {
    const auto exponent = static_cast<int>(bits >> 10U & 0x1fU);
    const double fraction = bits & 0x3ffU;
    double magnitude = std::ldexp(exponent == 0 ? 2 * fraction : 0x400 + fraction, exponent - 25);
    if (exponent == 0x1f)
      magnitude = fraction == 0 ? infinity : std::numeric_limits<double>::quiet_NaN();
    return bits >> 15U == 0 ? magnitude : -magnitude;
  }
};

struct BrainFloat16 {
  std::uint16_t bits;

  explicit operator double() const { return std::bit_cast<float>(std::uint32_t{bits} << 16U); }
};

/// Calls `visitor` with a value of the C++ type that is laid out as the ONNX type is.
template <typename Visitor>
auto with_element(std::int64_t type_code, const Visitor& visitor) {
  assert(type_of(type_code) != Type::other);
  const std::string name = type_name(type_code);
  if (name == "float32") return visitor(float{});
  if (name == "float64") return visitor(double{});
  if (name == "float16") return visitor(Float16{});
  if (name == "bfloat16") return visitor(BrainFloat16{});
  if (name == "int64") return visitor(std::int64_t{});
  if (name == "int32") return visitor(std::int32_t{});
  if (name == "int16") return visitor(std::int16_t{});
  if (name == "int8") return visitor(std::int8_t{});
  if (name == "uint64") return visitor(std::uint64_t{});
  if (name == "uint32") return visitor(std::uint32_t{});
  if (name == "uint16") return visitor(std::uint16_t{});
  return visitor(std::uint8_t{});
}

std::size_t numbers_in_a_unit(std::int64_t type_code) {
  const Type type = type_of(type_code);
  if (type == Type::int2 || type == Type::uint2) return 4;
  return type == Type::int4 || type == Type::uint4 ? 2 : 1;
}

std::uint64_t entry_or(const std::map<std::string, std::string>& entries, const std::string& key,
                       std::uint64_t fallback) {
  const auto entry = entries.find(key);
  if (entry == entries.end()) return fallback;
  const std::string& text = entry->second;
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) {
    fail("the {} of its external data, `{}`, is not a number of bytes", key, text);
  }
  return number;
}

bool is_below(const fs::path& file, const fs::path& folder) {
  return !folder.empty() && std::ranges::mismatch(folder, file).in1 == folder.end();
}

/// The file that a `location` names. It must be in or below the model's folder: a model from a
/// stranger must not be able to read the user's other files.
fs::path locate_external_data(const std::string& location, const fs::path& model) {
  const fs::path relative = fs::path(location).lexically_normal();
  if (relative.empty() || relative.is_absolute() || *relative.begin() == "..") {
    fail("its external data `{}` must be in the model's own folder", location);
  }
  std::error_code error;
  if (!fs::is_regular_file(model, error)) {
    fail("its external data `{}` must be in the model's own folder, so the model must be a file",
         location);
  }
  // Where the model is a link, as in download caches, the folder that it leads to counts too. For
  // /dev/stdin only that one does, or the model could name all that is in /dev/shm.
  const fs::path linked_folder = fs::canonical(model, error).parent_path();
  fs::path folder = fs::canonical(fs::absolute(model, error).parent_path(), error);
  if (folder == "/dev") folder = linked_folder;
  fs::path file = fs::canonical(folder / relative, error);
  if (error) file = fs::canonical(linked_folder / relative, error);
  if (error || !fs::is_regular_file(file, error)) {
    fail("its external data file `{}` is missing; keep it in the model's folder", location);
  }
  if (!is_below(file, folder) && !is_below(file, linked_folder)) {
    fail("its external data `{}` is a link that leaves the model's own folder", location);
  }
  return file;
}

}  // namespace

std::size_t stored_bytes(std::size_t count, std::int64_t type_code) {
  const std::size_t units =
      (count + numbers_in_a_unit(type_code) - 1) / numbers_in_a_unit(type_code);
  return units * with_element(type_code, [](auto element) { return sizeof element; });
}

std::vector<double> unpack_numbers(std::vector<double> numbers, std::size_t count,
                                   std::int64_t type_code) {
  const std::size_t per_byte = numbers_in_a_unit(type_code);
  if (per_byte == 1) return numbers;
  if (numbers.size() != stored_bytes(count, type_code)) {
    fail("{} bytes do not hold {} {} values", numbers.size(), count, type_name(type_code));
  }
  const std::size_t bits = 8 / per_byte;
  const Interval range = range_of(type_of(type_code));
  std::vector<double> fields(count);
  for (std::size_t i = 0; i < count; ++i) {
    const auto byte = static_cast<unsigned>(static_cast<std::int32_t>(numbers[i / per_byte]));
    const double field = (byte >> (i % per_byte * bits)) % (1U << bits);
    fields[i] = field > range.upper ? field - (range.width() + 1) : field;
  }
  return fields;
}

std::vector<double> decode_numbers(std::string_view bytes, std::int64_t type_code) {
  return with_element(type_code, [&](auto element) {
    if (bytes.size() % sizeof element != 0) {
      fail("its {} bytes are no whole number of {} values", bytes.size(), type_name(type_code));
    }
    std::vector<double> numbers(bytes.size() / sizeof element);
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      std::memcpy(&element, bytes.data() + i * sizeof element, sizeof element);
      numbers[i] = static_cast<double>(element);
    }
    return numbers;
  });
}

std::string read_external_data(const std::map<std::string, std::string>& entries, std::size_t size,
                               const fs::path& model, Context& context) {
  if (!entries.contains("location")) fail("its external data has no location");
  const std::string& location = entries.at("location");
  const fs::path file = locate_external_data(location, model);
  if (context.on_open) context.on_open(model.parent_path() / location, file);
  const std::uint64_t offset = entry_or(entries, "offset", 0);
  const std::uint64_t length = entry_or(entries, "length", size);
  if (length != size) fail("its shape needs {} bytes, but its external data has {}", size, length);

  std::ifstream stream(file, std::ios::binary | std::ios::ate);
  if (!stream) fail("its external data file `{}` cannot be read", location);
  const auto available = static_cast<std::uint64_t>(stream.tellg());
  std::string bytes(std::min<std::size_t>(available, lfs_signature.size()), '\0');
  stream.seekg(0).read(bytes.data(), std::ssize(bytes));
  if (bytes == lfs_signature) {
    fail("its external data file `{}` is a Git LFS pointer; run `git lfs pull`", location);
  }
  if (offset > available || size > available - offset) {
    fail("its external data file `{}` is cut off at {} bytes", location, available);
  }

  constexpr std::size_t chunk = std::size_t{1} << 24;
  context.check_room(size);
  bytes.resize(size);
  stream.seekg(static_cast<std::streamoff>(offset));
  for (std::size_t done = 0; done < size; done += chunk) {
    context.check();
    stream.read(bytes.data() + done, static_cast<std::streamsize>(std::min(chunk, size - done)));
  }
  if (!stream) fail("its external data file `{}` cannot be read", location);
  return bytes;
}

}  // namespace provenn::onnx
