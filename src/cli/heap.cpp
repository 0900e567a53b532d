#include "heap.hpp"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

namespace provenn {

// NOLINTBEGIN(concurrency-mt-unsafe, *-no-malloc): it runs before any thread, and is about malloc.
void prepare_heap() {
#if defined(__GLIBC__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
  constexpr int megabyte = 1 << 20;
  mallopt(M_MMAP_THRESHOLD, 32 * megabyte);
  mallopt(M_TRIM_THRESHOLD, 128 * megabyte);

  // The heap grows once, by address space alone, and that part takes huge pages as it is touched.
  char* const start = static_cast<char*>(sbrk(0));
  mallopt(M_TOP_PAD, 96 * megabyte);
  void* const volatile more = std::malloc(megabyte);
  std::free(more);
  mallopt(M_TOP_PAD, megabyte);
  madvise(start, static_cast<char*>(sbrk(0)) - start, MADV_HUGEPAGE);
#endif
}
// NOLINTEND(concurrency-mt-unsafe, *-no-malloc)

}  // namespace provenn
