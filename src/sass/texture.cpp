// Textures and surfaces.
#include "ir/texture.h"
#include "sass/statement.h"

#include <algorithm>

namespace heddle::sass {
namespace {

using arch::OpClass;
using ir::Op;
using ir::TextureForm;
using ir::Type;

/// A handle is in a uniform register, or before sm_90 in the word of a bank that two numbers name.
Value takeHandle(Statement& s) {
  if (Token(s.peek()).asRegister()) {
    const Value handle = s.integer();
    if (parseInteger(s.peek()) && s.number() != 0) Statement::unknownForm();
    return handle;
  }
  const int64_t bank = s.number();
  return readConstant(s, bank, {immediate(0), 4 * s.number()}, 32);
}

TextureForm takeGeometry(Statement& s) {
  std::string_view name = s.word();
  TextureForm form{.layered = name.starts_with("ARRAY_"), .cube = name.ends_with("CUBE")};
  if (form.layered) name = name.substr(name.find('_') + 1);
  if (!form.cube && name != "1D" && name != "2D" && name != "3D") Statement::unknownForm();
  form.dimensions = form.cube ? 3 : name[0] - '0';
  return form;
}

/// The channels that the last operand asks for go two to each destination.
void writeChannels(Statement& s, const Token& upper, const Token& lower, const Values& values) {
  const int64_t wanted = s.remaining() != 0 ? s.number() : 0xf;
  unsigned written = 0;
  for (unsigned index = 0; index < values.size(); ++index) {
    if ((wanted >> index & 1) == 0) continue;
    s.write(written < 2 ? lower : upper, values[index], written % 2);
    ++written;
  }
}

void fetch(Statement& s) {
  s.allow({"NODEP", "NDV"});
  const bool isGather = s.line.opcode() == "TLD4";
  const uint8_t channel =
      isGather ? s.require<uint8_t>({{"R", 0}, {"G", 1}, {"B", 2}, {"A", 3}}) : 0;
  const bool hasLevel = s.take("LL"), isBindless = s.take("B"), isSpread = s.take("SCR");
  s.allow({"LZ"});
  const Token upper = s.token(), lower = s.token(), first = s.token();
  const bool hasSecond = Token(s.peek()).name.starts_with('R');
  const Token second = hasSecond ? s.token() : Token("RZ");
  Value handle = isBindless ? Value{} : takeHandle(s);
  TextureForm form = takeGeometry(s);
  form.mip = hasLevel ? ir::MipSelection::Level : ir::MipSelection::Base;
  form.hasOffsets = !isGather && s.take("AOFFI");

  // The place comes first, and the handle and level second, unless all are spread evenly.
  const unsigned placeCount = form.afterCoordinates() - 1;
  const unsigned total =
      placeCount + (isBindless ? 1 : 0) + (hasLevel ? 1 : 0) + (form.hasOffsets ? 1 : 0);
  const unsigned inFirst = isSpread ? (total + 1) / 2 : placeCount;
  Values sources;
  for (unsigned index = 0; index < total; ++index)
    sources.push_back(index < inFirst ? s.read(first, 32, index)
                                      : s.read(second, 32, index - inFirst));
  if (isBindless) {
    handle = sources[placeCount];
    sources.erase(sources.begin() + placeCount);
  }
  if (form.hasOffsets) {
    const Value packed = sources.back();
    sources.pop_back();
    for (unsigned axis = 0; axis < form.dimensions; ++axis)
      sources.push_back(s.compute({.op = Op::BitExtract, .type = Type::S32}, 32,
                                  {packed, immediate(4ULL * axis), immediate(4)}));
  }
  if (s.line.opcode() == "TXD") { // Each coordinate's two gradients lie together.
    if (form.layered || form.hasOffsets || isBindless || isSpread) Statement::unknownForm();
    form.mip = ir::MipSelection::Gradients;
    for (const unsigned direction : {0, 1})
      for (unsigned axis = 0; axis < form.dimensions; ++axis)
        sources.push_back(s.read(second, 32, 2 * axis + direction));
  }
  sources.insert(sources.begin(), s.resize(handle, 64));

  const Values texel = s.emit({.op = isGather ? Op::TextureGather : Op::TextureFetch,
                               .type = Type::F32,
                               .sourceType = s.line.opcode() == "TLD" ? Type::S32 : Type::F32,
                               .mode = channel,
                               .detail = asDetail(form)},
                              {32, 32, 32, 32}, std::move(sources));
  writeChannels(s, upper, lower, texel);
}

void query(Statement& s) {
  using enum ir::TextureProperty;
  const Token upper = s.token(), lower = s.token();
  const Value level = s.integer();
  if (s.word() != "TEX_HEADER_DIMENSION") Statement::unknownForm();
  const Value handle = s.resize(takeHandle(s), 64);
  Values properties;
  for (const ir::TextureProperty property : {Width, Height, Depth, Levels})
    properties.push_back(
        s.compute({.op = Op::TextureQuery, .type = Type::U32, .mode = asMode(property)}, 32,
                  {handle, level}));
  writeChannels(s, upper, lower, properties);
}

void moveSurface(Statement& s) {
  using enum ir::OutOfRange;
  if (!s.take("D") || !s.take("BA")) Statement::unknownForm();
  s.allow({"STRONG", "SM", "CTA", "GPU", "SYS", "EF"});
  auto form = s.require<TextureForm>(
      {{"1D", {1}}, {"2D", {2}}, {"3D", {3}}, {"1D_ARRAY", {1, true}}, {"2D_ARRAY", {2, true}}});
  form.outOfRange = s.take<ir::OutOfRange>({{"TRAP", Trap}, {"IGN", Zero}}).value_or(Clamp);
  const unsigned count = s.take<unsigned>({{"64", 2}, {"128", 4}}).value_or(1);
  const bool isStore = s.line.opcode() != "SULD";
  ir::Operation operation{
      .op = isStore ? Op::SurfaceStore : Op::SurfaceLoad,
      .type = s.take<Type>({{"U8", Type::B8}, {"U16", Type::B16}, {"S32", Type::S32}})
                  .value_or(Type::B32),
      .detail = asDetail(form)};
  if (s.line.opcode() == "SURED") {
    using enum ir::AtomicOp;
    if (count != 1) Statement::unknownForm();
    operation.op = Op::SurfaceReduce;
    operation.mode = asMode(s.require<ir::AtomicOp>(
        {{"ADD", Add}, {"MIN", Min}, {"MAX", Max}, {"AND", And}, {"OR", Or}}));
  }
  const Type type = operation.type;

  const Token d = isStore ? Token("RZ") : s.token(), place(between(s.word(), "[", "]"));
  Values sources;
  if (form.layered) sources.push_back(s.read(place, 32, form.dimensions));
  for (unsigned axis = 0; axis < form.dimensions; ++axis)
    sources.push_back(s.read(place, 32, axis));
  if (isStore) std::ranges::copy(s.vector(count, bitsOf(type)), std::back_inserter(sources));
  sources.insert(sources.begin(), s.resize(takeHandle(s), 64));
  s.write(d, s.emit(operation, std::vector<uint8_t>(isStore ? 0 : count, bitsOf(type)),
                    std::move(sources)));
}

constexpr Handler handlers[] = {
    {"TEX", fetch, OpClass::Texture},        {"TLD", fetch, OpClass::Texture},
    {"TLD4", fetch, OpClass::Texture},       {"SULD", moveSurface, OpClass::Texture},
    {"SUST", moveSurface, OpClass::Texture}, {"SURED", moveSurface, OpClass::Texture},
    {"TXD", fetch, OpClass::Texture},        {"TXQ", query, OpClass::Texture},
};

} // namespace

std::span<const Handler> textureHandlers() { return handlers; }

} // namespace heddle::sass
