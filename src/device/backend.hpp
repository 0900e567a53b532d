#pragma once

#include <cstddef>
#include <memory>
#include <variant>

#include "device/ascent_kernels.hpp"
#include "device/network_kernels.hpp"
#include "device/result_kernels.hpp"

// All that the engine asks of a GPU. The CUDA library implements it, and may use another C++
// runtime than the program does, so no exception crosses this interface.
namespace provenn::device {

using Kernel =
    std::variant<SparseProduct, FilterProduct, DenseProduct, SpreadRows, Evaluate, Differentiate,
                 LoadSlopes, LoadConstraints, SubstituteUnits, TakeWorstCorner, Estimate, RunUnits,
                 MoveAtoms, RestoreBest, ReportMultipliers, ReportUnits, ReportCorner, MeasureCosts,
                 ReportCostliest, Unfold>;

/// One thread's commands to a device, which are carried out in order but may be so later. Once one
/// has failed, all but `release` do nothing.
class Stream {
 public:
  virtual ~Stream() = default;

  /// Why the first command failed, or null.
  virtual const char* failure() const = 0;

  /// Memory that is all zero.
  virtual void* allocate(std::size_t bytes) = 0;
  /// It waits until no stream can be using the memory.
  virtual void release(void* memory) = 0;

  /// The source may be changed as soon as this returns.
  virtual void upload(void* to, const void* from, std::size_t bytes) = 0;
  virtual void run(const Kernel& kernel, Table table) = 0;
  /// These two return when all commands so far have been carried out. Only the first sleeps.
  virtual void wait() = 0;
  virtual void download(void* to, const void* from, std::size_t bytes) = 0;
};

/// A device. Every member may be called from any thread.
class Backend {
 public:
  virtual ~Backend() = default;

  /// Why the device cannot be used, or null.
  virtual const char* failure() const = 0;
  virtual std::size_t memory() const = 0;
  virtual std::unique_ptr<Stream> open_stream() = 0;
};

}  // namespace provenn::device

/// The entry of the CUDA library. The caller owns the result.
extern "C" provenn::device::Backend* provenn_open_cuda();
