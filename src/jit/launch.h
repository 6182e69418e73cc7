#pragma once

#include "ir/instruction.h"
#include "support/dim3.h"

#include <array>
#include <optional>
#include <span>
#include <string>

namespace heddle::jit {

/// Why a kernel stopped. Thrown inside the executor, also by `Host` and `Thread` calls.
struct Fault {
  enum class Kind : uint8_t {
    IllegalAddress,
    MisalignedAddress,
    InvalidAddressSpace,
    StackOverflow,
    InvalidCall,
    IllegalInstruction,
    Trap,
    Assert,
    Deadlock,
    Unsupported,
  };

  Kind kind = Kind::Trap;
  std::string what; ///< Such as "illegal read of 4 bytes at global address 0x10".
  // The executor fills in the rest.
  Dim3 block, thread;
  std::string where; ///< Such as "app.cu:12", or the PTX line when there is no line info.
};

/// A device thread, as seen by the host function that it called.
class Thread {
public:
  virtual ~Thread() = default;
  virtual Dim3 block() const = 0;
  virtual Dim3 thread() const = 0;
  /// These take generic addresses, of any alignment, and throw `Fault` for a bad one.
  virtual void read(uint64_t address, void* into, size_t bytes) const = 0;
  virtual void write(uint64_t address, const void* from, size_t bytes) const = 0;
};

struct AddressRange {
  uint64_t begin = 0, end = 0;
};

/// What a running kernel needs from its device. Called on any worker thread.
class Host {
public:
  virtual ~Host() = default;
  /// The widest run of device-reachable memory around `address`, or nothing. Device addresses are
  /// host addresses. Compiled code remembers the answer until the launch ends.
  virtual std::optional<AddressRange> reach(uint64_t address, bool forWriting) = 0;
  /// One thread's call of an external function, such as `vprintf`, `malloc` or `__assertfail`.
  /// Values are zero-extended; an aggregate is split as the front end splits it.
  virtual void call(std::string_view function, const Thread& thread,
                    std::span<const uint64_t> arguments, std::span<uint64_t> results) = 0;
};

/// One run of a kernel over a grid. It and what it points to outlive its executors' work.
struct Launch {
  Host* host = nullptr;
  Dim3 grid;
  uint32_t dynamicSharedBytes = 0;
  uint32_t stackBytes = 1024; ///< cudaLimitStackSize
  std::span<const std::byte> parameters;
  std::span<const uint64_t> symbols; ///< An address or handle for each of `Kernel::symbols`.
  uint64_t addressBase = 0;          ///< Added to global addresses in 32-bit code.
  uint64_t gridId = 0;
  uint32_t smCount = 1, warpsPerSm = 64;
  uint32_t workers = 1; ///< The host threads that share its blocks.
  uint32_t clockKilohertz = 1'000'000;
  std::array<uint32_t, 32> environment{}; ///< %envreg
};

} // namespace heddle::jit
