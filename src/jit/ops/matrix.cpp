// The matrix ops that touch no memory.
#include "ir/matrix.h"
#include "jit/ops/vectors.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace heddle::jit {
namespace {

using ir::Fragment;
using ir::MatrixElement;
using ir::Op;
using ir::Type;

constexpr unsigned warpLanes = 32;

/// Makes vectors from the lanes of others, and each one only once.
class Picker {
public:
  explicit Picker(Vals vectors) : vectors_(std::move(vectors)) {}

  template <class SourceOf>
  Val pick(unsigned lanes, const SourceOf& sourceOf) {
    std::vector<Source> sources(lanes);
    for (unsigned lane = 0; lane < lanes; ++lane) sources[lane] = sourceOf(lane);
    Val& made = made_[sources];
    if (!made) made = pickLanes(vectors_, sources);
    return made;
  }

private:
  Vals vectors_;
  std::map<std::vector<Source>, Val> made_;
};

Val convert(Val value, Type to, Type from) {
  const auto rounding = bitsOf(to) < bitsOf(from) ? ir::Rounding::Nearest : ir::Rounding::Default;
  return emitArithmetic({.op = Op::Convert, .type = to, .sourceType = from, .rounding = rounding},
                        {value})[0];
}

/// Element `index` of each lane's register, in the form in which products are summed. Small
/// integers become floats too, in which every sum of one instruction is exact.
Val decode(Val word, Type type, unsigned index) {
  const unsigned bits = bitsOf(type);
  switch (type) {
  case Type::TF32: return word & ~0x1fff;
  case Type::BF16: return index == 0 ? word << 16 : word & ~0xffff;
  case Type::F16: return asInteger(resizeFloat(asFloat(resize(word >> index * bits, bits)), 32));
  case Type::E4M3:
  case Type::E5M2:
    return decode(resize(convert(resize(word >> index * bits, bits), Type::F16, type), 32),
                  Type::F16, 0);
  default:
    if (bits >= 32 || type == Type::B1) return word;
    const Val top = word << (32 - (index + 1) * bits);
    return asInteger(
        integerToFloat(shiftRight(top, top.like(32 - bits), isSigned(type)), 32, true));
  }
}

/// One warp's matrix, by element. In a matrix of bits, a register counts as one element.
class Matrix {
public:
  Matrix(const Fragment& fragment, std::span<const Val> registers) : picker_({}) {
    const unsigned step = fragment.type == Type::B1 ? 32 : 1;
    const unsigned perRegister = fragment.elementsPerRegister();
    Vals vectors;
    for (unsigned index = 0; index < registers.size() * perRegister; index += step) {
      for (unsigned lane = 0; lane < warpLanes; ++lane)
        sources_[fragment.element(lane, index)] = {static_cast<unsigned>(vectors.size()), lane};
      vectors.push_back(decode(registers[index / perRegister], fragment.type, index % perRegister));
    }
    picker_ = Picker(std::move(vectors));
  }

  /// A vector of `locate(element)` for each of `elements`.
  template <class Locate>
  Val at(std::span<const MatrixElement> elements, const Locate& locate) {
    return picker_.pick(elements.size(),
                        [&](unsigned lane) { return sources_.at(locate(elements[lane])); });
  }

private:
  Picker picker_;
  std::map<MatrixElement, Source> sources_;
};

/// D = A * B + C for one warp. Sums stay in the lanes where D's fragment has them, and the factors
/// are shuffled to them.
class Product {
public:
  /// `registers` has the distinct ones of A, B and C, and then any metadata.
  Product(const ir::Operation& operation, std::span<const Val> registers)
      : operation_(operation), fragments_(operation), a_(take(fragments_.a, registers)),
        b_(take(fragments_.b, registers)), c_(take(fragments_.c, registers)),
        metadata_({registers.begin(), registers.end()}) {}

