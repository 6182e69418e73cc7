#include "jit/harness.h"

#include "jit/runtime/program.h"
#include "ptx/parse.h"
#include "support/error.h"

#include <algorithm>
#include <cstdlib>
#include <list>

#include <fmt/core.h>

namespace heddle::jit {

std::string testKernel(std::string_view body) {
  return fmt::format(R"(.entry k(.param .u64 a, .param .u64 b) {{
    .reg .b32 %i, %r<8>; .reg .b64 %a, %b, %p, %q; .reg .b16 %h<4>; .reg .pred %c;
    ld.param.u64 %a, [a]; ld.param.u64 %b, [b];
    mov.u32 %r0, %ctaid.x; mov.u32 %r1, %ntid.x; mov.u32 %r2, %tid.x; mad.lo.u32 %i, %r0, %r1, %r2;
    {} }})",
                     body);
}

ir::Module parseTestModule(const std::string& body) {
  return ptx::parse(".version 8.0\n.target sm_90\n.address_size 64\n" + body, "test.ptx");
}

TestLaunch::TestLaunch(const std::string& body, Dim3 grid, Dim3 block)
    : TestLaunch(parseTestModule(body), grid, block) {}

TestLaunch::TestLaunch(const ir::Module& module, Dim3 grid, Dim3 block) : grid_(grid) {
  setenv("HEDDLE_DUMP", "verify", /*replace=*/0); // It also keeps tests out of the user's cache.
  const auto index =
      std::ranges::find_if(module.functions, &ir::Declaration::isKernel) - module.functions.begin();
  const ir::Kernel kernel = ir::extractKernel(module, index, 0);
  for (const ir::Kernel::Symbol& symbol : kernel.symbols)
    symbols_.push_back(ir::functionHandle(symbol.index));
  cluster_ = kernel.declaration().requiredCluster;
  program_ = compile(kernel, Specialisation::of(grid, block, cluster_));
}

TestLaunch& TestLaunch::value(uint64_t contents) {
  parameters_.push_back(contents);
  return *this;
}

bool TestLaunch::isWarpForm() const { return program_->layout().isWarpForm; }

bool TestLaunch::isTransposed() const { return program_->layout().geometry.isTransposed; }

bool TestLaunch::offers(Tactic tactic) const { return program_->layout().tactics.has(tactic); }

std::optional<Fault> TestLaunch::run() {
  const Launch launch{.host = this,
                      .grid = grid_,
                      .parameters = std::as_bytes(std::span(parameters_)),
                      .symbols = symbols_,
                      .addressBase = ranges_.empty() ? 0 : ranges_[0].begin >> 32 << 32};
  if (cluster_) return runClusters(launch);
  const uint64_t blocksAtOnce = mayWait(*program_) ? 1 : grid_.volume();
  std::list<Executor> waiting;
  for (uint64_t next = 0; next < grid_.volume() || !waiting.empty(); next += blocksAtOnce) {
    const bool isNew = next < grid_.volume();
    if (isNew) waiting.emplace_front().bind(*program_, launch);
    const Executor::Status status =
        isNew ? waiting.front().run(next, blocksAtOnce) : waiting.front().resume();
    if (status == Executor::Status::Faulted) return waiting.front().fault();
    if (status == Executor::Status::Finished)
      waiting.pop_front();
    else
      waiting.splice(waiting.end(), waiting, waiting.begin());
  }
  return std::nullopt;
}

std::optional<Fault> TestLaunch::runClusters(const Launch& launch) const {
  std::vector<Executor> executors(cluster_->volume());
  std::vector<Executor*> members;
  for (Executor& executor : executors) {
    executor.bind(*program_, launch);
    members.push_back(&executor);
  }
  Cluster cluster(members);
  for (uint64_t index = 0; index < grid_.volume() / members.size(); ++index) {
    Executor::Status status = cluster.run(index);
    while (status == Executor::Status::Waiting) status = cluster.resume();
    if (status == Executor::Status::Faulted) return cluster.fault();
  }
  return std::nullopt;
}

std::optional<AddressRange> TestLaunch::reach(uint64_t address, bool /*forWriting*/) {
  for (const AddressRange& range : ranges_)
    if (range.begin <= address && address < range.end) return range;
  return std::nullopt;
}

void TestLaunch::call(std::string_view function, const Thread& /*thread*/,
                      std::span<const uint64_t> /*arguments*/, std::span<uint64_t> /*results*/) {
  fail("a test has no host function {}", function);
}

} // namespace heddle::jit
