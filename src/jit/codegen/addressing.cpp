#include "jit/codegen/addressing.h"

#include <bit>
#include <numeric>

namespace heddle::jit {

using ir::Instruction;
using ir::Op;
using ir::Space;
using ir::Value;

namespace {

constexpr HostType i32{HostType::Integer, 32};
constexpr HostType i64{HostType::Integer, 64};

/// Finds the parameter, variable or unknown value that an address is an offset from.
class RootFinder {
public:
  RootFinder(const Values& values, Value address) : values_(values) { root = find(address); }

  Value root;
  uint64_t ones = 0;      ///< The address less the root ends in as many zeros as this, or more.
  bool isStepped = false; ///< A loop may advance it.

private:
  Value find(Value value) {
    const Instruction* definition = values_.definition(value);
    if (!definition || ++steps_ > mostSteps) return {};
    switch (definition->op) {
    case Op::Mul:
    case Op::Shl:
    case Op::Resize: return {};
    case Op::Move: return find(definition->sources[0]);
    case Op::Add:
      for (const unsigned side : {0, 1}) {
        const Value found = find(definition->sources[side]);
        if (!found) continue;
        ones |= values_.shape(definition->sources[1 - side]).ones;
        return found;
      }
      return {};
    case Op::Phi: return std::ranges::count(open_, value) == 0 ? findThrough(*definition) : value;
    default: return value;
    }
  }

  /// A phi is its own root if what enters it has several.
  Value findThrough(const Instruction& phi) {
    isStepped = true;
    open_.push_back(phi.result());
    std::optional<Value> common;
    for (const Value source : phi.sources)
      if (const Value found = find(source); found != phi.result())
        common = common.value_or(found) == found ? found : phi.result();
    open_.pop_back();
    return common.value_or(phi.result());
  }

  static constexpr unsigned mostSteps = 64;
  const Values& values_;
  std::vector<Value> open_;
  unsigned steps_ = 0;
};

/// The offset of the kernel's parameter that `value` is, if that could be a host pointer.
std::optional<uint32_t> pointerParameter(const Group& group, const Values& values, Value value) {
  const Instruction* load = values.definition(value);
  const Layout& layout = group.plan.tables.layout;
  if (!load || load->op != Op::Load || load->space != Space::Param || layout.addressBits != 64 ||
      values.function().bits(value) != 64 || !values.shape(load->sources[0]).known)
    return std::nullopt;
  const uint64_t offset =
      *values.shape(load->sources[0]).known + load->offset +
      sizeof(uint64_t) * (std::ranges::find(load->results, value) - load->results.begin());
  return offset < layout.parameterBytes ? std::optional<uint32_t>(offset) : std::nullopt;
}

/// A 64-bit address as a uniform base plus a scaled 32-bit index, which halves the vectors.
struct Indexed {
  std::vector<Value> bases;
  Value index;
  bool isSigned = false;
  uint64_t scale = 1;

