#include "base/available_memory.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>
#include <string>

namespace provenn {
namespace {

class AvailableMemory : public testing::Test {
 protected:
  void SetUp() override { write("proc/meminfo", "MemTotal: 9000 kB\nMemAvailable:    8000 kB\n"); }
  void TearDown() override { std::filesystem::remove_all(root); }

  void write(const std::string& file, const std::string& text) const {
    std::filesystem::create_directories((root / file).parent_path());
    std::ofstream(root / file) << text;
  }

  std::filesystem::path root = testing::TempDir() + "provenn-root-" + std::to_string(getpid());
};

TEST_F(AvailableMemory, IsTheMachinesWhereNoGroupHasALimit) {
  write("proc/self/cgroup", "0::/user/job\n");
  write("sys/fs/cgroup/user/job/memory.max", "max\n");
  EXPECT_EQ(available_memory(root), 8000 * 1024);
}

TEST_F(AvailableMemory, IsWhatTheTightestGroupHasLeft) {
  write("proc/self/cgroup", "0::/user/job\n");
  write("sys/fs/cgroup/user/job/memory.max", "5000\n");
  write("sys/fs/cgroup/user/memory.max", "6000\n");
  write("sys/fs/cgroup/user/memory.stat", "anon 2000\nfile 3000\n");
  EXPECT_EQ(available_memory(root), 4000);
}

TEST_F(AvailableMemory, IsAContainersUnderVersion1) {
  write("proc/self/cgroup", "5:cpu:/docker/a\n4:memory:/docker/a\n");
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "7000\n");
  write("sys/fs/cgroup/memory/memory.stat", "rss 1\ntotal_rss 500\n");
  EXPECT_EQ(available_memory(root), 6500);
}

}  // namespace
}  // namespace provenn
