#pragma once

#include "ir/analysis/definitions.h"

#include <span>

namespace heddle::check {

/// What a function in SSA form goes on to do with its values. Valid until it changes.
class ValueUses {
public:
  explicit ValueUses(const ir::Function& function);

  // These hold if they do for one of the values.

  bool areRead(std::span<const ir::Value> values) const { return any(isRead_, values); }
  /// Whether they may serve as a flag, a count or an index, here or in another thread.
  bool maySteer(std::span<const ir::Value> values) const { return any(maySteer_, values); }
  /// Whether they go into something that is stored.
  bool areStored(std::span<const ir::Value> values) const { return any(isStored_, values); }
  /// Whether they come out of arithmetic, and are not only bytes on the move.
  bool areComputed(std::span<const ir::Value> values) const;

private:
  static bool any(const std::vector<bool>& marks, std::span<const ir::Value> values);
  /// Marks `pending`, and the sources of each marked value whose op `passes`.
  std::vector<bool> markBack(std::vector<ir::Value> pending, bool (*passes)(ir::Op)) const;

  const ir::Function& function_;
  const ir::Definitions definitions_;
  std::vector<bool> isRead_, maySteer_, isStored_, isComputed_;
};

} // namespace heddle::check
