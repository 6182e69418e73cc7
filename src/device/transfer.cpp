#include "device/transfer.h"

#include "device/observer.h"
#include "device/system.h"
#include "support/bits.h"

#include <emmintrin.h>

#include <algorithm>
#include <cstring>

namespace heddle::device {
namespace {

/// Up to this, a transfer takes less time than handing it to a worker would.
constexpr uint64_t immediateBytes = 16 << 10;
/// The unit of work: large enough to be worth a second worker's start.
constexpr uint64_t partBytes = 256 << 10;
/// Up to this, CUDA copies pageable memory into the stream's queue, and so never waits.
constexpr uint64_t stagedBytes = 64 << 10;

/// From this on, a copy's bytes would leave the cache before anything read them.
constexpr uint64_t uncachedBytes = 32 << 20;

/// Writes around the cache. The C library does so too, but judges by the piece and not the whole.
void streamBytes(std::byte* to, const std::byte* from, uint64_t bytes) {
  const uint64_t head = std::min(bytes, -addressOf(to) % cacheLineBytes);
  const uint64_t end = bytes - (bytes - head) % cacheLineBytes;
  std::memmove(to, from, head);
#pragma GCC unroll 4
  for (uint64_t at = head; at < end; at += sizeof(__m128i))
    _mm_stream_si128(reinterpret_cast<__m128i*>(to + at),
                     _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + at)));
  _mm_sfence();
  std::memmove(to + end, from + end, bytes - end);
}

bool isDense(const Pitched& box, const Extent& extent) {
  return (extent.height == 1 || box.pitch == extent.width) &&
         (extent.depth == 1 || box.slicePitch == extent.width * extent.height);
}

/// Moves a box of bytes, which it cuts up without regard to rows.
class TransferTask : public Task {
public:
  virtual Movement movement() const = 0;

protected:
  /// A position in the box.
  struct Place {
    uint64_t x, y, z;

    std::byte* in(const Pitched& box) const {
      return pointerTo<std::byte>(box.address + z * box.slicePitch + y * box.pitch + x);
    }
  };

  TransferTask(Extent extent, bool isOneRow, Context& context)
      : extent_(isOneRow ? Extent{extent.bytes()} : extent), context_(context) {
    if (extent.bytes() > immediateBytes) shape.parts = ceilDiv(extent.bytes(), partBytes);
  }

  Movement movementTo(const Pitched& to) const {
    Movement moved{context_, extent_.bytes(), System::get().memory().find(to.address)};
    moved.address = to.address;
    return moved;
  }

  /// Does a piece of one row.
  virtual void move(Place place, uint64_t bytes) const = 0;

  void announce(std::byte* to, const std::byte* from, uint64_t bytes) const {
    if (Observer::current) Observer::current->transferred(*this, to, from, bytes);
  }

private:
  void start() override {
    if (!shape.parts) moveRange(0, extent_.bytes());
  }
  std::unique_ptr<Suspended> run(uint64_t first, uint64_t count, unsigned) override {
    moveRange(first * partBytes, std::min((first + count) * partBytes, extent_.bytes()));
    return nullptr;
  }

  void moveRange(uint64_t begin, uint64_t end) const {
    if (context_.fault()) return;
    while (begin < end) {
      const uint64_t row = begin / extent_.width, x = begin % extent_.width;
      const uint64_t bytes = std::min(extent_.width - x, end - begin);
      move({x, row % extent_.height, row / extent_.height}, bytes);
      begin += bytes;
    }
  }

  const Extent extent_;
  Context& context_;
};

class CopyTask : public TransferTask {
public:
  CopyTask(Copy copy, Context& context)
      : TransferTask(copy.extent, isDense(copy.to, copy.extent) && isDense(copy.from, copy.extent),
                     context),
        copy_(std::move(copy)) {}

  Movement movement() const override {
    Movement moved = movementTo(copy_.to);
    moved.from = System::get().memory().find(copy_.from.address);
    return moved;
  }

private:
  void move(Place place, uint64_t bytes) const override {
    announce(place.in(copy_.to), place.in(copy_.from), bytes);
    if (copy_.extent.bytes() >= uncachedBytes && bytes >= partBytes)
      streamBytes(place.in(copy_.to), place.in(copy_.from), bytes);
    else
      std::memmove(place.in(copy_.to), place.in(copy_.from), bytes);
  }

