#include "assembler/select/select.h"
#include "ir/passes/passes.h"

#include <algorithm>

namespace heddle::assembler {

using ir::Op;
using ir::Value;

namespace {

class Predicator {
public:
  explicit Predicator(Body& body)
      : body_(body), liveness_(body.function), uses_(countUses(body.function)),
        sites_(uses_.size()), lastUses_(uses_.size()) {}

  void run() {
    for (block_ = 0; block_ < body_.function.blocks.size(); ++block_) {
      std::vector<ir::Instruction>& code = body_.function.blocks[block_].instructions;
      for (size_t i = 0; i < code.size(); ++i) {
        for (const Value result : code[i].results) sites_[result.id] = {block_, i};
        code[i].forEachUse([&](Value value) { lastUses_[value.id] = i; });
      }
      for (size_t i = 0; i < code.size(); ++i)
        if (isPlainSelect(code[i]) && !merge(code, i, 1)) merge(code, i, 2);
    }
    removeDeadCode(body_.function);
  }

private:
  bool isPlainSelect(const ir::Instruction& instruction) const {
    return instruction.op == Op::Select && instruction.sources.size() == 3 &&
           body_.formOf(instruction).steps.size() == 1 && !instruction.guard &&
           body_.isVirtual(instruction.result(), File::General);
  }

  /// Tries the instruction that makes source `side` of the select at `position`.
  bool merge(std::vector<ir::Instruction>& code, size_t position, size_t side) {
    ir::Instruction& select = code[position];
    const Value predicate = select.sources[0], fresh = select.sources[side],
                old = select.sources[3 - side];
    if (!body_.isVirtual(old, File::General) || !body_.isVirtual(fresh, File::General) ||
        uses_[fresh.id] != 1 || sites_[fresh.id].first != block_)
      return false;
    // Otherwise a copy would take the select's place.
    if (lastUses_[old.id] != position || std::ranges::binary_search(liveness_.out[block_], old))
      return false;
    const size_t site = sites_[fresh.id].second;
    ir::Instruction& maker = code[site];
    if (maker.results.size() != 1 || maker.index == 0 || Body::isTied(maker)) return false;

    const bool negates = side == 2;
    if (isPure(maker.op)) {
      Form form = body_.formOf(maker);
      form.negatesGuard = negates;
      ir::Instruction guarded = body_.makeInstruction(std::move(form), maker);
      guarded.results = select.results;
      guarded.sources = maker.sources;
      guarded.guard = predicate;
      guarded.location = maker.location;
      Body::tie(guarded, old);
      select = std::move(guarded);
      return true;
    }
    if (maker.guard != predicate || body_.formOf(maker).negatesGuard != negates ||
        (sites_[old.id].first == block_ && sites_[old.id].second >= site))
      return false;
    // An access stays where it is, and the select is left dead.
    std::swap(maker.results, select.results);
    sites_[maker.result().id].second = site;
    select.sources.clear();
    Body::tie(maker, old);
    return true;
  }

  Body& body_;
  const ir::Liveness liveness_;
  const std::vector<uint32_t> uses_;
  std::vector<std::pair<ir::BlockId, size_t>> sites_;
  std::vector<size_t> lastUses_;
  ir::BlockId block_ = 0;
};

} // namespace

void predicateSelects(Body& body) { Predicator(body).run(); }

} // namespace heddle::assembler
