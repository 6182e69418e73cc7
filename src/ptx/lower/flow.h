#pragma once

#include "ir/function.h"
#include "ptx/syntax/lexer.h"

namespace heddle::ptx {

/// Where a branch goes: a block, or a label that may not have been seen yet.
struct Destination {
  ir::BlockId block = ir::noBlock;
  std::string_view label;
  uint32_t scope = 0, line = 0;
};

/// Cuts a function's instructions into blocks, and joins those once all labels are known.
class Flow {
public:
  Flow(ir::Function& function, const Lexer& lexer);

  std::vector<ir::Instruction> code; ///< Of the open block.

  /// A label is known throughout the braces around it.
  void openScope();
  void closeScope() { scope_ = parents_[scope_]; }
  void defineLabel(std::string_view name, const ir::Location& location);
  Destination label(std::string_view name, uint32_t line) const {
    return {ir::noBlock, name, scope_, line};
  }

  /// False after a terminator, until the next block is opened.
  bool isOpen() const { return current_ != ir::noBlock; }
  /// The block that is open falls through to `block`.
  void open(ir::BlockId block, const ir::Location& location);

  void forbidUnrolling() {
    if (isOpen()) function_.blocks[current_].forbidsUnrolling = true;
  }

  // Each of these closes the open block.
  void jump(Destination to, const ir::Location& location);
  void branch(ir::Value predicate, Destination yes, Destination no, const ir::Location& location);
  void leave(ir::Op op, std::vector<ir::Value> results, const ir::Location& location);

  /// Adds the edges. Fails for a label that was never defined.
  void finish();

private:
  struct Exit {
    ir::BlockId from;
    Destination first, second;
  };

  void close(ir::Op op, std::vector<ir::Value> sources, const ir::Location& location);
  ir::BlockId resolve(const Destination& destination) const;

  ir::Function& function_;
  const Lexer& lexer_;
  ir::BlockId current_;
  uint32_t scope_ = 0;
  std::vector<uint32_t> parents_{0};
  std::map<std::pair<uint32_t, std::string_view>, ir::BlockId> labels_;
  std::vector<Exit> exits_;
};

} // namespace heddle::ptx