  /// D's registers.
  Vals emit(const HostFeatures& host) {
    const Fragment& d = fragments_.d;
    const unsigned perRegister = d.elementsPerRegister();
    const unsigned width = host.vectorBits / d.registerBits(), parts = warpLanes / width;
    // A batch has the sums of the same rows, so that it alone needs those rows of A.
    const unsigned perLane = d.registers() * perRegister;
    std::vector<Sum> sums(size_t{perLane} * parts);
    for (unsigned i = 0; i < sums.size(); ++i)
      for (unsigned lane = 0; lane < width; ++lane)
        sums[i].elements.push_back(d.element(i / perLane * width + lane, i % perLane));

    // Half of the host's registers hold sums, which is also enough to hide their latency.
    const size_t batch = std::min<size_t>(host.avx512 ? 16 : 8, sums.size());
    hasBatches_ = batch < sums.size();
    for (size_t first = 0; first < sums.size(); first += batch) {
      for (auto& [row, kept] : rows_) kept.loaded = {};
      accumulate(std::span(sums).subspan(first, batch));
    }

    Vals registers(d.registers());
    for (unsigned index = 0; index < perLane; ++index) {
      Vals pieces;
      for (unsigned part = 0; part < parts; ++part)
        pieces.push_back(sums[part * perLane + index].value);
      const Val element = encode(concatenate(pieces));
      Val& word = registers[index / perRegister];
      word = word ? word | element << 16 : element;
    }
    return registers;
  }

private:
  /// One host vector of D.
  struct Sum {
    std::vector<MatrixElement> elements;
    Val value;
  };

  static Matrix take(const Fragment& fragment, std::span<const Val>& registers) {
    const auto own = registers.first(fragment.distinctRegisters());
    registers = registers.subspan(own.size());
    return {fragment, own};
  }

  Val arithmetic(Op op, Type type, const Vals& sources) const {
    return emitArithmetic({.op = op, .type = type, .rounding = operation_.rounding}, sources)[0];
  }

  void accumulate(std::span<Sum> sums) {
    const bool isInteger = fragments_.d.type == Type::S32, isBits = fragments_.a.type == Type::B1;
    for (Sum& sum : sums) {
      sum.value = c_.at(sum.elements, std::identity());
      if (isInteger) sum.value = sum.value.like(0);
    }
    for (unsigned k = 0; k < fragments_.a.columns(); k += isBits ? 32 : 1)
      for (Sum& sum : sums) sum.value = addProduct(sum, k);
    if (!isInteger) return;
    for (Sum& sum : sums) {
      const Val products = isBits ? sum.value : floatToInteger(asFloat(sum.value), 32, true);
      sum.value = arithmetic(operation_.saturate ? Op::AddSaturate : Op::Add, Type::S32,
                             {c_.at(sum.elements, std::identity()), products});
    }
  }

  /// Adds the product of A's stored column `k`.
  Val addProduct(const Sum& sum, unsigned k) {
    const Val a = a_.at(sum.elements, [&](MatrixElement element) {
      return MatrixElement{element.row, k, element.product};
    });
    const bool isSparse = fragments_.a.form.style == ir::MatrixStyle::SparseMma;
    const Val b = isSparse ? sparseRowOfB(sum, k) : reloaded(rowOfB(sum, k));
    const auto product = operation_.modeAs<ir::MatrixProduct>();
    if (product != ir::MatrixProduct::Multiply)
      return sum.value + arithmetic(Op::PopCount, Type::B32,
                                    {product == ir::MatrixProduct::And ? a & b : a ^ b});
    if (fragments_.d.type == Type::F64) return arithmetic(Op::Fma, Type::F64, {a, b, sum.value});
    // The product is exact, so it does not matter whether the host fuses it.
    return asInteger(
        a.builder().intrinsic("llvm.fmuladd", {asFloat(a), asFloat(b), asFloat(sum.value)}));
  }

  /// Every batch needs all of B. Given the same values, LLVM would run the batches side by side
  /// and spill their sums.
  Val reloaded(Val row) {
    if (!hasBatches_) return row;
    Builder& builder = row.builder();
    const Access access{.isVolatile = true};
    auto& [place, loaded] = rows_[row.raw()];
    if (!place) builder.store(row, place = builder.allocate(row.type()), access);
    if (!loaded) loaded = builder.load(row.type(), place, access);
    return loaded;
  }

  Val rowOfB(const Sum& sum, unsigned k) {
    return b_.at(sum.elements, [&](MatrixElement element) {
      return MatrixElement{k, element.column, element.product};
    });
  }

  /// The row of B that the metadata pairs with A's stored column `k`.
  Val sparseRowOfB(const Sum& sum, unsigned k) {
    const auto placeFor = [&](unsigned lane) {
      return ir::metadataPlace(fragments_.a, operation_.index, sum.elements[lane].row, k);
    };
    const Val words = metadata_.pick(sum.elements.size(),
                                     [&](unsigned lane) { return Source{0, placeFor(lane).lane}; });
    const ir::MetadataPlace place = placeFor(0);
    const auto choose = [&](unsigned bit, Val zero, Val one) {
      return select(equal(words & int64_t{1} << (place.bit + bit), words.like(0)), zero, one);
    };
    const auto row = [&](unsigned choice) { return rowOfB(sum, place.columns[choice]); };
    return choose(1, choose(0, row(0), row(1)), choose(0, row(2), row(3)));
  }

