// Textures and surfaces.
#include "ir/texture.h"
#include "sass/memory.h"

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

/// The two destinations of a fetch or query, each of which takes two channels.
struct Destinations {
  Token upper, lower;

  explicit Destinations(Statement& s) : upper(s.token()), lower(s.token()) {}

  /// Writes the channels that the last operand asks for.
  void write(Statement& s, const Values& channels) const {
    const int64_t wanted = s.remaining() != 0 ? s.number() : 0xf;
    Values values;
    for (unsigned index = 0; index < channels.size(); ++index)
      if ((wanted >> index & 1) != 0) values.push_back(channels[index]);
    if (s.take("F16") && s.take("RN")) return writeHalves(s, values);
    for (unsigned index = 0; index < values.size(); ++index)
      s.write(index < 2 ? lower : upper, values[index], index % 2);
  }

  void writeHalves(Statement& s, Values values) const {
    for (Value& value : values)
      value = s.compute({.op = Op::Convert,
                         .type = Type::F16,
                         .sourceType = Type::F32,
                         .rounding = ir::Rounding::Nearest},
                        16, {value});
    values.resize(4, immediate(0, 16));
    s.write(lower, s.pack(values[0], values[1]));
    s.write(upper, s.pack(values[2], values[3]));
  }
};

/// Adds a signed field of `packed` for each axis.
void appendOffsets(Statement& s, Values& sources, const TextureForm& form, Value packed,
                   uint64_t first, uint64_t spacing, uint64_t bits) {
  for (unsigned axis = 0; form.hasOffsets && axis < form.dimensions; ++axis)
    sources.push_back(s.compute({.op = Op::BitExtract, .type = Type::S32}, 32,
                                {packed, immediate(first + spacing * axis), immediate(bits)}));
}

/// The words of a fetch's two vectors of sources, in order.
class Words {
public:
  explicit Words(Statement& s)
      : s_(s), first_(s.token()),
        second_(Token(s.peek()).name.starts_with('R') ? s.token() : Token("RZ")) {}

  void setFirstLength(unsigned length) { firstLength_ = length; }
  Value next() {
    const unsigned index = next_++;
    return index < firstLength_ ? s_.read(first_, 32, index)
                                : s_.read(second_, 32, index - firstLength_);
  }

private:
  Statement& s_;
  Token first_, second_;
  unsigned firstLength_ = 0, next_ = 0;
};

unsigned countTrue(std::initializer_list<bool> flags) { return std::ranges::count(flags, true); }

/// The place comes first and the rest second, unless all are spread evenly.
Values readFetch(Statement& s, Words& words, TextureForm& form, std::optional<Value> handle) {
  const bool hasLevel = s.take("LL"), hasSample = s.take("MS");
  s.allow({"LZ", "CL"});
  form.mip = hasLevel ? ir::MipSelection::Level : ir::MipSelection::Base;
  form.comparesDepth = s.take("DC");
  const unsigned placeCount = form.afterCoordinates() - 1;
  const unsigned total =
      placeCount + countTrue({!handle, hasLevel, form.hasOffsets, hasSample, form.comparesDepth});
  words.setFirstLength(s.take("SCR") ? (total + 1) / 2 : placeCount);

  Values sources(1);
  for (unsigned index = 0; index < placeCount; ++index) sources.push_back(words.next());
  sources[0] = handle ? *handle : words.next();
  if (hasLevel) sources.push_back(words.next());
  const bool isGather = s.line.opcode() == "TLD4";
  if (form.hasOffsets)
    appendOffsets(s, sources, form, words.next(), 0, isGather ? 8 : 4, isGather ? 6 : 4);
  if (hasSample) words.next(); // Every texture has one.
  if (form.comparesDepth) sources.push_back(words.next());
  return sources;
}

/// The layer follows the coordinates, and shares a word with the offsets. Each coordinate's two
/// gradients lie together.
Values readGradientFetch(Statement& s, Words& words, TextureForm& form,
                         std::optional<Value> handle) {
  form.mip = ir::MipSelection::Gradients;
  const bool hasShared = form.layered || form.hasOffsets;
  words.setFirstLength(form.dimensions + countTrue({!handle, hasShared}));
  Values sources{handle ? *handle : words.next()};
  for (unsigned axis = 0; axis < form.dimensions; ++axis) sources.push_back(words.next());
  const Value shared = hasShared ? words.next() : Value{};
  if (form.layered)
    sources.insert(sources.begin() + 1, s.binary(Op::And, shared, immediate(0xffff)));
  Values down;
  for (unsigned axis = 0; axis < form.dimensions; ++axis) {
    sources.push_back(words.next());
    down.push_back(words.next());
  }
  sources.insert(sources.end(), down.begin(), down.end());
  appendOffsets(s, sources, form, shared, 16, 4, 4);
  return sources;
}

