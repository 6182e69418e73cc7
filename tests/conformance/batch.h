#pragma once

#include "conformance/values.h"

#include <array>
#include <map>
#include <span>

namespace heddle::conformance {

/// How the cases are spread over threads.
enum class Spread : uint8_t {
  Varying, ///< A case to each thread.
  Uniform, ///< A case to each block, so that a compiler sees that no operand varies.
};

/// Several forms as one kernel named "forms". Its parameters are the address of `memory`, and
/// `extraParameter`.
class Batch {
public:
  /// The forms have one setting.
  Batch(std::span<const Form> forms, Spread spread);
  /// The forms of a file, in batches that compile quickly.
  static std::vector<std::span<const Form>> divide(std::span<const Form> forms);

  static constexpr std::array<uint32_t, 4> extraParameter{0x8badf00d, 0x01c2a3f4, 0xfe7d6c9b,
                                                          0x4a89};

  std::span<const Form> forms;
  unsigned cases, threadsPerBlock;
  std::string ptx;              ///< A whole module.
  std::vector<uint64_t> memory; ///< It starts with 16 bytes for each case.
  /// Each texture, surface or tensor map, and the word of `memory` for its handle or address.
  std::map<Operand, size_t> resources;

  /// An input, or an output once the kernel has run. The elements of a vector follow each other.
  Column column(const Form& form, const Operand& operand) const;
  /// Of all the form's outputs, NaN payloads aside.
  std::string digest(const Form& form) const;

private:
  /// Forms share their inputs.
  using Key = std::pair<const Form*, Operand>;
  static Key keyOf(const Form& form, const Operand& operand);

  /// Makes room for an operand's values, and gives their offset.
  size_t reserve(const Key& key, size_t count);
  void append(const Column& values, size_t offset, size_t bytes);
  std::string place(const Operand& operand, size_t offset, unsigned element) const;
  /// These append instructions to `body_`.
  void prepare(const Form& form, const Operand& operand);
  void load(const Operand& operand);
  void loadTable(const Operand& table);
  void store(const Form& form, const Operand& operand);

  std::map<Key, size_t> offsets_; ///< In bytes.
  std::vector<Operand> declared_;
  std::map<char, Operand> sharedTables_; ///< What `m` and `n` hold now.
  std::string body_;
};

} // namespace heddle::conformance
