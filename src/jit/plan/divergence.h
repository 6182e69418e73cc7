#pragma once

#include "jit/plan/shape.h"
#include "jit/plan/structure.h"
#include "jit/runtime/geometry.h"

namespace heddle::jit {

/// Which values and masks differ among a set of threads that run a function together. The function
/// must be in LCSSA form, so that a value leaving a divergent loop has a phi to make it varying.
class Divergence {
public:
  using NodeId = Structure::NodeId;

  struct Question {
    Geometry geometry;
    /// Ask about the whole block instead of one group. Its groups run at different times.
    bool wholeBlock = false;
    /// Whether a generic address can be local, and so mean something else in each thread.
    bool hasLocalMemory = false;
    /// If set, threads stop counting once they can reach no more such instructions.
    bool (*matters)(const ir::Instruction&) = nullptr;
    /// The shapes of the results of `Op::SlotLoad`, by `Operation::detail`.
    std::span<const Shape> slotShapes;
  };

  Divergence(const ir::Function& function, const Question& question);

  const Structure& structure() const { return structure_; }
  const Shape& shape(ir::Value value) const { return shapes_[value.id]; }
  bool isUniform(ir::Value value) const { return shape(value).kind == Shape::Uniform; }

  /// Every lane of the parent arrives here.
  bool isTotal(NodeId node) const { return flow_[node].isTotal; }
  /// Either every lane of the parent arrives here or none does. For a header: the loop is uniform.
  bool isWhole(NodeId node) const { return node == 0 || flow_[node].anchor != node; }
  /// The highest ancestor that always has the same lanes.
  NodeId anchor(NodeId node) const { return flow_[node].anchor; }
  /// All lanes that arrive here do so at once and by the same edge, so phis need no blending.
  bool isCoherent(ir::BlockId block) const { return flow_[structure_.nodeOf(block)].isCoherent; }
  /// Whether all lanes of `ancestor` take this edge if any does.
  bool isWholeEdge(ir::BlockId from, ir::BlockId to, NodeId ancestor) const;
  /// Whether some threads may stop counting while others go on.
  bool hasLeavers() const;

private:
  struct Flow {
    NodeId anchor = 0;
    bool isTotal = false;
    bool isCoherent = true;
    bool isDivergentLoop = false;
  };

  void findTails();
  void findTotals(bool amongTails);
  void visitNode(NodeId id);
  bool visitExits(ir::BlockId block);
  bool visitPhi(const ir::Instruction& phi, ir::BlockId block);
  Shape shapeOfResult(const ir::Instruction& instruction, unsigned index) const;
  Shape shapeOfLoad(const ir::Instruction& load, unsigned bits) const;
  Shape shapeOfThreadIndex() const;
  bool isWarpUniform(const ir::Instruction& instruction) const;

  const ir::Function& function_;
  Question question_;
  Structure structure_;
  std::vector<Shape> shapes_;
  std::vector<uint8_t> widenings_;
  std::vector<Flow> flow_;
  std::vector<bool> isTail_; ///< By block: nothing that `matters` can be reached from it.
};

} // namespace heddle::jit
