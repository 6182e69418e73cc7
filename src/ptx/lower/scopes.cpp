#include "ptx/lower/scopes.h"

namespace heddle::ptx {

void Scopes::close() {
  for (; bindings_.size() > starts_.back(); bindings_.pop_back())
    *bindings_.back().visible = bindings_.back().hidden;
  starts_.pop_back();
}

const Symbol* Scopes::declare(std::string_view name, const Symbol& symbol,
                              std::optional<uint32_t> family) {
  uint32_t& visible = (family ? families_ : names_).try_emplace(name, none).first->second;
  if (visible != none && visible >= starts_.back()) return nullptr;
  bindings_.push_back({symbol, family.value_or(0), visible, &visible});
  visible = static_cast<uint32_t>(bindings_.size() - 1);
  return &bindings_.back().symbol;
}

Scopes::Found Scopes::find(std::string_view name) const {
  const auto plain = names_.find(name);
  uint32_t best = plain == names_.end() ? none : plain->second;
  uint32_t bestMember = 0;

  // A family's own name may end in a digit too, so each split of the digits is tried.
  constexpr uint32_t tooManyDigits = 100'000'000;
  uint32_t member = 0;
  size_t split = name.size();
  for (uint32_t weight = 1; weight < tooManyDigits && --split > 0; weight *= 10) {
    if (name[split] < '0' || name[split] > '9') break;
    member += weight * (name[split] - '0');
    if (name[split] == '0' && weight > 1) continue;
    const auto family = families_.find(name.substr(0, split));
    uint32_t index = family == families_.end() ? none : family->second;
    while (index != none && member >= bindings_[index].familySize) index = bindings_[index].hidden;
    if (index != none && (best == none || index > best)) {
      best = index;
      bestMember = member;
    }
  }
  return best == none ? Found{} : Found{&bindings_[best].symbol, bestMember};
}

} // namespace heddle::ptx
