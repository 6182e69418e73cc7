#pragma once

#include "ir/function.h"

namespace heddle::ir {

/// Where each value of an SSA function is defined. Valid until an instruction list changes.
class Definitions {
public:
  explicit Definitions(const Function& function);

  /// Null for a constant, a parameter, or a value made since.
  const Instruction* of(Value value) const {
    return value.id < sites_.size() ? sites_[value.id].first : nullptr;
  }
  /// The entry block where `of` is null.
  BlockId blockOf(Value value) const {
    return value.id < sites_.size() ? sites_[value.id].second : 0;
  }

private:
  std::vector<std::pair<const Instruction*, BlockId>> sites_;
};

} // namespace heddle::ir
