#pragma once

#include "jit/codegen/footprint.h"
#include "jit/codegen/group.h"
#include "jit/ops/ops.h"

namespace heddle::jit {

/// Moves an access's elements between lanes and the pieces of its footprint, which are safe to use.
class Pieces {
public:
  Pieces(const Group& group, const Footprint& footprint, const Elements& elements, Vals pointers,
         const Access& access)
      : group_(group), builder_(group.builder), footprint_(footprint), elements_(elements),
        pointers_(std::move(pointers)), access_(access) {}

  /// Each element, for the first `lanes` lanes.
  Vals load(unsigned lanes) const;
  void store(const Vals& data, Val mask) const;
  /// For lanes that all have one address: the last active one wins. A lone lane may be idle.
  void storeLast(const Vals& data, Val mask) const;

private:
  Val streams() const;

  const Group& group_;
  Builder& builder_;
  const Footprint& footprint_;
  const Elements& elements_;
  const Vals pointers_;
  const Access access_;
};

} // namespace heddle::jit
