// A header, and then the fields of `Cubin` in order; docs/assembler.md has the details.
#include "assembler/cubin.h"

#include "assembler/validate.h"
#include "ir/fields.h"
#include "support/digest.h"
#include "support/error.h"

#include <algorithm>
#include <cstring>

namespace heddle::assembler {
namespace {

constexpr std::string_view magic = "HEDDLE\x1b\x01";
constexpr uint32_t formatVersion = 2;
constexpr size_t versionAt = magic.size(), lengthAt = versionAt + sizeof formatVersion;
constexpr size_t digestBytes = 32;

template <class T, class Plain>
concept Is = std::same_as<std::remove_const_t<T>, Plain>;

// The stored fields of each struct. A new one belongs here, with a new `formatVersion`.
HEDDLE_FIELDS(Dim3, x, y, z)
HEDDLE_FIELDS(arch::Architecture, version, variant)
HEDDLE_FIELDS(ir::Relocation, offset, bytes, shift, isFunction, index, addend)
HEDDLE_FIELDS(ir::Variable, name, space, linkage, kind, isManaged, bytes, alignment, contents,
              relocations)
HEDDLE_FIELDS(ir::KernelParameter, offset, bytes)
HEDDLE_FIELDS(ir::Declaration, name, linkage, isKernel, parameterBits, resultBits, kernelParameters,
              maxThreads, requiredThreads, requiredCluster, minBlocksPerSm, maxRegisters,
              maxClusterBlocks, needsCluster, blocksAreClusters)
HEDDLE_FIELDS(Register, file, index)
HEDDLE_FIELDS(Operand, kind, bits, value)
HEDDLE_FIELDS(Step, operation, results, sources)
HEDDLE_FIELDS(Form, mnemonic, opClass, issues, negatesGuard, steps)
HEDDLE_FIELDS(Control, stall, writeScoreboard, readScoreboard, waitMask, yields, reuseMask)
HEDDLE_FIELDS(Usage, registers, stackBytes, spillStoreBytes, spillLoadBytes, sharedBytes,
              parameterBytes, barriers)
HEDDLE_FIELDS(Code, instructions, usage, frameAlignment, callees, sharedVariables, inlineSites)
HEDDLE_FIELDS(Cubin, architecture, module, code)

auto fieldsOf(Is<ir::Module> auto& self) {
  return std::tie(self.target, self.addressBits, self.files, self.variables, self.functions);
}

template <Is<Instruction> Self>
auto fieldsOf(Self& self) {
  std::conditional_t<std::is_const_v<Self>, const Form, Form>& form = self;
  return std::tie(form, self.results, self.sources, self.guard, self.flow, self.target,
                  self.control, self.location);
}

template <class T>
concept Scalar = std::is_integral_v<T> || std::is_enum_v<T>;
template <class T>
concept Bytes = std::same_as<T, std::string> || std::same_as<T, std::vector<uint8_t>>;
template <class T>
concept Record = requires(T& record) { fieldsOf(record); };

struct Writer : Packer {
  void write(Scalar auto scalar) { number(scalar); }
  /// By name, so that adding an op to the IR leaves stored cubins good.
  void write(ir::Op op) { write(std::string(info(op).name)); }
  void write(const Bytes auto& text) {
    write(text.size());
    bytes.append(text.begin(), text.end());
  }
  template <class T>
    requires(!std::same_as<T, uint8_t>)
  void write(const std::vector<T>& list) {
    write(list.size());
    for (const T& element : list) write(element);
  }
  template <class T>
  void write(const std::optional<T>& optional) {
    write(optional.has_value());
    if (optional) write(*optional);
  }
  void write(const Record auto& record) {
    std::apply([this](const auto&... field) { (this->write(field), ...); }, fieldsOf(record));
  }
};

class Reader {
public:
  Reader(std::string_view bytes, uint32_t version) : rest_(bytes), version_(version) {}

  bool isAtEnd() const { return rest_.empty(); }

