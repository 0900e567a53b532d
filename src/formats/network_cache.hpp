#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "formats/network.hpp"

namespace provenn {

namespace tensor {
class TensorGraph;
}

/// A network's file, read when a question first needs it, and kept. Reading waits for the question
/// because it counts against its limits, and because the question gives sizes to symbolic axes.
class NetworkCache {
 public:
  /// If there are `bytes`, they are read in place of the file, which need not exist.
  NetworkCache(std::filesystem::path path, NnetScaling nnet_scaling,
               std::optional<std::string> bytes = std::nullopt)
      : path_(std::move(path)), nnet_scaling_(nnet_scaling), bytes_(std::move(bytes)) {}

  std::string source() const { return path_.string(); }
  const std::optional<std::string>& bytes() const { return bytes_; }

  /// May be called from several threads. Each caller's context gets the reader's warnings.
  std::shared_ptr<const NetworkFile> read(const InputSizes& sizes, Context& context);
  /// The outputs of a graph that was read, on tensors, for bounds on their changes. The last one is
  /// kept, since making it and its working copies of the weights costs as much as a pass of bounds.
  std::shared_ptr<const tensor::TensorGraph> tensors_of(const std::shared_ptr<const Graph>& graph,
                                                        Context& context);

 private:
  struct Reading {
    InputSizes sizes;
    std::string axes;
    std::shared_ptr<const NetworkFile> network;
    std::vector<std::string> warnings;
  };

  std::filesystem::path path_;
  NnetScaling nnet_scaling_;
  std::optional<std::string> bytes_;
  std::timed_mutex mutex_;
  std::vector<Reading> readings_;
  std::mutex tensors_mutex_;
  std::shared_ptr<const Graph> graph_of_tensors_;
  std::shared_ptr<const tensor::TensorGraph> tensors_;
};

}  // namespace provenn
