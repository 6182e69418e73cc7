#pragma once

namespace heddle::jit {

/// Held while a program that updates global memory atomically runs. Holders share it, unless one
/// has it to itself and so may update memory with plain instructions.
class AtomicsGate {
public:
  enum class Claim { None, Shared, Exclusive };

  /// An exclusive claim that would have to wait long settles for a shared one.
  explicit AtomicsGate(Claim claim);
  ~AtomicsGate();
  AtomicsGate(const AtomicsGate&) = delete;
  AtomicsGate& operator=(const AtomicsGate&) = delete;

  /// From now on no claim is exclusive, since another process may update the same memory.
  static void stayShared();

  bool isExclusive() const { return claim_ == Claim::Exclusive; }

private:
  Claim claim_;
};

} // namespace heddle::jit
