#pragma once

#include "device/memory.h"

namespace heddle::device {

/// The memory of an allocation node, whose address is fixed when the node is made. It is live from
/// the launch of that node to the launch of a free. Safe on any thread.
class GraphMemory : public std::enable_shared_from_this<GraphMemory> {
public:
  /// The bytes that a device's allocation nodes hold now, and the most that they have.
  struct Usage {
    uint64_t current = 0, high = 0;
  };

  static std::shared_ptr<GraphMemory> make(unsigned device, uint64_t bytes);
  /// Null if no node's memory starts there.
  static std::shared_ptr<GraphMemory> find(uint64_t address);
  static Usage usage(unsigned device);
  static void resetHighUsage(unsigned device);

  /// Use `make`.
  GraphMemory(unsigned device, uint64_t bytes);
  ~GraphMemory();

  unsigned device() const { return device_; }
  uint64_t address() const { return buffer_.address(); }
  uint64_t bytes() const { return bytes_; }

  bool isLive() const;
  /// While it is live it outlives its graph. Returns whether this is a change.
  bool setLive(bool live);

private:
  const unsigned device_;
  const uint64_t bytes_;
  const Buffer buffer_;
  std::shared_ptr<GraphMemory> self_;
};

} // namespace heddle::device
