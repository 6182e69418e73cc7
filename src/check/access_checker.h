#pragma once

#include "check/block_order.h"
#include "jit/runtime/native.h"

namespace heddle::check {

/// Checks the memory accesses of one block at a time: bounds, unwritten bytes and races.
class AccessChecker {
public:
  AccessChecker(Run& run, Launch& launch, BlockOrder& order, const jit::Launch& view);

  void start(uint32_t block, std::span<const std::byte> shared);
  /// At the probe of a load, store or atomic.
  void access(uint32_t warp, const jit::NativeCall& call);
  /// At that of an asynchronous copy.
  void copy(uint32_t warp, const jit::NativeCall& call);

private:
  /// One warp's access, and the lane in hand.
  struct Request {
    const Site& site;
    const jit::NativeCall& call;
    uint32_t warp;
    bool isWrite;
    ir::Space space;
    unsigned row = 0; ///< Of the addresses.
    uint32_t lanes = static_cast<uint32_t>(call.mask);
    uint32_t bytes = site.bytes;
    Strength strength = site.strength;

    Access access{};
    uint64_t address = 0;
    Region* region = nullptr; ///< Null in shared memory.
    uint32_t garbageLanes = 0;

    unsigned addressBits() const { return row == 0 ? site.addressBits : site.sourceAddressBits; }
  };
  /// Lanes that hold garbage from one load, which is a finding if they use it.
  struct Suspect {
    uint32_t site = 0, lanes = 0;
    std::array<uint64_t, warpSize> addresses{}; ///< Generic.
  };

  void check(Request& request);
  void select(Request& request, unsigned lane) const;
  bool enter(Request& request);
  template <bool isWrite>
  uint32_t sweep(Request& request, uint32_t lanes);
  bool inspect(Request& request, unsigned lane, const Shadow& shadow, uint64_t begin, uint64_t end);
  bool isInWindow(uint64_t address) const;
  uint64_t genericAddress(const Request& request, unsigned lane) const;
  Region* enterRegion(Request& request);

  bool precedes(const Access& earlier, bool wasWrite, uint32_t thread) const;
  bool compare(const Request& request, const Access& earlier, bool wasWrite, uint64_t word);
  bool storesSameValue(const Request& request, uint64_t word) const;
  void compareWithTransfers(const Request& request);

  void suspect(Request& request);
  void followSuspects(const Request& request);
  void reportGarbage(uint32_t site, uint32_t thread, uint64_t address, const Site* use);
  void reportAddress(Kind kind, const Request& request);
  /// A finding about a generic address, whose message is `lead` and then the place.
  Finding findingAt(uint64_t address, std::string_view lead, std::vector<Event> events) const;
  std::string describeShared(uint64_t offset) const;

  Run& run_;
  Launch& launch_;
  BlockOrder& order_;
  const uint64_t addressBase_, sharedWindow_, sharedEnd_;
  std::vector<SharedVariable> sharedVariables_;
  std::vector<uint8_t> freshStates_;
  Shadow sharedShadow_;

  uint32_t block_ = 0;
  std::span<const std::byte> shared_;
  std::vector<std::vector<Suspect>> suspects_; ///< By warp.
  std::vector<Region*> lastRegions_;           ///< By site.
  uint64_t regionsVersion_ = 0;
};

} // namespace heddle::check