  Val encode(Val sum) const {
    return fragments_.d.type == Type::F16 ? resize(convert(sum, Type::F16, Type::F32), 32) : sum;
  }

  const ir::Operation& operation_;
  const ir::MultiplyFragments fragments_;
  Matrix a_, b_, c_;
  Picker metadata_;
  struct Kept {
    Val place, loaded; ///< The second is for the batch in hand.
  };
  std::map<LLVMValueRef, Kept> rows_;
  bool hasBatches_ = false;
};

/// Kernels hold hundreds of these, so each form is one function. It takes a warp's registers in
/// memory, and leaves the result in their place.
Vals emitMultiply(const ir::Operation& operation, std::span<const Val> sources, unsigned lanes) {
  const auto [a, b, c, d] = ir::MultiplyFragments(operation);
  Vals registers;
  for (const Fragment& fragment : {a, b, c}) {
    std::ranges::copy(sources.first(fragment.distinctRegisters()), std::back_inserter(registers));
    sources = sources.subspan(fragment.registers());
  }
  std::ranges::copy(sources, std::back_inserter(registers));

  Builder& builder = registers[0].builder();
  const unsigned bits = d.registerBits();
  const Access access{.alignment = 64, .aliasClass = AliasClass::Scratch};
  const auto slot = [&](Val memory, size_t index) {
    return builder.offset(memory, static_cast<int64_t>(index * lanes * bits / 8));
  };
  const auto storeAll = [&](const Vals& values, Val memory) {
    for (size_t i = 0; i < values.size(); ++i) builder.store(values[i], slot(memory, i), access);
  };
  const auto loadAll = [&](size_t count, unsigned width, Val memory) {
    Vals values;
    for (size_t i = 0; i < count; ++i)
      values.push_back(builder.load(HostType::integer(bits, width), slot(memory, i), access));
    return values;
  };

  const std::string name = fmt::format(
      "mma.{:x}.{}.{}.{}.{}.{}.{}.{}", operation.detail, info(a.type).name, info(d.type).name,
      operation.mode, ir::asMode(operation.rounding), operation.saturate, operation.index, lanes);
  const Val scratch = builder.scratch();
  storeAll(registers, scratch);
  for (unsigned first = 0; first < lanes; first += warpLanes)
    builder.callOutlined(name, builder.offset(scratch, first * bits / 8), [&](Val memory) {
      storeAll(
          Product(operation, loadAll(registers.size(), warpLanes, memory)).emit(builder.host()),
          memory);
    });
  return loadAll(d.registers(), lanes, scratch);
}

Val emitTranspose(Val tile) {
  const Val halves = bitcast(tile, HostType::integer(16, tile.lanes() * 2));
  std::vector<int> indices(halves.lanes());
  for (int i = 0; i < std::ssize(indices); ++i) indices[i] = i / 64 * 64 + i % 8 * 8 + i / 8 % 8;
  return bitcast(shuffle(halves, indices), tile.type());
}

/// Four vectors, where `sourceOf(vector, lane)` stays within a warp.
template <class SourceOf>
Vals rearrangeWarps(const Vals& vectors, const SourceOf& sourceOf) {
  Picker picker(vectors);
  Vals results;
  for (unsigned vector = 0; vector < 4; ++vector)
    results.push_back(picker.pick(vectors[0].lanes(), [&](unsigned lane) {
      const Source source = sourceOf(vector, lane % warpLanes);
      return Source{source.vector, lane / warpLanes * warpLanes + source.lane};
    }));
  return results;
}

} // namespace

Vals emitMatrix(const ir::Operation& operation, const Vals& sources, Val present) {
  Vals registers;
  for (const Val source : std::span(sources).subspan(1))
    registers.push_back(splat(source, present.lanes()));
  switch (operation.op) {
  case Op::MatrixTranspose: return {emitTranspose(registers[0])};
  case Op::RowsToTiles:
    return rearrangeWarps(registers, [](unsigned tile, unsigned lane) {
      return Source{lane % 4, tile * 8 + lane / 4};
    });
  case Op::TilesToRows:
    return rearrangeWarps(registers, [](unsigned word, unsigned lane) {
      return Source{lane / 8, lane % 8 * 4 + word};
    });
  default: return emitMultiply(operation, registers, present.lanes());
  }
}

} // namespace heddle::jit
