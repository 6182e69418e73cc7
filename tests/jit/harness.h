#pragma once

#include "jit/executor.h"
#include "jit/runtime/tactic.h"

#include <vector>

namespace heddle::jit {

/// Parses `body` after a header for sm_90.
ir::Module parseTestModule(const std::string& body);

/// A kernel whose `body` has the thread's number in %i, and two buffers in %a and %b.
std::string testKernel(std::string_view body);

/// Runs the first kernel of some PTX on the calling thread, with no device under it.
class TestLaunch : public Host {
public:
  TestLaunch(const std::string& body, Dim3 grid, Dim3 block);
  /// A kernel with `.reqnctapercluster` runs in clusters, one after another.
  TestLaunch(const ir::Module& module, Dim3 grid, Dim3 block);

  /// Appends a pointer parameter, and lets the kernel reach exactly that memory.
  TestLaunch& buffer(auto& data) {
    const auto begin = reinterpret_cast<uint64_t>(data.data());
    ranges_.push_back({begin, begin + data.size() * sizeof data[0]});
    return value(begin);
  }
  /// Appends a 64-bit parameter.
  TestLaunch& value(uint64_t contents);

  /// Blocks that wait take turns. Gives the first fault, if there is one.
  std::optional<Fault> run();
  bool isWarpForm() const;
  bool isTransposed() const;
  bool offers(Tactic tactic) const;

  std::optional<AddressRange> reach(uint64_t address, bool forWriting) override;
  void call(std::string_view function, const Thread& thread, std::span<const uint64_t> arguments,
            std::span<uint64_t> results) override;

private:
  std::optional<Fault> runClusters(const Launch& launch) const;

  Dim3 grid_;
  std::optional<Dim3> cluster_;
  std::shared_ptr<const Program> program_;
  std::vector<uint64_t> parameters_, symbols_;
  std::vector<AddressRange> ranges_;
};

} // namespace heddle::jit
