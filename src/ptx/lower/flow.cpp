#include "ptx/lower/flow.h"

namespace heddle::ptx {

using ir::BlockId;
using ir::Location;
using ir::Op;

Flow::Flow(ir::Function& function, const Lexer& lexer)
    : function_(function), lexer_(lexer), current_(function.newBlock()) {}

void Flow::openScope() {
  parents_.push_back(scope_);
  scope_ = static_cast<uint32_t>(parents_.size() - 1);
}

void Flow::defineLabel(std::string_view name, const Location& location) {
  // Labels in a row share a block, unless it is the entry, to which nothing may jump.
  if (!isOpen() || !code.empty() || current_ == 0) open(function_.newBlock(), location);
  if (!labels_.try_emplace({scope_, name}, current_).second)
    lexer_.failAt(location.ptxLine, fmt::format("the label {} is defined twice", quoted(name)));
}

void Flow::open(BlockId block, const Location& location) {
  if (isOpen()) jump({block}, location);
  current_ = block;
}

void Flow::jump(Destination to, const Location& location) {
  exits_.push_back({current_, to, to});
  close(Op::Jump, {}, location);
}

void Flow::branch(ir::Value predicate, Destination yes, Destination no, const Location& location) {
  exits_.push_back({current_, yes, no});
  close(Op::Branch, {predicate}, location);
}

void Flow::leave(Op op, std::vector<ir::Value> results, const Location& location) {
  close(op, std::move(results), location);
}

void Flow::close(Op op, std::vector<ir::Value> sources, const Location& location) {
  code.push_back({{.op = op}, {}, std::move(sources), {}, location});
  function_.blocks[current_].instructions.assign(std::move_iterator(code.begin()),
                                                 std::move_iterator(code.end()));
  code.clear();
  current_ = ir::noBlock;
}

BlockId Flow::resolve(const Destination& destination) const {
  if (destination.block != ir::noBlock) return destination.block;
  for (uint32_t scope = destination.scope; scope != 0; scope = parents_[scope])
    if (const auto found = labels_.find({scope, destination.label}); found != labels_.end())
      return found->second;
  lexer_.failAt(destination.line, fmt::format("there is no label {}", quoted(destination.label)));
}

void Flow::finish() {
  for (const Exit& exit : exits_) {
    const BlockId first = resolve(exit.first), second = resolve(exit.second);
    function_.addEdge(exit.from, first);
    if (second != first) {
      function_.addEdge(exit.from, second);
      continue;
    }
    ir::Instruction& terminator = function_.blocks[exit.from].terminator();
    terminator.op = Op::Jump;
    terminator.sources.clear();
  }
}

} // namespace heddle::ptx