  template <Scalar T>
  void read(T& scalar) {
    uint64_t number = 0;
    for (unsigned shift = 0;; shift += 7) {
      const auto byte = static_cast<uint8_t>(take(1)[0]);
      if (shift >= 64) fail("a number is too long");
      number |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) break;
    }
    scalar = static_cast<T>(number);
    if (static_cast<uint64_t>(scalar) != number) fail("a number is out of range");
  }
  void read(ir::Op& op) {
    const std::string_view name = take(readSize());
    const auto* found = std::ranges::find(ir::opTable, name, &ir::OpInfo::name);
    if (found == std::end(ir::opTable)) fail("it has an op that this Heddle does not know");
    op = static_cast<ir::Op>(found - ir::opTable);
  }
  void read(Bytes auto& text) {
    const std::string_view bytes = take(readSize());
    text.assign(bytes.begin(), bytes.end());
  }
  template <class T>
    requires(!std::same_as<T, uint8_t>)
  void read(std::vector<T>& list) {
    list.clear();
    for (size_t left = readSize(); left > 0; --left) read(list.emplace_back());
  }
  template <class T>
  void read(std::optional<T>& optional) {
    bool isPresent = false;
    read(isPresent);
    if (isPresent) read(optional.emplace());
  }
  void read(Record auto& record) { readFields(record, SIZE_MAX); }
  /// Version 1 ends it before the fields about clusters.
  void read(ir::Declaration& declaration) {
    readFields(declaration, version_ == 1 ? 11 : SIZE_MAX);
  }

private:
  void readFields(Record auto& record, size_t count) {
    size_t index = 0;
    std::apply([&](auto&... field) { ((index++ < count ? this->read(field) : void()), ...); },
               fieldsOf(record));
  }

  size_t readSize() {
    size_t size = 0;
    read(size);
    return size;
  }

  std::string_view take(size_t count) {
    if (count > rest_.size()) fail("a field runs past its end");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  std::string_view rest_;
  uint32_t version_;
};

template <class T>
T headerField(std::string_view header, size_t at) {
  T field{};
  std::memcpy(&field, header.data() + at, sizeof field);
  return field;
}

} // namespace

bool isCubin(std::string_view bytes) { return bytes.starts_with(magic); }

uint64_t cubinBytes(std::string_view header) { return headerField<uint64_t>(header, lengthAt); }

std::string writeCubin(const Cubin& cubin) {
  Writer writer{{std::string(magic)}};
  std::string& bytes = writer.bytes;
  bytes.resize(cubinHeaderBytes);
  writer.write(cubin);
  const uint64_t length = bytes.size() + digestBytes;
  std::memcpy(&bytes[versionAt], &formatVersion, sizeof formatVersion);
  std::memcpy(&bytes[lengthAt], &length, sizeof length);
  return bytes + digest(bytes);
}

Cubin readCubin(std::string_view bytes, const std::string& name) {
  if (!isCubin(bytes)) fail("{} is not one of Heddle's cubins", name);
  if (bytes.size() < cubinHeaderBytes + digestBytes)
    fail("{} is truncated: it ends in its header", name);
  const auto version = headerField<uint32_t>(bytes, versionAt);
  if (version == 0 || version > formatVersion)
    fail("{} has version {} of the cubin format, and this Heddle reads versions 1 to {}; assemble "
         "it again",
         name, version, formatVersion);
  const uint64_t length = std::max<uint64_t>(cubinBytes(bytes), cubinHeaderBytes + digestBytes);
  if (bytes.size() < length)
    fail("{} is truncated: it has {} of its {} bytes", name, bytes.size(), length);

  try {
    const std::string_view contents = bytes.substr(0, length - digestBytes);
    if (digest(contents) != bytes.substr(contents.size(), digestBytes))
      fail("its checksum is wrong");
    Reader reader(contents.substr(cubinHeaderBytes), version);
    Cubin cubin;
    reader.read(cubin);
    if (!reader.isAtEnd()) fail("bytes follow its last function");
    validate(cubin);
    return cubin;
  } catch (const Error& error) {
    fail("{} is damaged: {}", name, error.what());
  }
}

} // namespace heddle::assembler
