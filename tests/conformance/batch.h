#pragma once

#include "conformance/values.h"

#include <map>
#include <span>

namespace heddle::conformance {

/// How the cases are spread over threads.
enum class Spread : uint8_t {
  Varying, ///< A case to each thread.
  Uniform, ///< A case to each block, so that a compiler sees that no operand varies.
};

/// Several forms as one kernel named "forms", whose only parameter is the address of `memory`.
class Batch {
public:
  Batch(std::span<const Form> forms, Spread spread);
  /// The forms of a file, in batches that compile quickly.
  static std::vector<std::span<const Form>> divide(std::span<const Form> forms);

  std::span<const Form> forms;
  unsigned threadsPerBlock;
  std::string ptx; ///< For sm_90, without the directives that start a module.
  std::vector<uint64_t> memory;

  /// An input, or an output once the kernel has run.
  Column column(const Form& form, const Operand& operand) const;
  /// Of all the form's outputs, NaN payloads aside.
  std::string digest(const Form& form) const;

private:
  /// Forms share their inputs.
  using Key = std::pair<const Form*, Operand>;
  static Key keyOf(const Form& form, const Operand& operand);
  /// Makes room for the operand's column, and gives the instructions that load or store it.
  std::string transfer(const Form& form, const Operand& operand);

  std::map<Key, size_t> offsets_; ///< In bytes.
};

} // namespace heddle::conformance
