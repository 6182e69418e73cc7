#pragma once

#include "ptx/syntax/symbol.h"

#include <deque>
#include <unordered_map>

namespace heddle::ptx {

/// The names declared in the open braces of a function. An inner one hides an outer one.
class Scopes {
public:
  struct Found {
    const Symbol* symbol = nullptr;
    uint32_t member = 0; ///< The 7 of %r7, in the family %r<10>.
  };

  void open() { starts_.push_back(bindings_.size()); }
  void close();
  size_t depth() const { return starts_.size(); }

  /// Returns null if the innermost scope has that name already. `name` must outlive the scopes.
  const Symbol* declare(std::string_view name, const Symbol& symbol,
                        std::optional<uint32_t> family = {});
  Found find(std::string_view name) const;

private:
  static constexpr uint32_t none = ~0U;

  struct Binding {
    Symbol symbol;
    uint32_t familySize;
    uint32_t hidden;   ///< The binding of the same name further out.
    uint32_t* visible; ///< Its entry in `names_` or `families_`.
  };

  std::deque<Binding> bindings_;
  std::vector<size_t> starts_;
  std::unordered_map<std::string_view, uint32_t> names_, families_;
};

} // namespace heddle::ptx
