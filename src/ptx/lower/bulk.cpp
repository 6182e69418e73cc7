// Bulk and tensor copies, and the instructions that change tensor maps.
#include "ir/async.h"
#include "ir/tensor_map.h"
#include "ptx/lower/handlers.h"
#include "support/bits.h"

namespace heddle::ptx {
namespace {

using namespace ir;
using enum Type;

unsigned takeRank(Statement& s, bool isIm2col) {
  const auto rank =
      s.require<unsigned>("rank", {{"1d", 1}, {"2d", 2}, {"3d", 3}, {"4d", 4}, {"5d", 5}});
  if (isIm2col && rank < 3) s.fail("im2col needs at least three dimensions");
  if (!isIm2col) s.take("tile");
  return rank;
}

/// Reads `[map, {coordinates}]`.
void appendBox(Statement& s, std::vector<Value>& sources, size_t operand, unsigned rank) {
  const Operand& box = s.operand(operand);
  if (!box.is(Operand::Kind::Address) || box.elements.size() != 2)
    s.fail("a tensor map and coordinates are needed, in brackets");
  Operand map = box;
  map.elements = box.elements.first(1);
  const auto [base, offset] = s.address(map, Space::Generic);
  sources.push_back(offset == 0 ? base : s.binary(Op::Add, base, offset));
  for (const Value value : s.readVector(box.elements[1], S32, rank)) sources.push_back(value);
}

void appendOffsets(Statement& s, std::vector<Value>& sources, size_t operand, unsigned rank) {
  for (const Value value : s.readVector(s.operand(operand), U16, rank - 2))
    sources.push_back(s.resize(value, 32));
}

void takeReduction(Statement& s, Operation& copy, BulkForm& form) {
  form.reduction = takeAtomicOp(s);
  if (form.reduction > AtomicOp::Dec) s.fail("only atom has this operation");
  if (copy.op == Op::TensorCopy) return;
  s.take("noftz");
  const bool isGlobal = copy.space == Space::Global;
  if (form.reduction >= AtomicOp::Inc)
    copy.type = s.takeType({U32});
  else if (form.reduction >= AtomicOp::And)
    copy.type = s.takeType({B32, B64});
  else if (isGlobal && form.reduction == AtomicOp::Add)
    copy.type = s.takeType({U32, S32, U64, F16, BF16, F32, F64});
  else
    copy.type =
        isGlobal ? s.takeType({U32, S32, U64, S64, F16, BF16}) : s.takeType({U32, S32, U64});
}

void lowerCopy(Statement& s) {
  const bool signals = s.require<bool>(
      "completion mechanism", {{"mbarrier::complete_tx::bytes", true}, {"bulk_group", false}});
  const bool isTensor = s.take("tensor");
  const Space to = s.takeSpace(), from = s.takeSpace();
  const Space opposite = signals ? Space::Global : Space::Shared;
  if ((signals ? !isShared(to) : to != Space::Global) ||
      (from != opposite && (isTensor || from != Space::Shared)))
    s.fail("the state spaces do not fit the completion mechanism");
  Operation copy{.op = isTensor ? Op::TensorCopy : Op::BulkCopy, .mode = asMode(from), .space = to};
  BulkForm form{.reduces = from == Space::Shared && s.take("reduce"),
                .multicasts =
                    to == Space::Cluster && from == Space::Global && s.take("multicast::cluster"),
                .isIm2col = isTensor && s.take(signals ? "im2col" : "im2col_no_offs")};
  if (form.reduces) takeReduction(s, copy, form);
  copy.detail = asDetail(form);

  std::vector<Value> sources;
  const size_t barrier = isTensor ? 2 : 3;
  size_t next = barrier + 1;
  if (isTensor) {
    const unsigned rank = takeRank(s, form.isIm2col);
    sources = {signals ? wholeAddress(s, 0, to) : wholeAddress(s, 1, from)};
    appendBox(s, sources, signals ? 1 : 0, rank);
    if (form.isIm2col && signals) appendOffsets(s, sources, next++, rank);
  } else {
    sources = {wholeAddress(s, 0, to), wholeAddress(s, 1, from), s.read(2, U32)};
  }
  if (form.multicasts) sources.push_back(s.resize(s.read(next, U16), 32));
  if (signals) sources.push_back(wholeAddress(s, barrier, to));
  skipCachePolicy(s);
  s.append(copy, {}, std::move(sources));
}

void lowerPrefetch(Statement& s) {
  s.require("L2");
  s.require("global");
  if (s.take("tensor")) {
    const bool isIm2col = s.take("im2col");
    const unsigned rank = takeRank(s, isIm2col);
    std::vector<Value> unused;
    appendBox(s, unused, 0, rank);
    if (isIm2col) appendOffsets(s, unused, 1, rank);
  } else {
    s.address(s.operand(0), Space::Global);
    s.read(1, U32);
  }
  skipCachePolicy(s);
}

void lowerBulk(Statement& s) {
  // A multimem address has only one location here.
  if (s.opcode() == "multimem") s.require("cp");
  s.require("async");
  s.take("bulk");
  if (lowerGroup(s, AsyncGroup::Bulk)) return;
  s.take("prefetch") ? lowerPrefetch(s) : lowerCopy(s);
}

/// Writes fields of the tensor map at the first operand.
class MapWriter {
public:
  explicit MapWriter(Statement& s) : s_(s), space_(s.takeSpace()) {
    if (space_ > Space::Shared) s.fail("a tensor map must be in global or shared memory");
    address_ = wholeAddress(s, 0, space_);
  }

