#pragma once

#include "record/profile.h"
#include "support/descriptor.h"

#include <span>

namespace heddle::record {

/// The file to which one process adds each launch and transfer as it ends, so that what is finished
/// outlives a crash or Ctrl-C. Throws `Error` if it cannot be written.
class Journal {
public:
  explicit Journal(const std::string& folder);

  /// Returns its number, for `Launch::kernel`. Its counters come with its launches.
  uint32_t add(const Kernel& kernel);
  /// Returns its number, for `Kernel::ptx`. The same text is written only once.
  uint32_t addPtx(const std::string& text);
  void add(const Launch& launch, std::span<const InstructionCounters> counters);
  void add(const Transfer& transfer);
  void addUntimedLaunch();

private:
  void write(std::string_view bytes);

  std::string path_;
  Descriptor file_;
  uint32_t kernels_ = 0;
  std::vector<std::string> ptxDigests_;
};

/// Gathers the journals in `folder`, process after process.
Profile readJournals(const std::string& folder);

} // namespace heddle::record
