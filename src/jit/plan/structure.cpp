#include "jit/plan/structure.h"

#include "ir/analysis/loops.h"

#include <ranges>

namespace heddle::jit {

using ir::BlockId;

Structure::Structure(const ir::Function& function) : nodeOf_(function.blocks.size()) {
  const auto dominators = ir::DominatorTree::dominators(function);
  const ir::LoopForest loops(function, dominators);
  irreducibleEntries_ = loops.irreducibleEntries();

  std::vector<std::vector<BlockId>> under(function.blocks.size()), after(function.blocks.size());
  for (const BlockId block : ir::reversePostOrder(function) | std::views::drop(1)) {
    const BlockId dominator = dominators.parent(block);
    const ir::Loop* left = nullptr;
    for (const auto* loop = loops.loopOf(dominator); loop && !loops.contains(*loop, block);
         loop = loop->parent)
      left = loop;
    (left ? after[left->header] : under[dominator]).push_back(block);
  }

  std::vector<std::pair<BlockId, NodeId>> pending{{0, 0}};
  auto add = [&](Node node, const std::vector<BlockId>& children) {
    const auto id = static_cast<NodeId>(nodes_.size());
    if (id != 0) {
      nodes_[node.parent].children.push_back(id);
      node.header = node.isHeader ? id : nodes_[node.parent].header;
    }
    nodes_.push_back(std::move(node));
    for (const BlockId child : children | std::views::reverse) pending.emplace_back(child, id);
    return id;
  };
  while (!pending.empty()) {
    auto [block, parent] = pending.back();
    pending.pop_back();
    const bool isHeader = loops.loopOf(block) && loops.loopOf(block)->header == block;
    if (isHeader) parent = add({.block = block, .isLoop = true, .parent = parent}, after[block]);
    nodeOf_[block] = add({.block = block, .isHeader = isHeader, .parent = parent}, under[block]);
  }
  for (auto id = static_cast<NodeId>(nodes_.size()); id-- > 0;)
    nodes_[id].end = nodes_[id].children.empty() ? id + 1 : nodes_[nodes_[id].children.back()].end;
}

} // namespace heddle::jit
