#include "formats/file.hpp"

#include <fcntl.h>
#include <iconv.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <new>
#include <string_view>
#include <system_error>
#include <utility>

#include "formats/fail.hpp"

namespace provenn {
namespace {

namespace fs = std::filesystem;

/// The most that is read or unpacked between two looks at the limits.
constexpr std::size_t chunk = std::size_t{1} << 20;

[[noreturn]] void fail_with_errno(const fs::path& path) {
  if (errno == ENOENT) fail("{}: no such file", path.string());
  fail("{}: cannot be read: {}", path.string(), std::generic_category().message(errno));
}

/// Makes sure that `bytes` has space after its first `used`, guessing `expected` in all.
void make_room(std::string& bytes, std::size_t used, std::size_t expected, Context& context) {
  context.check();
  if (used < bytes.size()) return;
  const std::size_t size = expected > used ? std::min(expected, used + chunk) : used + chunk;
  if (size > bytes.capacity()) {
    const std::size_t capacity = std::max({expected, size, 2 * used});
    context.check_room(capacity);
    bytes.reserve(capacity);
  }
  bytes.resize(size);
}

std::string read_raw(const fs::path& path, Context& context) {
  // Without O_NONBLOCK, a pipe that nobody writes to would outlast the time limit.
  int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) fail_with_errno(path);
  const auto close_file = [](const int* opened) { close(*opened); };
  const std::unique_ptr<int, decltype(close_file)> closer(&descriptor);

  struct stat status{};
  if (fstat(descriptor, &status) != 0) fail_with_errno(path);
  if (S_ISDIR(status.st_mode)) fail("{}: this is a folder, not a file", path.string());

  std::string bytes;
  std::size_t used = 0;
  while (true) {
    make_room(bytes, used, static_cast<std::size_t>(status.st_size) + 1, context);
    constexpr int patience_in_milliseconds = 50;
    pollfd waiting{.fd = descriptor, .events = POLLIN, .revents = 0};
    if (!S_ISREG(status.st_mode) && poll(&waiting, 1, patience_in_milliseconds) <= 0) continue;
    const ssize_t count = read(descriptor, bytes.data() + used, bytes.size() - used);
    if (count == 0) break;
    if (count > 0) {
      used += static_cast<std::size_t>(count);
    } else if (errno != EINTR && errno != EAGAIN) {
      fail_with_errno(path);
    }
  }
  bytes.resize(used);
  return bytes;
}

bool is_gzip(std::string_view bytes) { return bytes.starts_with("\x1f\x8b"); }

/// What the trailer claims, as far as deflate could achieve it. It is only a hint.
std::size_t unpacked_size(std::string_view packed) {
  constexpr std::size_t best_ratio = 1032;
  constexpr std::size_t largest_hint = 256 * chunk;
  std::size_t size = 0;
  for (std::size_t i = 1; i <= std::min<std::size_t>(4, packed.size()); ++i) {
    size = size << 8 | static_cast<unsigned char>(packed[packed.size() - i]);
  }
  return size <= std::min(best_ratio * packed.size(), largest_hint) ? size : 0;
}

// A megabyte of gzip can hold a gigabyte. Sparse networks shrink a hundredfold, and a file that is
// one byte repeated a thousandfold, so the ratio gives that away long before the size does.
void check_growth(std::size_t packed, std::size_t unpacked, const fs::path& path) {
  constexpr std::string_view remedy = "; if that is right, unpack it with gunzip first";
  if (unpacked >= 1024 * chunk) fail("{}: it unpacks to 1 GiB or more{}", path.string(), remedy);
  if (unpacked > 64 * chunk && unpacked > 750 * packed) {
    fail("{}: it unpacks to over 750 times its size{}", path.string(), remedy);
  }
}

std::string unpack(std::string_view packed, const fs::path& path, Context& context) {
  constexpr int gzip_window = 16 + MAX_WBITS;
  z_stream stream{};
  if (inflateInit2(&stream, gzip_window) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> closer(&stream, inflateEnd);

  const std::size_t whole = packed.size();
  const std::size_t expected = unpacked_size(packed) + 1;
  std::string bytes;
  std::size_t used = 0;
  while (true) {
    make_room(bytes, used, expected, context);
    const std::size_t offered = std::min(packed.size(), chunk);
    stream.next_in = reinterpret_cast<const Bytef*>(packed.data());
    stream.avail_in = static_cast<uInt>(offered);
    stream.next_out = reinterpret_cast<Bytef*>(bytes.data() + used);
    stream.avail_out = static_cast<uInt>(bytes.size() - used);
    const int status = inflate(&stream, Z_NO_FLUSH);
    packed.remove_prefix(offered - stream.avail_in);
    used = bytes.size() - stream.avail_out;

    check_growth(whole - packed.size(), used, path);
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    if (status == Z_BUF_ERROR)
      fail("{}: the gzip data is cut off; copy the file again", path.string());
    if (status == Z_OK) continue;
    if (status != Z_STREAM_END)
      fail("{}: the gzip data is corrupt; copy the file again", path.string());
    // As gzip does, accept zero padding and further members.
    if (packed.find_first_not_of('\0') == std::string_view::npos) break;
    if (!is_gzip(packed))
      fail("{}: the gzip data is corrupt: other bytes follow its end", path.string());
    inflateReset(&stream);
  }
  bytes.resize(used);
  return bytes;
}

/// The bytes begin with a byte order mark, which `iconv` reads and drops.
std::string from_utf16(std::string bytes, const fs::path& path) {
  std::string text(2 * bytes.size(), '\0');  // Two bytes become at most three.
  char* from = bytes.data();
  char* to = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  iconv(converter, &from, &unread, &to, &room);
  iconv_close(converter);
  if (unread > 0) fail("{}: the UTF-16 text is damaged; save the file as UTF-8", path.string());
  text.resize(text.size() - room);
  return text;
}

}  // namespace

std::string read_file(const fs::path& path, Context& context) {
  if (context.on_open) context.on_open(path, path);
  std::string bytes = read_raw(path, context);
  if (is_gzip(bytes)) bytes = unpack(bytes, path, context);
  if (bytes.empty()) fail("{}: the file is empty", path.string());
  if (bytes.starts_with(lfs_signature)) {
    fail("{}: this is a Git LFS pointer, not the file itself; run `git lfs pull` to fetch it",
         path.string());
  }
  return bytes;
}

std::string decode_text(std::string bytes, const fs::path& path) {
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) {
    bytes = from_utf16(std::move(bytes), path);
  } else if (bytes.starts_with("\xef\xbb\xbf")) {
    bytes.erase(0, 3);
  }
  if (bytes.empty()) fail("{}: the file is empty", path.string());
  return bytes;
}

std::string read_text(const fs::path& path, Context& context) {
  return decode_text(read_file(path, context), path);
}

}  // namespace provenn
