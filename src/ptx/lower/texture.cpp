// tex, tld4, txq and the surface instructions.
#include "ir/texture.h"
#include "ptx/lower/handlers.h"

namespace heddle::ptx {
namespace {

using namespace ir;
using enum Type;

TextureForm takeGeometry(Statement& s) {
  const auto form = s.require<TextureForm>("geometry", {{"1d", {1}},
                                                        {"2d", {2}},
                                                        {"3d", {3}},
                                                        {"a1d", {1, true}},
                                                        {"a2d", {2, true}},
                                                        {"cube", {3, false, true}},
                                                        {"acube", {3, true, true}}});
  if (form.layered || form.cube) s.needs(20);
  return form;
}

Value readHandle(Statement& s, const Operand& operand) {
  if (operand.is(Operand::Kind::Register)) s.needs(20);
  return s.handle(operand);
}

/// Appends the first `count` parts of a vector, which may be padded.
void appendParts(Statement& s, std::vector<Value>& sources, std::span<const Operand> parts,
                 unsigned count, Type type) {
  if (parts.size() < count || parts.size() > 4) s.fail("a vector of {} is needed", count);
  for (const Operand& part : parts.first(count)) sources.push_back(s.read(part, type));
}

/// Reads `[handle, coordinates]` at `next` and steps over it. Early PTX has no brackets.
std::vector<Value> readPlace(Statement& s, size_t& next, const TextureForm& form, Type type,
                             bool hasSample = false) {
  const Operand& first = s.operand(next++);
  const bool isBracketed = first.is(Operand::Kind::Address);
  if (isBracketed && first.elements.size() > 2) s.unsupported(); // Only OpenCL has samplers.
  if (isBracketed && first.elements.size() < 2) s.fail("the coordinates are missing");
  std::vector sources{readHandle(s, isBracketed ? first.elements[0] : first)};
  const auto parts = (isBracketed ? first.elements[1] : s.operand(next++)).parts();
  if (form.layered) appendParts(s, sources, parts, 1, U32);
  // CUDA's textures have one sample for each texel.
  const size_t skipped = std::min<size_t>(form.layered + hasSample, parts.size());
  appendParts(s, sources, parts.subspan(skipped), form.dimensions, type);
  return sources;
}

/// Reads what may end a texture instruction's operands.
void readOffsets(Statement& s, size_t next, TextureForm& form, std::vector<Value>& sources) {
  if (next == s.operandCount()) return;
  s.needs(30);
  // The depth is the last operand. With one axis, only its type tells it from an offset.
  const Operand& last = s.operand(s.operandCount() - 1);
  form.comparesDepth = next + 1 < s.operandCount() || isFloat(last.type) ||
                       (form.dimensions > 1 && last.parts().size() == 1);
  form.hasOffsets = next + form.comparesDepth < s.operandCount();
  if (form.hasOffsets && form.cube) s.fail("a cube takes no offset");
  if (form.hasOffsets) appendParts(s, sources, s.operand(next++).parts(), form.dimensions, S32);
  if (form.comparesDepth) sources.push_back(s.read(next, F32));
  if (form.comparesDepth && next + 1 < s.operandCount()) s.fail("it has too many operands");
}

/// Writes `d|p`. No texture is sparse, so every texel is resident.
void writeTexels(Statement& s, std::span<const Value> values) {
  const auto [data, resident] = Statement::pair(s.operand(0));
  s.writeVector(data, values);
  if (resident.is(Operand::Kind::Sink)) return;
  s.needs(60);
  s.write(resident, s.constant(1, 1));
}

void lowerTex(Statement& s) {
  using enum MipSelection;
  const auto mip = s.take<MipSelection>({{"base", Base}, {"level", Level}, {"grad", Gradients}});
  if (mip) s.needs(20);
  const auto sampled = s.take<TextureForm>({{"2dms", {2}}, {"a2dms", {2, true}}});
  TextureForm form = sampled ? *sampled : takeGeometry(s);
  form.mip = mip.value_or(Base);
  if (sampled) s.needs(30);
  if (sampled && form.mip != Base) s.fail("a multi-sample texture has no levels");
  const unsigned registers = s.takeVector();
  const Type type = s.takeType({U32, S32, F32, F16, F16x2});
  const Type coordinates = form.cube ? s.takeType({F32})
                           : sampled ? s.takeType({S32})
                                     : s.takeType({S32, F32});
  if (registers != (type == F16x2 ? 2 : 4)) s.fail("a texel has four channels");

  size_t next = 1;
  std::vector<Value> sources = readPlace(s, next, form, coordinates, sampled.has_value());
  if (form.mip == Level) sources.push_back(s.read(next++, coordinates));
  for (unsigned i = 0; form.mip == Gradients && i < 2; ++i)
    appendParts(s, sources, s.operand(next++).parts(), form.dimensions, F32);
  readOffsets(s, next, form, sources);

  const bool isHalf = type == F16 || type == F16x2;
  std::vector<Value> values = s.newValues(4, 32);
  s.append({.op = Op::TextureFetch,
            .type = isHalf ? F32 : type,
            .sourceType = coordinates,
            .detail = asDetail(form)},
           values, std::move(sources));
  if (isHalf) {
    s.needs(53);
    for (Value& value : values)
      value = s.compute(
          {.op = Op::Convert, .type = F16, .sourceType = F32, .rounding = Rounding::Nearest}, 16,
          {value});
  }
  if (type == F16x2)
    values = {s.compute({.op = Op::Pack, .type = B32}, 32, {values[0], values[1]}),
              s.compute({.op = Op::Pack, .type = B32}, 32, {values[2], values[3]})};
  writeTexels(s, values);
}

void lowerTld4(Statement& s) {
  const auto channel = s.require<uint8_t>("component", {{"r", 0}, {"g", 1}, {"b", 2}, {"a", 3}});
  TextureForm form = takeGeometry(s);
  if (form.dimensions != 2 && !form.cube) s.fail("it needs a 2D texture or a cube");
  if (form.layered || form.cube) s.needs(30);
  s.require("v4");
  const Type type = s.takeType({U32, S32, F32});
  size_t next = 1;
  std::vector<Value> sources = readPlace(s, next, form, s.takeType({F32}));
  readOffsets(s, next, form, sources);
  const std::vector<Value> values = s.newValues(4, 32);
  s.append({.op = Op::TextureGather,
            .type = type,
            .sourceType = F32,
            .mode = channel,
            .detail = asDetail(form)},
           values, std::move(sources));
  writeTexels(s, values);
}

void lowerQuery(Statement& s) {
  using enum TextureProperty;
  const bool hasLevel = s.opcode() == "txq" && s.take("level");
  const auto property = s.take<TextureProperty>({{"width", Width},
                                                 {"height", Height},
                                                 {"depth", Depth},
                                                 {"array_size", Layers},
                                                 {"num_mipmap_levels", Levels},
                                                 {"num_samples", Samples},
                                                 {"channel_data_type", ChannelType},
                                                 {"channel_order", ChannelOrder},
                                                 {"normalized_coords", NormalizesCoordinates},
                                                 {"filter_mode", FilterMode},
                                                 {"addr_mode_0", AddressModeX},
                                                 {"addr_mode_1", AddressModeY},
                                                 {"addr_mode_2", AddressModeZ},
                                                 {"memory_layout", MemoryLayout}});
  if (!property) s.unsupported();
  s.needs(hasLevel || property == Samples ? 30 : property == Levels ? 20 : 10);
  s.takeType({B32});
  const Operand& place = s.operand(1);
  if (!place.is(Operand::Kind::Address) || place.elements.size() != 1)
    s.fail("the handle must stand alone in brackets");
  s.write(0, s.compute({.op = Op::TextureQuery,
                        .type = U32,
                        .mode = asMode(*property),
                        .index = s.opcode() == "suq"},
                       32,
                       {readHandle(s, place.elements[0]),
                        hasLevel ? s.read(2, S32) : s.constant(32, 0)}));
}

TextureForm takeSurfaceForm(Statement& s) {
  using enum OutOfRange;
  TextureForm form = takeGeometry(s);
  if (form.cube) s.fail("a surface's cube faces are its layers");
  form.formatted = s.require<bool>("addressing", {{"b", false}, {"p", true}});
  form.outOfRange =
      s.take<OutOfRange>({{"trap", Trap}, {"clamp", Clamp}, {"zero", Zero}}).value_or(Trap);
  const bool hasHint = s.takeAny({"ca", "cg", "cs", "cv", "wb", "wt"}).has_value();
  if (form.formatted || form.outOfRange != Trap || form.dimensions == 3 || hasHint) s.needs(20);
  return form;
}

void lowerSurfaceMove(Statement& s) {
  const bool isStore = s.opcode() == "sust";
  const TextureForm form = takeSurfaceForm(s);
  if (form.formatted && !isStore) s.unsupported(); // PTX 3.0 dropped it.
  const unsigned count = s.takeVector();
  const Type type = form.formatted ? s.takeType({B32}) : s.takeType({B8, B16, B32, B64});
  if (count * bytesOf(type) > 16) s.fail("it moves at most 16 bytes");

  size_t next = isStore ? 0 : 1;
  std::vector<Value> sources = readPlace(s, next, form, S32), results;
  const auto data = s.parts(s.operand(isStore ? next : 0), count);
  for (const Operand& part : data) {
    if (isStore)
      sources.push_back(s.readLow(part, type));
    else
      results.push_back(s.function.newValue(bitsOf(type)));
  }
  s.append(
      {.op = isStore ? Op::SurfaceStore : Op::SurfaceLoad, .type = type, .detail = asDetail(form)},
      results, std::move(sources));
  for (size_t i = 0; i < results.size(); ++i) s.writeExtended(data[i], results[i], type);
}

void lowerSured(Statement& s) {
  using enum AtomicOp;
  const TextureForm form = takeSurfaceForm(s);
  const auto op = s.require<AtomicOp>(
      "operation", {{"add", Add}, {"min", Min}, {"max", Max}, {"and", And}, {"or", Or}});
  const Type type = s.takeType({B32, U32, S32, B64, U64, S64});
  if (bitsOf(type) == 64 && (op == Min || op == Max)) s.needs(50);
  size_t next = 0;
  std::vector<Value> sources = readPlace(s, next, form, S32);
  appendParts(s, sources, s.operand(next).parts(), 1, type);
  s.append({.op = Op::SurfaceReduce, .type = type, .mode = asMode(op), .detail = asDetail(form)},
           {}, std::move(sources));
}

void lowerIsType(Statement& s) {
  using enum Variable::Kind;
  const auto kind = s.require<Variable::Kind>(
      "type", {{"texref", Texture}, {"samplerref", Sampler}, {"surfref", Surface}});
  s.write(0, s.compare(Comparison::Ne, s.binary(Op::And, s.read(1, U64), referenceTag(kind)),
                       s.constant(64, 0)));
}

constexpr Handler handlers[] = {
    {"tex", lowerTex},          {"tld4", lowerTld4, 20},      {"txq", lowerQuery},
    {"suld", lowerSurfaceMove}, {"sust", lowerSurfaceMove},   {"sured", lowerSured, 20},
    {"suq", lowerQuery},        {"istypep", lowerIsType, 30},
};

} // namespace

std::span<const Handler> textureHandlers() { return handlers; }

} // namespace heddle::ptx
