#pragma once

#include "device/memory.h"
#include "device/operation.h"
#include "jit/executor.h"

namespace heddle::device {

class Children;
class GraphEnvironment;

/// One run of a kernel. Its parts are its blocks, or its clusters if it has any.
class Grid final : public Task, public jit::Host {
public:
  /// `launch` is prepared.
  explicit Grid(Launch launch);
  ~Grid() override;

  const Launch& launch() const { return launch_; }
  Context& context() const { return context_; }
  const jit::Launch& view() const { return view_; }
  /// That of the word at which its blocks meet, or 0 unless it is cooperative.
  uint64_t barrierAddress() const;
  /// Stops the context, and says why if this is its first fault.
  void report(const jit::Fault& fault);

  /// Keeps a thread's output until the kernel ends.
  void print(Dim3 block, std::string text);
  /// The work that this kernel queues for itself.
  Children& children();
  /// See `Children::start`.
  uint64_t startChildren();
  /// Null unless it is a node of a graph that may launch graphs.
  GraphEnvironment* graphEnvironment() const { return graphEnvironment_; }
  void setGraphEnvironment(GraphEnvironment& environment);

  std::optional<jit::AddressRange> reach(uint64_t address, bool forWriting) override;
  void call(std::string_view function, const jit::Thread& thread,
            std::span<const uint64_t> arguments, std::span<uint64_t> results) override;

private:
  class WaitingBlock;
  class RunningCluster;
  struct BoundExecutor;
  struct Output {
    uint64_t block;
    std::string text;
  };

  static std::vector<std::unique_ptr<BoundExecutor>>& idleExecutors(unsigned worker);
  std::unique_ptr<Suspended> run(uint64_t first, uint64_t count, unsigned worker) override;
  TaskPtr finish() override;
  std::unique_ptr<Suspended> runClusters(uint64_t first, uint64_t count, unsigned worker);
  void bind(BoundExecutor& bound);
  /// Takes one step of an executor or a cluster, and returns whether its blocks are over.
  template <class Runner, class Step>
  bool advance(const Runner& runner, Step step);
  void passOnOutput();
  void setRegisterPair(uint32_t first, uint64_t value);
  template <class Runner>
  bool reportIdling(Runner& runner, bool hasUnstarted);

  const Launch launch_;
  Context& context_;
  const std::shared_ptr<const ReachMap> reach_;
  std::optional<Buffer> barrier_; ///< Of a cooperative launch.
  jit::Launch view_;
  uint32_t clusterBlocks_ = 0; ///< 0 without clusters.
  GraphEnvironment* graphEnvironment_ = nullptr;

  std::mutex mutex_;
  std::vector<Output> output_;
  std::unique_ptr<Children> children_;
};

} // namespace heddle::device