  Val base(const Values& values, Builder& builder) const {
    Val sum = builder.integer(64, 0);
    for (const Value part : bases) sum = sum + values.scalar(part);
    return sum;
  }
};

std::optional<Indexed> asIndexed(const Values& values, Value address) {
  if (values.function().bits(address) != 64) return std::nullopt;
  Indexed result;
  for (const Instruction* step = values.definition(address); step;
       step = values.definition(step->sources[0])) {
    while (step && step->op == Op::Add && result.scale == 1) {
      const unsigned base = values.isUniform(step->sources[0]) ? 0 : 1;
      if (!values.isUniform(step->sources[base])) return std::nullopt;
      result.bases.push_back(step->sources[base]);
      step = values.definition(step->sources[1 - base]);
    }
    if (!step) break;
    if (step->op == Op::Resize && bitsOf(step->sourceType) >= 8 && bitsOf(step->sourceType) <= 32) {
      result.index = step->sources[0];
      result.isSigned = isSigned(step->sourceType);
      return result;
    }
    if (step->op != Op::Mul && step->op != Op::Shl) break;
    const uint64_t operand = values.shape(step->sources[1]).known.value_or(0);
    constexpr uint64_t largestScale = 1 << 12;
    if (operand == 0 || operand > (step->op == Op::Shl ? 12 : largestScale)) break;
    result.scale *= step->op == Op::Shl ? uint64_t{1} << operand : operand;
    if (result.scale > largestScale) break;
  }
  return std::nullopt;
}

} // namespace

Addressing::Addressing(const Group& group, Values& values, const Instruction& access, Val mask)
    : elements(access, access.sources.size(), access.results.size()), group_(group),
      builder_(group.builder), values_(values), access_(access), address_(access.sources[0]),
      mask_(mask) {}

Access Addressing::hostAccess() const {
  Access result{.isVolatile = access_.order != ir::Order::Weak};
  switch (access_.space) {
  case Space::Cluster:
  case Space::Generic: result.aliasClass = AliasClass::Any; break;
  case Space::Global: result.aliasClass = AliasClass::Global; break;
  case Space::Shared: result.aliasClass = AliasClass::Shared; break;
  case Space::Local: result.aliasClass = AliasClass::Local; break;
  case Space::Const:
  case Space::Param: result.aliasClass = AliasClass::Invariant; break;
  }
  return result;
}

bool Addressing::hasFixedOrigin() const {
  return access_.space != Space::Generic &&
         (hasWindow(access_.space) || values_.function().bits(address_) == 64);
}

uint32_t Addressing::rangeIndex() {
  auto& ranges = group_.unit.ranges;
  const Value root = RootFinder(values_, address_).root;
  const Instruction* definition = values_.definition(root);
  const unsigned counted = values_.isUniform(address_) ? 1 : 0; // See `CheckedRange::count`.
  const std::optional<uint32_t> parameter = pointerParameter(group_, values_, root);
  const auto [kind, number] = parameter ? std::pair(Op::Load, *parameter)
                              : definition && definition->op == Op::VariableAddress
                                  ? std::pair(definition->op, definition->index)
                                  : std::pair(Op::Move, root.id);
  const auto [entry, isNew] =
      ranges.emplace(std::tuple(kind, number, access_.space, access_.op == Op::Load,
                                counted * elements.extent(), counted * elements.alignment),
                     ranges.size());
  if (isNew && parameter && access_.space == Space::Global)
    group_.unit.plan.tables.rangeHints.push_back(
        {entry->second, *parameter, elements.extent(), elements.alignment, access_.op != Op::Load});
  return entry->second;
}

Addressing::Bounds Addressing::bounds() {
  const Val zero = builder_.integer(64, 0);
  auto pointerAt = [&](size_t offset) { return group_.field(offset, HostType::pointer()); };
  auto sizeAt = [&](size_t offset) { return resize(group_.field(offset, i32), 64); };
  switch (access_.space) {
  case Space::Shared:
    return {zero, sizeAt(offsetof(Context, sharedBytes)), pointerAt(offsetof(Context, shared))};
  case Space::Param:
    return {zero, zero.like(group_.plan.tables.layout.parameterBytes),
            pointerAt(offsetof(Context, parameters))};
  case Space::Local: {
    const Val bytes = sizeAt(offsetof(Context, localBytes));
    const Val position =
        group_.plan.tables.layout.sharesLocalMemory() ? zero : resize(group_.index, 64);
    return {zero, bytes, builder_.offset(pointerAt(offsetof(Context, local)), bytes * position)};
  }
  default: break;
  }
  return {rangeMember(offsetof(CheckedRange, begin)), rangeMember(offsetof(CheckedRange, end)),
          hasFixedOrigin()
              ? Val{}
              : bitcast(rangeMember(offsetof(CheckedRange, delta)), HostType::pointer())};
}

Val Addressing::rangeMember(size_t offset) {
  const Val ranges = group_.field(offsetof(Context, ranges), HostType::pointer());
  const auto position = static_cast<int64_t>(sizeof(CheckedRange) * rangeIndex() + offset);
  return builder_.load(i64, builder_.offset(ranges, position),
                       {.alignment = 8, .aliasClass = AliasClass::Context});
}

/// One comparison, since the rotation turns a misaligned distance into a huge one.
Val Addressing::isInCountedRange(Val address) {
  const Val distance = address - rangeMember(offsetof(CheckedRange, first));
  const Val steps = builder_.intrinsic(
      "llvm.fshr", {distance, distance, distance.like(std::countr_zero(elements.alignment))});
  return less(steps, rangeMember(offsetof(CheckedRange, count)));
}

/// Checks weigh most in scalar code. There that of `parameter[index]` is one comparison of the
/// index. A kernel that indexes backward fails it, and so stays with another tactic.
Val Addressing::isInRoomOfParameter() {
  const RootFinder finder(values_, address_);
  if (access_.space != Space::Global || !isProvenAligned(finder.ones) ||
      !pointerParameter(group_, values_, finder.root) || rangeIndex() >= group_.rooms.size() ||
      std::abs(access_.offset) + elements.extent() > RangeHint::marginBytes)
    return {};
  const Val origin = values_.scalar(finder.root) - std::min<int64_t>(access_.offset, 0);
  const unsigned scale = finder.isStepped ? 1 : elements.alignment;
  const Val distance = values_.scalar(address_) - origin;
  inRoom_ = {origin, shiftRight(distance, distance.like(std::countr_zero(scale)), true), scale};
  return less(inRoom_.steps, group_.rooms[rangeIndex()] * (elements.alignment / scale));
}

bool Addressing::isProvenInside(unsigned overrun) const {
  const Tables& tables = group_.plan.tables;
  uint64_t highest = values_.shape(address_).max, size = 0;
  if (access_.space == Space::Shared) size = tables.layout.dynamicSharedStart;
  if (access_.space == Space::Param) size = tables.layout.parameterBytes;
  if (access_.space == Space::Local) size = uint64_t{tables.callees[0].frameBytes} * group_.lanes;
  if (const Instruction* definition = values_.definition(address_);
      definition && !hasWindow(access_.space) && hasFixedOrigin()) {
    highest = 0;
    for (unsigned side = 0; side < 2 && definition->op == Op::Add; ++side) {
      const Instruction* base = values_.definition(definition->sources[side]);
      if (!base || base->op != Op::VariableAddress) continue;
      highest = values_.shape(definition->sources[1 - side]).max;
      definition = base;
    }
    if (definition->op == Op::VariableAddress) size = group_.plan.symbols[definition->index].bytes;
  }
  if (hasWindow(access_.space)) overrun = 0; // There is slack.
  return access_.offset >= 0 && highest < size &&
         highest + access_.offset + elements.extent() + overrun <= size;
}

bool Addressing::isProvenAligned(uint64_t ones) const {
  return ((ones | access_.offset) & (elements.alignment - 1)) == 0;
}

Addressing::Regular Addressing::regular(const Footprint& footprint) {
  const Shape& shape = values_.shape(address_);
  const LinearForm form = values_.linear(address_);
  const bool inWindow = hasWindow(access_.space);
  const Val zero = builder_.integer(64, 0);
  // An offset added late folds into the instruction, but a verdict on one address must be exact.
  const Val base = shape.kind == Shape::Uniform && !isProvenInside(0)
                       ? resize(form.base + access_.offset, 64)
                       : resize(form.base, 64, inWindow) + access_.offset;
  const Bounds allowed = bounds();
  Regular result{.pointer = allowed.origin ? builder_.offset(allowed.origin, base)
                                           : bitcast(base, HostType::pointer()),
                 .isSafe = form.holds,
                 .isGuess = form.isGuess};
  if (shape.kind == Shape::Uniform && !inWindow && !isProvenInside(0)) {
    const Val isInRoom = isInRoomOfParameter();
    result.isSafe = isInRoom ? isInRoom : isInCountedRange(base);
    return result;
  }

  Val lowest = base + footprint.begin();
  Val span = zero.like((inWindow ? footprint.usedEnd() : footprint.end()) - footprint.begin());
  Val lowBits = zero;
  for (unsigned bit = 0; bit < maxLaneBits; ++bit) {
    if (!shape.isDynamic(bit)) continue;
    const Val stride = result.strides[bit] = resize(form.strides[bit], 64, true);
    // Longer than any range, yet too short for the sum to overflow.
    const Val length = minimum(maximum(stride, -stride, true), zero.like(int64_t{1} << 56));
    lowest = lowest + minimum(stride, zero, true);
    span = span + length;
    lowBits = lowBits | stride;
  }
  if (!isProvenAligned(shape.ones))
    result.isSafe = result.isSafe & equal((lowBits | base) & (elements.alignment - 1), zero);

  const bool staysInSlack =
      inWindow && span.constant().value_or(Context::slackBytes) < Context::slackBytes;
  if (isProvenInside(footprint.end() - footprint.usedEnd()) && (shape.isExact() || staysInSlack))
    return result;
  result.isSafe = result.isSafe & lessEqual(allowed.begin, lowest, true) &
                  lessEqual(lowest, allowed.end - span, true);
  return result;
}

Val Addressing::rowPointer(const Regular& regular, unsigned row) const {
  Val distance = builder_.integer(64, 0);
  for (unsigned bit = 0; bit < maxLaneBits; ++bit)
    if ((row >> bit & 1) != 0) distance = distance + regular.strides[bit];
  return builder_.offset(regular.pointer, distance);
}

Addressing::Scattered Addressing::plainScattered(unsigned overrun) {
  const bool inWindow = hasWindow(access_.space);
  const Bounds allowed = bounds();
  const Val zero = builder_.integer(64, 0);
  Val address = values_.narrowest(address_) + access_.offset;
  if (!inWindow) address = resize(address, 64);

  Val holds = builder_.integer(1, 1);
  if (!isProvenInside(overrun)) {
    const Val starts =
        maximum(allowed.end - allowed.begin - (elements.extent() + (inWindow ? 0 : overrun) - 1),
                zero, true);
    holds = less(address - resize(allowed.begin, address.bits()), resize(starts, address.bits()));
  }
  if (!isProvenAligned(values_.shape(address_).ones))
    holds = holds & equal(address & (elements.alignment - 1), address.like(0));
  const Val isSafe = holds.lanes() == 1 ? holds : allActive(holds);
  if (inWindow) return {allowed.origin, address, 1, isSafe};
  const Val origin = allowed.origin ? bitcast(allowed.origin, i64) : zero;
  return {bitcast(zero, HostType::pointer()), address + origin, 1, isSafe,
          isProvenInside(overrun) ? Val{} : allowed.begin + origin};
}

Addressing::Scattered Addressing::scattered(unsigned overrun) {
  const std::optional<Indexed> indexed = asIndexed(values_, address_);
  if (!indexed || !std::has_single_bit(indexed->scale) || indexed->scale % elements.alignment != 0)
    return plainScattered(overrun);

  const Bounds allowed = bounds();
  const Val zero = builder_.integer(64, 0);
  const Val base = indexed->base(values_, builder_) + access_.offset;
  const Val index = resize(values_.vector(indexed->index), 32, indexed->isSigned);
  Val isSafe = equal(base & (elements.alignment - 1), zero), harmless;
  if (!isProvenInside(overrun)) {
    // The indices in range, cut to those that mean the same as signed 32-bit numbers.
    const Val shift = zero.like(std::countr_zero(indexed->scale));
    const Val least = zero.like(indexed->isSigned ? INT32_MIN : 0);
    const Val first =
        maximum(shiftRight(allowed.begin - base + (indexed->scale - 1), shift, true), least, true);
    const Val last =
        minimum(shiftRight(allowed.end - base - (elements.extent() + overrun), shift, true),
                zero.like(INT32_MAX), true);
    harmless = resize(first, 32);
    isSafe = isSafe & less(base, zero.like(int64_t{1} << 56)) & lessEqual(first, last, true) &
             allActive(lessEqual(index - resize(first, 32), resize(last - first, 32)));
  }
  return {allowed.origin ? builder_.offset(allowed.origin, base)
                         : bitcast(base, HostType::pointer()),
          index,
          static_cast<unsigned>(indexed->scale),
          isSafe,
          harmless,
          indexed->isSigned};
}

std::optional<Addressing::Table> Addressing::table(unsigned mostBytes) {
  Value offset = address_;
  Vals bases;
  for (const Instruction* step; (step = values_.definition(offset)) && step->op == Op::Add;) {
    const unsigned side = values_.isUniform(step->sources[0]) ? 0 : 1;
    if (!values_.isUniform(step->sources[side])) break;
    bases.push_back(values_.scalar(step->sources[side]));
    offset = step->sources[1 - side];
  }
  const Shape& shape = values_.shape(offset);
  if (shape.max >= mostBytes || !isProvenAligned(shape.ones) || !hasFixedOrigin()) return {};
  const unsigned bytes = std::max<unsigned>(std::bit_ceil(shape.max + elements.extent()),
                                            builder_.host().vectorBits / 8);
  if (bytes > mostBytes) return {};

  const Val start = builder_.integer(values_.function().bits(address_), access_.offset);
  const Val base = resize(std::accumulate(bases.begin(), bases.end(), start), 64);
  const Bounds allowed = bounds();
  // A window has slack, so there only what lanes may ask for has to lie inside.
  const int64_t needed = hasWindow(access_.space) ? int64_t(shape.max) + elements.extent() : bytes;
  return Table{
      allowed.origin ? builder_.offset(allowed.origin, base) : bitcast(base, HostType::pointer()),
      resize(values_.vector(offset), 32),
      equal(base & (elements.alignment - 1), base.like(0)) & lessEqual(allowed.begin, base, true) &
          lessEqual(base, allowed.end - needed, true),
      bytes};
}

void Addressing::insist(Val isSafe, bool isUniform) {
  builder_.ifThen(
      ~isSafe,
      [&] {
        const Values::Scope scope(values_);
        callRuntime(isUniform);
        if (hasWindow(access_.space)) builder_.unreachable();
      },
      Likelihood::Unlikely);
}

void Addressing::pass(size_t offset, Val scalar) const {
  builder_.store(scalar, builder_.offset(group_.context, static_cast<int64_t>(offset)),
                 {.alignment = 8, .aliasClass = AliasClass::Scratch});
}

AddressRecipe Addressing::passAddress() {
  AddressRecipe recipe{.bits = static_cast<uint8_t>(values_.function().bits(address_))};
  if (inRoom_.steps) {
    pass(offsetof(Context, addressBase), inRoom_.origin);
    pass(offsetof(Context, firstIndex), inRoom_.steps);
    return {.bits = 64, .indexBits = 64, .hasBase = true, .scale = inRoom_.scale, .isLinear = true};
  }
  Value index = address_;
  if (const auto indexed =
          values_.shape(address_).isExact() ? std::nullopt : asIndexed(values_, address_)) {
    index = indexed->index;
    recipe.hasBase = true;
    recipe.isSigned = indexed->isSigned;
    recipe.scale = indexed->scale;
    pass(offsetof(Context, addressBase), indexed->base(values_, builder_));
  }
  recipe.indexBits = values_.function().bits(index);
  if (const Shape& shape = values_.shape(index); shape.isExact()) {
    recipe.isLinear = true;
    recipe.dynamic = shape.dynamic;
    recipe.strides = shape.strides;
    const LinearForm form = values_.linear(index);
    pass(offsetof(Context, firstIndex), form.base);
    for (unsigned bit = 0; bit < maxLaneBits; ++bit)
      if (shape.isDynamic(bit))
        pass(offsetof(Context, indexStrides) + sizeof(uint64_t) * bit, form.strides[bit]);
  } else {
    group_.storeScratch(0, values_.vector(index));
  }
  return recipe;
}

void Addressing::callRuntime(bool isUniform) {
  const Site site{.address = passAddress(),
                  .isUniform = isUniform,
                  .range = hasWindow(access_.space) ? 0 : rangeIndex()};
  group_.call(service::access, access_, site, mask_, Builder::CallKind::Rare);
}

} // namespace heddle::jit
