#include "jit/plan/lower.h"

#include "ir/edit.h"
#include "ir/passes/passes.h"
#include "jit/plan/partition.h"
#include "jit/plan/rewrite.h"
#include "jit/runtime/context.h"

namespace heddle::jit {

using ir::BlockId;
using ir::Builder;
using ir::Comparison;
using ir::Instruction;
using ir::Op;
using ir::Value;

namespace {

Value threadIndex(Builder& builder) {
  return builder.compute({.op = Op::ThreadIndex, .type = ir::Type::U32}, 32, {});
}

Value threadCoordinate(Builder& builder, const Geometry& geometry, unsigned axis) {
  const Dim3 size = geometry.padded;
  if (size[axis] == 1) return builder.constant(32, 0);
  const uint32_t below = axis == 0 ? 1 : axis == 1 ? size.x : size.x * size.y;
  const bool isOutermost = uint64_t{below} * size[axis] == size.volume();
  const Value rows = builder.binary(Op::Div, threadIndex(builder), below);
  return isOutermost ? rows : builder.binary(Op::Rem, rows, size[axis]);
}

Value lowerSpecial(Builder& builder, const Geometry& geometry, ir::SpecialRegister which) {
  using enum ir::SpecialRegister;
  auto axisFrom = [&](ir::SpecialRegister x) { return unsigned(which) - unsigned(x); };
  if (axisFrom(ThreadX) < 3) return threadCoordinate(builder, geometry, axisFrom(ThreadX));
  if (axisFrom(BlockSizeX) < 3) return builder.constant(32, geometry.block[axisFrom(BlockSizeX)]);
  if (which == Lane) return builder.binary(Op::Rem, threadIndex(builder), warpSize);
  if (which == Warp) return builder.binary(Op::Div, threadIndex(builder), warpSize);
  if (which == Sm) { // Blocks go round the SMs in turn.
    const Value row = builder.binary(
        Op::Add, builder.binary(Op::Mul, builder.special(BlockZ), builder.special(GridSizeY)),
        builder.special(BlockY));
    const Value block = builder.binary(
        Op::Add, builder.binary(Op::Mul, row, builder.special(GridSizeX)), builder.special(BlockX));
    return builder.binary(Op::Rem, block, builder.special(SmCount));
  }
  return {};
}

Value lowerWindow(Builder& builder, const Instruction& instruction, unsigned addressBits) {
  const Value address = instruction.sources[0];
  const unsigned bits = builder.function.bits(instruction.result());
  auto isWithin = [&](ir::Space first, unsigned windows) {
    const Value offset =
        builder.binary(Op::Sub, builder.resize(address, addressBits), windowOf(first, addressBits));
    return builder.compare(Comparison::Lt, offset,
                           builder.constant(addressBits, windows * windowBytes));
  };
  if (instruction.op == Op::InSpace) {
    if (hasWindow(instruction.space)) return isWithin(instruction.space, 1);
    const unsigned ranks = addressBits == 64 ? ir::maxClusterBlocks : 1;
    if (instruction.space == ir::Space::Cluster) return isWithin(ir::Space::Shared, ranks);
    // The parameter window lies inside the global one.
    return instruction.space == ir::Space::Global
               ? builder.invert(isWithin(ir::Space::Local, 1 + ranks))
               : builder.constant(1, 0);
  }
  const uint64_t window =
      isNarrow(instruction.space) ? windowOf(instruction.space, addressBits) : 0;
  return builder.binary(instruction.op == Op::ToGeneric ? Op::Add : Op::Sub,
                        builder.resize(address, bits), window);
}

/// All and any are counts that come to zero or not.
void lowerVotingBarrier(Builder& builder, Instruction barrier) {
  const bool isAll = barrier.modeAs<ir::BarrierMode>() == ir::BarrierMode::All;
  if (isAll) barrier.sources[2] = builder.invert(barrier.sources[2]);
  barrier.mode = asMode(ir::BarrierMode::Count);
  const Value count = builder.compute(barrier, 32, barrier.sources);
  define(builder, barrier.result(),
         builder.compare(isAll ? Comparison::Eq : Comparison::Ne, count, builder.constant(32, 0)));
}

void branchAroundGuards(ir::Function& function, bool isBranchless) {
  const auto blockCount = static_cast<BlockId>(function.blocks.size());
  for (BlockId block = 0; block < blockCount; ++block) {
    for (size_t position = function.blocks[block].instructions.size(); position-- > 0;) {
      const Instruction& instruction = function.blocks[block].instructions[position];
      if (!instruction.guard || (isBranchless && isPlainGlobalAccess(instruction))) continue;
      const BlockId join = ir::splitBlock(function, block, position + 1);
      const BlockId body = ir::splitBlock(function, block, position);
      function.addEdge(block, join);
      Instruction& guarded = function.blocks[body].instructions.front();
      Instruction& branch = function.blocks[block].terminator();
      branch.op = Op::Branch;
      branch.sources = {std::exchange(guarded.guard, {})};

      std::vector<Instruction> phis;
      Builder builder(function, phis);
      for (Value& result : guarded.results) {
        const unsigned bits = function.bits(result);
        const Value merged = std::exchange(result, function.newValue(bits));
        builder.append({.op = Op::Phi}, {merged}, {result, function.constant(bits, 0)});
      }
      prepend(function.blocks[join], std::move(phis));
    }
  }
}

/// A shared exit block would look like a place where threads meet.
void separateExits(ir::Function& function) {
  for (BlockId block = 0; block < function.blocks.size(); ++block) {
    if (function.blocks[block].instructions.front().op != Op::Exit) continue;
    while (function.blocks[block].predecessors.size() > 1) {
      const BlockId own =
          ir::splitEdge(function, function.blocks[block].predecessors.back(), block);
      ir::removeEdge(function, own, block);
      function.blocks[own].terminator().op = Op::Exit;
    }
  }
}

/// Blocks cost the register allocator most, and a checked access is several.
size_t weight(const Instruction& instruction) {
  const bool isChecked =
      info(instruction.op).family == ir::Family::Memory && !hasWindow(instruction.space);
  return instruction.results.size() + (isChecked || instruction.op == Op::Branch ? 12 : 0);
}

/// The same bits, as parts of another width.
std::vector<Value> regroup(Builder& builder, const std::vector<Value>& parts, unsigned bits) {
  const unsigned from = builder.function.bits(parts[0]);
  if (from == bits) return parts;
  std::vector<Value> result;
  for (auto part = parts.begin(); part != parts.end(); part += std::max(1U, bits / from)) {
    if (from < bits) {
      result.push_back(builder.compute({.op = Op::Pack, .type = ir::integerType(bits)}, bits,
                                       {part, part + bits / from}));
      continue;
    }
    std::vector<Value> pieces(from / bits);
    for (Value& piece : pieces) piece = builder.function.newValue(bits);
    builder.append({.op = Op::Unpack, .type = ir::integerType(from)}, pieces, {*part});
    result.insert(result.end(), pieces.begin(), pieces.end());
  }
  return result;
}

void defineRegrouped(Builder& builder, const std::vector<Value>& results,
                     const std::vector<Value>& parts) {
  const std::vector<Value> values = regroup(builder, parts, builder.function.bits(results[0]));
  for (size_t index = 0; index < values.size(); ++index)
    define(builder, results[index], values[index]);
}

} // namespace

void lowerOps(ir::Kernel& kernel, Tables& tables) {
  for (ir::Kernel::Routine& routine : kernel.functions) {
    if (routine.code.blocks.empty()) continue;
    Value frame = routine.code.constant(32, 0);
    if (!routine.declaration.isKernel) {
      std::vector<Instruction> prologue;
      Builder builder(routine.code, prologue);
      const ir::Operation load{
          .op = Op::SlotLoad, .index = transfer_slot::frame, .detail = GuessedWord};
      frame = builder.resize(builder.compute(load, 64, {}), 32);
      prepend(routine.code.blocks[0], std::move(prologue));
    }
    rewrite(routine.code, [&](Builder& builder, Instruction& instruction) {
      Value value;
      switch (instruction.op) {
      case Op::Special:
        value = lowerSpecial(builder, tables.layout.geometry,
                             instruction.modeAs<ir::SpecialRegister>());
        break;
      case Op::ToGeneric:
      case Op::FromGeneric:
      case Op::InSpace: value = lowerWindow(builder, instruction, kernel.addressBits); break;
      case Op::FrameAddress: value = builder.binary(Op::Add, frame, instruction.offset); break;
      case Op::Barrier:
        if (instruction.modeAs<ir::BarrierMode>() <= ir::BarrierMode::Count) return false;
        lowerVotingBarrier(builder, instruction);
        return true;
      case Op::Call:
        if (const auto& callee = kernel.functions[instruction.index]; callee.code.blocks.empty()) {
          instruction.op = Op::HostCall;
          instruction.index = static_cast<uint32_t>(tables.names.size());
          tables.names += callee.declaration.name + '\0';
        }
        break;
      default: break;
      }
      if (value) define(builder, instruction.result(), value);
      return static_cast<bool>(value);
    });
  }
}

void dismissPadding(ir::Function& entry, const Geometry& geometry) {
  const uint64_t threads = geometry.padded.volume();
  if (geometry.padded == geometry.block && threads % geometry.lanes == 0) return;
  ir::splitBlock(entry, 0, 0);
  const BlockId out = entry.newBlock();
  entry.blocks[out].instructions.push_back({{.op = Op::Exit}});
  entry.addEdge(0, out);

  entry.blocks[0].instructions.clear();
  Builder builder(entry, entry.blocks[0].instructions);
  auto isBelow = [&](Value value, uint64_t limit) {
    return builder.compare(Comparison::Lt, value, builder.constant(32, limit));
  };
  Value isReal = isBelow(threadIndex(builder), threads);
  for (unsigned axis = 0; axis < 3; ++axis)
    if (geometry.padded[axis] != geometry.block[axis])
      isReal =
          builder.binary(Op::And, isReal,
                         isBelow(threadCoordinate(builder, geometry, axis), geometry.block[axis]));
  builder.append({.op = Op::Branch}, {}, {isReal});
}

void lowerControl(ir::Function& function, bool isBranchless) {
  branchAroundGuards(function, isBranchless);
  separateExits(function);
  ir::normaliseLoops(function);
  ir::closeLoops(function);
}

size_t compileCost(const ir::Function& function) {
  size_t cost = 0;
  for (const ir::Block& block : function.blocks)
    for (const Instruction& instruction : block.instructions) cost += weight(instruction);
  return cost;
}

void breakUpIfHuge(ir::Function& function) {
  constexpr size_t huge = 10'000, piece = 2'000;
  if (compileCost(function) < huge) return;

  size_t size = piece + 1; // Even if barriers cut it small enough, it must not be one function.
  rewrite(function, [&](Builder& builder, const Instruction& instruction) {
    size = suspends(instruction) ? 0 : size + weight(instruction);
    if (size > piece && instruction.op != Op::Phi && instruction.op != Op::Exit) {
      builder.append({.op = Op::Pause}, {}, {});
      size = 0;
    }
    return false;
  });
}

void dropUnreadResults(ir::Function& function) {
  std::vector<bool> isRead(function.valueCount());
  for (const ir::Block& block : function.blocks)
    for (const Instruction& instruction : block.instructions)
      instruction.forEachUse([&](Value value) { isRead[value.id] = true; });
  for (ir::Block& block : function.blocks)
    for (Instruction& instruction : block.instructions)
      if (instruction.op == Op::Atomic &&
          std::ranges::none_of(instruction.results, [&](Value value) { return isRead[value.id]; }))
        instruction.results.clear();
}

void widenSmallElements(ir::Function& function) {
  rewrite(function, [&](Builder& builder, const Instruction& access) {
    if (access.op != Op::Load && access.op != Op::Store) return false;
    const Elements elements(access, access.sources.size(), access.results.size());
    if (elements.count == 1 || elements.bytes >= 4) return false;
    const unsigned wordBits = 8 * std::min(elements.extent(), 4U);
    ir::Operation wide = access;
    wide.type = ir::integerType(wordBits);
    if (access.op == Op::Store) {
      std::vector<Value> sources =
          regroup(builder, {access.sources.begin() + 1, access.sources.end()}, wordBits);
      sources.insert(sources.begin(), access.sources[0]);
      builder.append(wide, {}, sources, access.guard);
      return true;
    }
    std::vector<Value> words(8 * elements.extent() / wordBits);
    for (Value& word : words) word = function.newValue(wordBits);
    builder.append(wide, words, access.sources, access.guard);
    defineRegrouped(builder, access.results, words);
    return true;
  });
}

void interleaveLocalMemory(ir::Function& function, unsigned lanes) {
  rewrite(function, [&](Builder& builder, const Instruction& access) {
    if ((access.op != Op::Load && access.op != Op::Store) || access.space != ir::Space::Local)
      return false;
    const Elements elements(access, access.sources.size(), access.results.size());
    const unsigned bytes = elements.extent(), wordBits = 8 * std::min(bytes, 4U);

    // An address past the window, or a misaligned one, must stay wrong once it is scaled.
    Value address = builder.binary(Op::Add, access.sources[0], access.offset);
    address = builder.binary(Op::Min, address, windowBytes);
    Value inWord = builder.binary(Op::And, address, std::max(bytes, 4U) - 1);
    if (bytes > 4) inWord = builder.binary(Op::Min, inWord, 1);
    const Value row =
        builder.binary(Op::Mul, builder.binary(Op::And, address, ~uint64_t{3}), lanes);
    const Value column =
        builder.binary(Op::Mul, builder.binary(Op::Rem, threadIndex(builder), lanes), 4);
    address = builder.binary(Op::Add, builder.binary(Op::Add, row, inWord), column);

    ir::Operation word{.op = access.op, .type = ir::integerType(wordBits), .space = access.space};
    std::vector<Value> words;
    if (access.op == Op::Store)
      words = regroup(builder, {access.sources.begin() + 1, access.sources.end()}, wordBits);
    for (unsigned index = 0; index < ceilDiv(bytes, 4); ++index, word.offset += 4L * lanes) {
      if (access.op == Op::Store)
        builder.append(word, {}, {address, words[index]});
      else
        words.push_back(builder.compute(word, wordBits, {address}));
    }
    if (access.op == Op::Load) defineRegrouped(builder, access.results, words);
    return true;
  });
}

} // namespace heddle::jit