void fetch(Statement& s) {
  s.allow({"NODEP", "NDV"});
  const bool isGather = s.line.opcode() == "TLD4";
  const uint8_t channel =
      isGather ? s.require<uint8_t>({{"R", 0}, {"G", 1}, {"B", 2}, {"A", 3}}) : 0;
  s.write(s.optionalPredicate(), immediate(0, 1)); // No texel is missing from memory.
  const Destinations destinations(s);
  Words words(s);
  const std::optional<Value> handle = s.take("B") ? std::nullopt : std::optional(takeHandle(s));
  TextureForm form = takeGeometry(s);
  form.hasOffsets = s.take("AOFFI");
  Values sources =
      (s.line.opcode() == "TXD" ? readGradientFetch : readFetch)(s, words, form, handle);
  sources[0] = s.resize(sources[0], 64);
  destinations.write(s, s.emit({.op = isGather ? Op::TextureGather : Op::TextureFetch,
                                .type = Type::F32,
                                .sourceType = s.line.opcode() == "TLD" ? Type::S32 : Type::F32,
                                .mode = channel,
                                .detail = asDetail(form)},
                               {32, 32, 32, 32}, std::move(sources)));
}

void query(Statement& s) {
  using enum ir::TextureProperty;
  const Destinations destinations(s);
  const bool isBindless = s.take("B");
  const Values words = s.vector(isBindless ? 2 : 1);
  if (s.word() != "TEX_HEADER_DIMENSION") Statement::unknownForm();
  const Value handle = s.resize(isBindless ? words[0] : takeHandle(s), 64);
  Values properties;
  for (const ir::TextureProperty property : {Width, Height, Depth, Levels})
    properties.push_back(
        s.compute({.op = Op::TextureQuery, .type = Type::U32, .mode = asMode(property)}, 32,
                  {handle, words.back()}));
  destinations.write(s, properties);
}

Width takeSurfaceWidth(Statement& s, bool isReduction) {
  using enum Type;
  if (isReduction)
    return s.take("SD32") ? Width{B32} : s.take("SD64") ? Width{B64} : takeAtomicWidth(s);
  if (s.take("P")) return {B32, s.take<unsigned>({{"R", 1}, {"RG", 2}}).value_or(4)};
  return s.take<Width>({{"U8", {B8}}, {"U16", {B16}}, {"64", {B32, 2}}, {"128", {B32, 4}}})
      .value_or(Width{B32});
}

void moveSurface(Statement& s) {
  using enum ir::OutOfRange;
  s.allow({"D", "RGBA", "STRONG", "SM", "CTA", "GPU", "SYS", "EF"});
  auto form = s.require<TextureForm>(
      {{"1D", {1}}, {"2D", {2}}, {"3D", {3}}, {"1D_ARRAY", {1, true}}, {"2D_ARRAY", {2, true}}});
  form.outOfRange = s.take<ir::OutOfRange>({{"TRAP", Trap}, {"IGN", Zero}}).value_or(Clamp);
  form.formatted = !s.take("BA");
  const bool isLoad = s.line.opcode() == "SULD", isReduction = s.line.opcode() == "SURED";
  const auto [type, count] = takeSurfaceWidth(s, isReduction);
  const ir::Operation operation{.op = isLoad        ? Op::SurfaceLoad
                                      : isReduction ? Op::SurfaceReduce
                                                    : Op::SurfaceStore,
                                .type = type,
                                .mode = isReduction ? asMode(takeAtomicOp(s)) : uint8_t{},
                                .detail = asDetail(form)};

  const Token d = isLoad ? s.token() : Token("RZ"), place(between(s.word(), "[", "]"));
  Values sources;
  if (form.layered) sources.push_back(s.read(place, 32, form.dimensions));
  for (unsigned axis = 0; axis < form.dimensions; ++axis)
    sources.push_back(s.read(place, 32, axis));
  if (!isLoad) std::ranges::copy(s.vector(count, bitsOf(type)), std::back_inserter(sources));
  sources.insert(sources.begin(), s.resize(takeHandle(s), 64));
  s.write(d, s.emit(operation, std::vector<uint8_t>(isLoad ? count : 0, bitsOf(type)),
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
