// The rules are those of ptxas 13, found by reading its output:
// - Every use of the product, through any negations, is an add or subtract that could take it.
// - They share its stretch of straight code, unless a factor is an immediate or a parameter.
// - Sums choose in order. Of two products, one takes that with fewer uses, or else the first; the
//   other is then needed in a register, and is fused no further.
#include "ir/analysis/definitions.h"
#include "ir/arithmetic.h"
#include "ir/builder.h"
#include "ir/passes/passes.h"

#include <algorithm>
#include <utility>

namespace heddle::ir {
namespace {

bool isSum(const Operation& operation) {
  return (operation.op == Op::FAdd || operation.op == Op::FSub) &&
         operation.rounding == Rounding::Default;
}

/// Whether ptxas has a branch here by the time it fuses.
bool endsStretch(const Instruction& instruction) {
  switch (instruction.op) {
  case Op::FDiv:
  case Op::Rcp:
  case Op::Sqrt:
    return instruction.rounding != Rounding::Approximate && instruction.rounding != Rounding::Full;
  case Op::Div:
  case Op::Rem:
  case Op::Call:
  case Op::CallIndirect: return true;
  default: return instruction.guard || isTerminator(instruction.op);
  }
}

class Fuser {
public:
  explicit Fuser(Function& function) : function_(function), terms_(function.valueCount()) {}

  void run() {
    findProducts();
    if (products_.empty()) return;
    countUses();
    for (Block& block : function_.blocks) {
      if (std::ranges::none_of(block.instructions, isSum)) continue;
      std::vector<Instruction> input = std::exchange(block.instructions, {});
      for (Instruction& instruction : input) {
        if (isSum(instruction)) fuse(instruction, block.instructions);
        block.instructions.push_back(std::move(instruction));
      }
    }
    for (Block& block : function_.blocks)
      for (Instruction& instruction : block.instructions)
        if (instruction.op == Op::FMul && instruction.rounding == Rounding::Default)
          instruction.rounding = Rounding::Nearest;
  }

private:
  struct Product {
    Instruction multiply;
    uint32_t stretch = 0;
    bool travels = false;
    bool isFusible = true;
    uint32_t uses = 0;
  };
  /// A product or its negation.
  struct Term {
    uint32_t product = 0; ///< 1 + an index into `products_`, or 0.
    bool isNegated = false;
  };

  Product* productOf(Value value) {
    const uint32_t index = terms_[value.id].product;
    return index == 0 ? nullptr : &products_[index - 1];
  }

  template <class Visit>
  void forEachInStretch(Visit visit) const {
    uint32_t stretch = 0;
    for (const Block& block : function_.blocks) {
      for (const Instruction& instruction : block.instructions) {
        visit(instruction, stretch);
        stretch += endsStretch(instruction);
      }
    }
  }

  void findProducts() {
    const Definitions definitions(function_);
    const auto isConstant = [&](Value value) { return function_.isConstant(value); };
    const auto needsNoRegister = [&](Value value) {
      const Instruction* load = definitions.of(value);
      return isConstant(value) || (load && load->op == Op::Load && load->space == Space::Param);
    };
    forEachInStretch([&](const Instruction& instruction, uint32_t stretch) {
      if (instruction.op == Op::FMul && instruction.rounding == Rounding::Default) {
        products_.push_back({.multiply = instruction,
                             .stretch = stretch,
                             .travels = std::ranges::any_of(instruction.sources, needsNoRegister),
                             .isFusible = !instruction.saturate &&
                                          !std::ranges::all_of(instruction.sources, isConstant)});
        terms_[instruction.result().id].product = products_.size();
      } else if (instruction.op == Op::FNeg) {
        const Product* product = productOf(instruction.sources[0]);
        const Term term = terms_[instruction.sources[0].id];
        if (product && product->multiply.type == instruction.type)
          terms_[instruction.result().id] = {term.product, !term.isNegated};
      }
    });
  }

  void countUses() {
    forEachInStretch([&](const Instruction& user, uint32_t stretch) {
      if (user.op == Op::FNeg && productOf(user.result())) return;
      for (const Value source : user.sources) {
        Product* product = productOf(source);
        if (!product) continue;
        ++product->uses;
        product->isFusible &= isSum(user) && user.type == product->multiply.type &&
                              user.flush == product->multiply.flush &&
                              productOf(user.sources[0]) != productOf(user.sources[1]) &&
                              (product->travels || product->stretch == stretch);
      }
    });
  }

  void fuse(Instruction& sum, std::vector<Instruction>& output) {
    const auto cost = [&](size_t side) {
      const Product* product = productOf(sum.sources[side]);
      return product && product->isFusible ? product->uses : UINT32_MAX;
    };
    const size_t side = cost(1) < cost(0) ? 1 : 0;
    if (cost(side) == UINT32_MAX) return;
    Product& product = *productOf(sum.sources[side]);
    Value addend = sum.sources[1 - side];
    if (Product* other = productOf(addend)) other->isFusible = false;

    Builder builder(function_, output);
    builder.location = sum.location;
    const auto negate = [&](Value value) {
      return builder.compute({.op = Op::FNeg, .type = sum.type}, function_.bits(value), {value});
    };
    const bool subtracts = sum.op == Op::FSub;
    Value factor = product.multiply.sources[0];
    if (terms_[sum.sources[side].id].isNegated != (subtracts && side == 1)) factor = negate(factor);
    if (subtracts && side == 0) addend = negate(addend);
    sum.rounding = Rounding::Nearest;
    if (product.multiply.modeAs<FusedProduct>() == FusedProduct::Truncated) {
      sum.op = Op::FAdd;
      sum.sources = {builder.compute(truncatedProduct, 32, {factor, product.multiply.sources[1]}),
                     addend};
      return;
    }
    sum.op = Op::Fma;
    sum.sources = {factor, product.multiply.sources[1], addend};
  }

  Function& function_;
  std::vector<Term> terms_;
  std::vector<Product> products_;
};

} // namespace

void fuseMultiplyAdd(Function& function) { Fuser(function).run(); }

} // namespace heddle::ir