  const Copy copy_;
};

class FillTask : public TransferTask {
public:
  FillTask(const Fill& fill, Context& context)
      : TransferTask(fill.extent, isDense(fill.to, fill.extent), context), fill_(fill) {}

  Movement movement() const override {
    Movement moved = movementTo(fill_.to);
    moved.isFill = true;
    return moved;
  }

private:
  void move(Place place, uint64_t bytes) const override {
    std::byte* to = place.in(fill_.to);
    announce(to, nullptr, bytes);
    if (fill_.elementBytes == 1 || !fill_.value)
      std::memset(to, static_cast<int>(fill_.value), bytes);
    else if (fill_.elementBytes == 2)
      std::fill_n(reinterpret_cast<uint16_t*>(to), bytes / 2, static_cast<uint16_t>(fill_.value));
    else
      std::fill_n(reinterpret_cast<uint32_t*>(to), bytes / 4, fill_.value);
  }

  const Fill fill_;
};

std::optional<MemoryKind> classify(const Pitched& box, const Extent& extent) {
  return System::get().memory().classify(box.address, span(box, extent));
}

MemoryKind classify(const Fill& fill) {
  const uint32_t element = fill.elementBytes;
  require(element == 1 || element == 2 || element == 4);
  require((fill.to.address | fill.to.pitch | fill.extent.width) % element == 0);
  require(fill.extent.height == 1 || fill.extent.width <= fill.to.pitch);
  const auto kind = classify(fill.to, fill.extent);
  require(kind.has_value());
  return *kind;
}

void stageSource(Copy& copy) {
  const auto* source = pointerTo<const std::byte>(copy.from.address);
  struct Staged {
    std::vector<std::byte> bytes;
    std::shared_ptr<const void> keepAlive;
  };
  const auto staged = std::make_shared<Staged>(
      Staged{{source, source + span(copy.from, copy.extent)}, std::move(copy.keepAlive)});
  copy.from.address = addressOf(staged->bytes.data());
  copy.keepAlive = staged;
}

bool isEmpty(const Extent& extent) { return !extent.width || !extent.height || !extent.depth; }

} // namespace

uint64_t span(const Pitched& box, const Extent& extent) {
  if (isEmpty(extent)) return 0;
  uint64_t slices = 0, rows = 0, bytes = 0;
  require(!__builtin_mul_overflow(extent.depth - 1, box.slicePitch, &slices) &&
          !__builtin_mul_overflow(extent.height - 1, box.pitch, &rows) &&
          !__builtin_add_overflow(slices, rows, &bytes) &&
          !__builtin_add_overflow(bytes, extent.width, &bytes));
  return bytes;
}

void validate(const Copy& copy) {
  if (isEmpty(copy.extent)) return;
  classify(copy.to, copy.extent);
  classify(copy.from, copy.extent);
}

void validate(const Fill& fill) {
  if (!isEmpty(fill.extent)) classify(fill);
}

void transfer(Stream& stream, Copy copy, bool isAsync) {
  if (isEmpty(copy.extent)) return;
  const auto to = classify(copy.to, copy.extent), from = classify(copy.from, copy.extent);
  bool waits = !to || !from;
  if (!isAsync) waits = to != MemoryKind::Device || from != MemoryKind::Device;
  if (isAsync && to && !from && span(copy.from, copy.extent) <= stagedBytes && !stream.capture()) {
    stageSource(copy);
    waits = false;
  }
  const TaskPtr task = stream.enqueue(std::move(copy));
  if (task && waits) stream.context().synchronize(task);
}

void transfer(Stream& stream, const Fill& fill, bool isAsync) {
  if (isEmpty(fill.extent)) return;
  const bool waits = classify(fill) != MemoryKind::Device && !isAsync;
  const TaskPtr task = stream.enqueue(fill);
  if (task && waits) stream.context().synchronize(task);
}

TaskPtr makeTask(Copy copy, Context& context) {
  return std::make_shared<CopyTask>(std::move(copy), context);
}

TaskPtr makeTask(Fill fill, Context& context) { return std::make_shared<FillTask>(fill, context); }

std::optional<Movement> movementOf(const Task& task) {
  const auto* transfer = dynamic_cast<const TransferTask*>(&task);
  return transfer ? std::optional(transfer->movement()) : std::nullopt;
}

} // namespace heddle::device
