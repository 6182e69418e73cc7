#pragma once

#include "device/grid.h"
#include "record/journal.h"
#include "timing/grid.h"

namespace heddle::device {
class Library;
class System;
} // namespace heddle::device

namespace heddle::profile {

/// Chooses the launches to time, and makes them ready for the model.
class Launches {
public:
  Launches(device::System& system, const record::Options& options, record::Journal& journal);
  ~Launches();

  /// For each launch, in order.
  bool choose(const device::Grid& task);
  /// Assembles and compiles its kernel if need be. If that fails, or the launch does not fit
  /// the board, it gives null, and says why once for each kernel.
  std::unique_ptr<timing::Grid> prepare(device::Grid& task);

private:
  struct Code;

  void load(Code& code, const device::Function& function);
  std::function<bool(uint64_t)> hostMemoryTest() const;

  device::System& system_;
  const record::Options& options_;
  record::Journal& journal_;
  uint64_t matches_ = 0;
  std::map<std::pair<std::shared_ptr<device::Library>, uint32_t>, std::unique_ptr<Code>> kernels_;
  uint64_t nextCodeAddress_ = 0;
};

} // namespace heddle::profile