  void set(TensorMap::Field field, Value value) const {
    Operation access{
        .op = Op::Load, .type = U32, .space = space_, .offset = int64_t{4} * field.word};
    Value word = s_.binary(Op::Sub, s_.resize(value, 32), field.bias);
    if (field.bits < 32)
      word = s_.compute({.op = Op::BitInsert, .type = U32}, 32,
                        {word, s_.compute(access, 32, {address_}), s_.constant(32, field.position),
                         s_.constant(32, field.bits)});
    access.op = Op::Store;
    s_.append(access, {}, {address_, word});
  }
  void set(TensorMap::Field field, uint64_t value) const { set(field, s_.constant(32, value)); }
  void set(TensorMap::Field low, TensorMap::Field high, Value value) const {
    set(low, value);
    set(high, s_.binary(Op::Shr, value, 32));
  }

private:
  Statement& s_;
  const Space space_;
  Value address_;
};

void lowerReplace(Statement& s) {
  s.needsSpecific(90);
  s.require("tile");
  s.require("b1024");
  s.takeType({s.has("global_address") || s.has("global_stride") ? B64 : B32});
  const MapWriter map(s);
  const auto numberBelow = [&](unsigned limit) {
    const uint64_t number = s.immediate(s.operand(1));
    if (number >= limit) s.fail("operand 2 must be below {}", limit);
    return static_cast<unsigned>(number);
  };
  using PerAxis = TensorMap::Field (*)(unsigned);
  if (const auto field = s.take<PerAxis>({{"box_dim", TensorMap::box},
                                          {"global_dim", TensorMap::size},
                                          {"element_stride", TensorMap::step}})) {
    map.set((*field)(numberBelow(TensorMap::maxRank)), s.read(2, B32));
  } else if (s.take("global_stride")) {
    const unsigned axis = 1 + numberBelow(TensorMap::maxRank - 1);
    map.set(TensorMap::strideLow(axis), TensorMap::strideHigh(axis),
            s.binary(Op::Shr, s.read(2, B64), TensorMap::strideShift));
  } else if (s.take("global_address")) {
    map.set(TensorMap::addressLow, TensorMap::addressHigh, s.read(1, B64));
  } else if (s.take("rank")) {
    map.set(TensorMap::rank, s.binary(Op::Add, s.read(1, B32), 1));
  } else if (s.take("elemtype")) {
    // The two kinds of tf32 follow the others, and are floats that a copy rounds.
    constexpr unsigned tf32 = asMode(TensorMap::Element::BF16) + 1;
    const unsigned type = numberBelow(tf32 + 2);
    map.set(TensorMap::element, type < tf32 ? type : type - tf32 + asMode(TensorMap::Element::F32));
    map.set(TensorMap::roundsToTf32, type >= tf32);
  } else {
    const auto [field, choices] = s.require<std::pair<TensorMap::Field, unsigned>>(
        "field", {{"interleave_layout", {TensorMap::interleave, 3}},
                  {"swizzle_mode", {TensorMap::swizzle, 4}},
                  {"fill_mode", {TensorMap::fillsWithNan, 2}}});
    map.set(field, numberBelow(choices));
  }
}

/// Each lane of the warp copies one word.
void lowerCopyMap(Statement& s) {
  for (const char* word :
       {"global", "shared::cta", "tensormap::generic", "release", "sync", "aligned"})
    s.require(word);
  if (s.immediate(s.operand(2)) != sizeof(TensorMap)) s.fail("a tensor map has 128 bytes");
  const Value everyone = s.constant(32, ~0U);
  const Value offset = s.binary(Op::Shl, s.special(SpecialRegister::Lane), 2);
  const Value from = s.binary(Op::Add, wholeAddress(s, 1, Space::Shared), offset);
  const Value start = wholeAddress(s, 0, Space::Global);
  const Value to = s.binary(Op::Add, start, s.resize(offset, s.function.bits(start)));
  s.append({.op = Op::WarpSync}, {}, {everyone});
  s.append({.op = Op::Store, .type = U32, .space = Space::Global}, {},
           {to, s.compute({.op = Op::Load, .type = U32, .space = Space::Shared}, 32, {from})});
  s.append({.op = Op::WarpSync}, {}, {everyone});
  s.append({.op = Op::Fence, .order = Order::Release, .scope = s.takeScope().value_or(Scope::Gpu)},
           {}, {});
}

void lowerTensorMap(Statement& s) {
  s.require<void (*)(Statement&)>("operation",
                                  {{"replace", lowerReplace}, {"cp_fenceproxy", lowerCopyMap}})(s);
}

constexpr Handler handlers[] = {
    {"cp", lowerBulk, 90, "bulk"},
    {"multimem", lowerBulk, 90, "bulk"},
    {"tensormap", lowerTensorMap, 90},
};

} // namespace

std::span<const Handler> bulkHandlers() { return handlers; }

} // namespace heddle::ptx
