#include "jit/codegen/addressing.h"
#include "jit/codegen/lane_loop.h"
#include "jit/codegen/memory.h"
#include "jit/codegen/pieces.h"
#include "jit/ops/vectors.h"

#include <bit>

namespace heddle::jit {

using ir::Instruction;
using ir::Op;

namespace {

/// One load or store, by the fastest way that its address allows: whole vectors, a gather or a
/// loop over lanes, and last the runtime.
class AccessEmitter {
public:
  AccessEmitter(const Group& group, Values& values, const Instruction& access, Val mask)
      : group_(group), builder_(group.builder), values_(values), access_(access), mask_(mask),
        addressing_(group, values, access, mask), elements_(addressing_.elements),
        isLoad_(access.op == Op::Load), bits_(8 * elements_.bytes),
        isUniform_(isLoad_ ? values.isUniform(access.result())
                           : values.isUniform(access.sources[0]) && !mayBeLocal()) {
    results_.resize(access.results.size());
    for (size_t index = 1; index < access.sources.size(); ++index)
      data_.push_back(values.narrowest(access.sources[index]));
  }

  Vals emit() {
    const Shape& shape = values_.shape(access_.sources[0]);
    const auto footprint =
        Footprint::of(shape, elements_, group_.lanes, builder_.host().vectorBits / 8, !isLoad_);
    constexpr size_t manyPieces = 8; // A gather is a little slower than those, but far less code.
    const bool isLong =
        footprint && !isUniform_ && footprint->pieces().size() >= manyPieces * elements_.count;
    if (isIndivisible())
      callRuntime();
    else if (footprint && !(isLong && gathers() && group_.plan.isLarge()))
      emitRegular(*footprint);
    else if (const auto table = addressing_.table(mostTableBytes()))
      emitTable(*table);
    else
      emitScattered();
    return results_;
  }

private:
  bool mayBeLocal() const {
    return access_.space == ir::Space::Generic && group_.plan.hasLocalMemory;
  }

  /// Programs publish a flag with its payload in one vector store, so readers must see it whole.
  bool isIndivisible() const {
    if (elements_.count == 1 || hasWindow(access_.space) || access_.detail != 0) return false;
    return access_.order != ir::Order::Weak ||
           (group_.plan.tables.layout.mayWait && access_.cache != ir::CacheHint::Default &&
            access_.cache != ir::CacheHint::ReadOnly);
  }

  void either(Val isSafe, const std::function<void()>& fast, const std::function<void()>& slow) {
    std::vector<std::vector<std::pair<Val, Label>>> incoming(results_.size());
    auto arm = [&](const std::function<void()>& emit) {
      return [&] {
        const Values::Scope scope(values_);
        emit();
        for (size_t index = 0; index < results_.size(); ++index)
          incoming[index].emplace_back(results_[index], builder_.currentLabel());
      };
    };
    builder_.ifElse(isSafe, arm(fast), arm(slow), Likelihood::Likely);
    for (size_t index = 0; index < results_.size() && !isSafe.constant(); ++index)
      results_[index] = builder_.phi(incoming[index]);
  }

  void callRuntime() {
    for (size_t index = 0; index < data_.size(); ++index)
      group_.storeScratch(1 + index, isUniform_ ? lastActive(data_[index], mask_)
                                                : splat(data_[index], group_.lanes));
    builder_.ifThen(access_.guard ? mask_ : builder_.integer(1, 1),
                    [&] { addressing_.callRuntime(isUniform_); });
    collectResults();
    // Or LLVM would merge these loads with the fast path's, through a pointer to either.
    if (access_.guard) builder_.fence(false);
  }

  void collectResults() {
    for (size_t index = 0; index < results_.size(); ++index)
      results_[index] =
          group_.loadScratch(1 + index, HostType::integer(bits_, isUniform_ ? 1 : group_.lanes));
  }

  void emitRegular(const Footprint& footprint) {
    const Addressing::Regular regular = addressing_.regular(footprint);
    if (isLoad_ && isUniform_ && addressing_.hasFixedOrigin() && !access_.guard) {
      // The runtime only has to approve, so the loads stay free to fold into what uses them.
      addressing_.insist(regular.isSafe, true);
      return accessPieces(footprint, regular);
    }
    // Idle lanes often point past a small shared array, and a wrong guess is no rare event either.
    const bool hasFallback =
        hasWindow(access_.space) || (regular.isGuess && !group_.plan.isLarge());
    either(
        regular.isSafe, [&] { accessPieces(footprint, regular); },
        [&] { hasFallback ? emitScattered() : callRuntime(); });
  }

