#include "ptx/lower/parameters.h"

#include "ptx/lower/body.h"
#include "support/bits.h"

namespace heddle::ptx {
namespace {

using ir::Op;
using ir::Value;

/// A variable's values, seen as a row of bits.
class Words {
public:
  Words(Statement& statement, const Symbol& symbol)
      : statement_(statement), words_(statement.body.valuesOf({&symbol})),
        width_(symbol.shape.bits) {}

  Value extract(uint64_t position, unsigned bits) {
    const uint64_t shift = position % width_;
    if (shift + bits > width_) {
      const unsigned half = bits / 2;
      return statement_.compute({.op = Op::Pack, .type = ir::integerType(bits)}, bits,
                                {extract(position, half), extract(position + half, half)});
    }
    const Value word = words_[position / width_];
    return statement_.resize(shift ? statement_.binary(Op::Shr, word, shift) : word, bits);
  }

  /// Positions must rise from one call to the next.
  void insert(uint64_t position, Value value) {
    const unsigned bits = statement_.function.bits(value);
    const uint64_t shift = position % width_;
    if (shift + bits > width_) {
      const std::vector<Value> halves = statement_.newValues(2, bits / 2);
      statement_.append({.op = Op::Unpack, .type = ir::integerType(bits)}, halves, {value});
      insert(position, halves[0]);
      insert(position + bits / 2, halves[1]);
      return;
    }
    if (const Value word = words_[position / width_]; word != word_) {
      flush();
      word_ = contents_ = word;
    }
    if (bits < width_) {
      const Value kept = statement_.binary(Op::And, contents_, ~(lowMask(bits) << shift));
      const Value field = statement_.binary(Op::Shl, statement_.resize(value, width_), shift);
      value = statement_.binary(Op::Or, kept, field);
    }
    contents_ = value;
  }

  void flush() {
    if (word_) statement_.assign(word_, contents_);
  }

private:
  Statement& statement_;
  std::span<const Value> words_;
  unsigned width_;
  Value word_, contents_; ///< The word being changed.
};

void checkRange(const Statement& statement, const Symbol& symbol, uint64_t offset, uint64_t bytes) {
  const uint32_t size = symbol.shape.bytes();
  if (offset > size || bytes > size - offset)
    statement.fail("{} bytes at offset {} lie outside a parameter of {} bytes", bytes,
                   static_cast<int64_t>(offset), size);
}

ir::Operation frameAccess(Op op, unsigned bits, uint64_t offset) {
  return {.op = op,
          .type = ir::integerType(bits),
          .space = ir::Space::Local,
          .offset = static_cast<int64_t>(offset)};
}

} // namespace

std::vector<Value> loadParameter(Statement& statement, const Symbol& symbol, uint64_t offset,
                                 Shape shape) {
  checkRange(statement, symbol, offset, shape.bytes());
  std::vector<Value> values;
  for (uint64_t i = 0; i < shape.count; ++i) {
    const uint64_t position = offset * 8 + i * shape.bits;
    values.push_back(symbol.kind == Symbol::Kind::Frame
                         ? statement.compute(frameAccess(Op::Load, shape.bits, position / 8),
                                             shape.bits, {addressOf(statement, symbol)})
                         : Words(statement, symbol).extract(position, shape.bits));
  }
  return values;
}

void storeParameter(Statement& statement, const Symbol& symbol, uint64_t offset,
                    std::span<const Value> values) {
  if (values.empty()) return;
  const unsigned bits = statement.function.bits(values.front());
  checkRange(statement, symbol, offset, values.size() * bits / 8);
  if (symbol.kind == Symbol::Kind::Frame) {
    const Value base = addressOf(statement, symbol);
    for (size_t i = 0; i < values.size(); ++i)
      statement.append(frameAccess(Op::Store, bits, offset + i * bits / 8), {}, {base, values[i]});
    return;
  }
  Words words(statement, symbol);
  for (size_t i = 0; i < values.size(); ++i) words.insert(offset * 8 + i * bits, values[i]);
  words.flush();
}

} // namespace heddle::ptx