  Pieces piecesOf(const Footprint& footprint, const Addressing::Regular& regular) const {
    Vals pointers;
    for (const Footprint::Piece& piece : footprint.pieces())
      pointers.push_back(builder_.offset(addressing_.rowPointer(regular, piece.row), piece.offset));
    return {group_, footprint, elements_, std::move(pointers), addressing_.hostAccess()};
  }

  void accessPieces(const Footprint& footprint, const Addressing::Regular& regular) {
    const Pieces pieces = piecesOf(footprint, regular);
    if (isLoad_)
      results_ = pieces.load(isUniform_ ? 1 : group_.lanes);
    else if (values_.shape(access_.sources[0]).isFlat())
      pieces.storeLast(data_, mask_);
    else
      pieces.store(data_, mask_);
  }

  /// The largest table that is quicker to permute in registers than to gather from.
  unsigned mostTableBytes() const {
    const HostFeatures& host = builder_.host();
    if (!isLoad_ || access_.order != ir::Order::Weak || !host.avx2 || (bits_ == 64 && !host.avx512))
      return 0;
    return host.vectorBits / 8 * (host.avx512 && !group_.plan.isLarge() ? 16 : 4);
  }

  void emitTable(const Addressing::Table& table) {
    const unsigned wordBits = std::max(bits_, 32U);
    auto lookUpAll = [&] {
      const Val contents = builder_.load(HostType::integer(wordBits, 8 * table.bytes / wordBits),
                                         table.pointer, addressing_.hostAccess());
      for (unsigned element = 0; element < elements_.count; ++element) {
        const Val offsets = table.offsets + int64_t{element} * elements_.step;
        const Val words =
            lookUp(contents, resize(offsets >> std::countr_zero(wordBits / 8), wordBits));
        results_[element] = bits_ < 32 ? resize(words >> ((offsets & 3) << 3), bits_) : words;
      }
    };
    either(table.isSafe, lookUpAll,
           [&] { hasWindow(access_.space) ? emitScattered() : callRuntime(); });
  }

  /// The host's gathers are only quick on what is in its caches.
  bool gathers() const {
    return isLoad_ && builder_.host().avx512 && group_.lanes > 1 &&
           (hasWindow(access_.space) || access_.space == ir::Space::Const);
  }

  void emitScattered() {
    // Nothing narrower than 32 bits can be gathered.
    const Addressing::Scattered scattered =
        addressing_.scattered(gathers() && bits_ < 32 ? 4 - elements_.bytes : 0);
    auto access = [&] {
      if (gathers()) return gather(scattered);
      const LaneLoop loop(group_, elements_, scattered, addressing_.hostAccess(), mask_);
      isLoad_ ? void(results_ = loop.load()) : loop.store(data_);
    };
    if (!hasWindow(access_.space)) return either(scattered.isSafe, access, [&] { callRuntime(); });
    addressing_.insist(scattered.isSafe, isUniform_);
    access();
  }

  void gather(const Addressing::Scattered& scattered) {
    const HostType type = HostType::integer(std::max(bits_, 32U), group_.lanes);
    for (unsigned element = 0; element < elements_.count; ++element) {
      const Val base = builder_.offset(scattered.base, int64_t{element} * elements_.step);
      const Val loaded = builder_.gather(type, base, scattered.index, scattered.scale, mask_,
                                         addressing_.hostAccess());
      results_[element] = resize(select(mask_, loaded, loaded.like(0)), bits_);
    }
  }

  const Group& group_;
  Builder& builder_;
  Values& values_;
  const Instruction& access_;
  const Val mask_;
  Addressing addressing_;
  const Elements& elements_;
  const bool isLoad_;
  const unsigned bits_;
  const bool isUniform_; ///< One scalar access serves every lane.
  Vals data_;
  Vals results_;
};

} // namespace

Vals emitLoadOrStore(const Group& group, Values& values, const Instruction& access, Val mask) {
  return AccessEmitter(group, values, access, mask).emit();
}

} // namespace heddle::jit
