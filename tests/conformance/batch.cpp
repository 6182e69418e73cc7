#include "conformance/batch.h"

#include <cstring>
#include <set>

namespace heddle::conformance {
namespace {

using std::to_string;

constexpr size_t formsPerBatch = 40;
constexpr unsigned varyingThreads = 64;

// Each case has 16 bytes of its own at %global, which is also %generic, and at %shared.
constexpr size_t scratchBytes = size_t{16} * caseCount;
constexpr std::string_view prologue = R"(.visible .entry forms(.param .u64 memory) {
.shared .align 16 .b8 scratch[1024];
.reg .b16 %byte;
.reg .b32 %block, %size, %thread, %case, %shared;
.reg .b64 %base, %global, %generic, %at8, %at16, %at32, %at64, %atBlock;
ld.param.u64 %base, [memory];
cvta.to.global.u64 %base, %base;
mov.u32 %block, %ctaid.x;
mov.u32 %size, %ntid.x;
)";
constexpr std::string_view addresses = R"(mad.lo.u32 %case, %block, %size, %thread;
mad.wide.u32 %at8, %case, 1, %base;
mad.wide.u32 %at16, %case, 2, %base;
mad.wide.u32 %at32, %case, 4, %base;
mad.wide.u32 %at64, %case, 8, %base;
mad.wide.u32 %atBlock, %block, 256, %base;
mad.wide.u32 %global, %case, 16, %base;
cvta.global.u64 %generic, %global;
mov.u32 %shared, scratch;
mad.lo.u32 %shared, %thread, 16, %shared;
)";

std::string registerOf(const Operand& operand) {
  return std::string{'%', operand.name, '_'} + operand.type;
}

std::string declaration(const Operand& operand) {
  const std::string type =
      operand.type == "pred" ? "pred" : "b" + to_string(std::max(operand.bits(), 16U));
  return ".reg ." + type + " " + registerOf(operand) + ";\n";
}

} // namespace

Batch::Batch(std::span<const Form> forms, Spread spread)
    : forms(forms), threadsPerBlock(spread == Spread::Varying ? varyingThreads : 1), ptx(prologue),
      memory(scratchBytes / sizeof(uint64_t)) {
  ptx += spread == Spread::Varying ? "mov.u32 %thread, %tid.x;\n" : "mov.u32 %thread, 0;\n";
  ptx += addresses;
  std::set<Operand> declared;
  for (const Form& form : forms) {
    for (const Operand& operand : form.operands) {
      if (!declared.insert(operand).second) continue;
      ptx += declaration(operand);
      if (operand.isInput()) ptx += transfer(form, operand);
    }
    ptx += form.code + ";\n";
    for (const Operand& operand : form.operands)
      if (operand.isOutput()) ptx += transfer(form, operand);
  }
  ptx += "ret;\n}\n";
}

std::vector<std::span<const Form>> Batch::divide(std::span<const Form> forms) {
  std::vector<std::span<const Form>> batches;
  for (size_t first = 0; first < forms.size(); first += formsPerBatch)
    batches.push_back(forms.subspan(first, std::min(formsPerBatch, forms.size() - first)));
  return batches;
}

Batch::Key Batch::keyOf(const Form& form, const Operand& operand) {
  return {operand.isInput() ? nullptr : &form, operand};
}

std::string Batch::transfer(const Form& form, const Operand& operand) {
  const size_t bytes = operand.bits() / 8;
  const size_t offset = memory.size() * sizeof(uint64_t);
  offsets_[keyOf(form, operand)] = offset;
  memory.resize(memory.size() + caseCount * bytes / sizeof(uint64_t));

  const std::string bits = to_string(operand.bits());
  const std::string place =
      "[%at" + (operand.name == 'w' ? "Block" : bits) + "+" + to_string(offset) + "]";
  const std::string name = registerOf(operand);
  const bool isPredicate = operand.type == "pred";
  if (operand.isOutput()) {
    if (isPredicate)
      return "selp.b16 %byte, 1, 0, " + name + ";\nst.global.b8 " + place + ", %byte;\n";
    return "st.global.b" + bits + " " + place + ", " + name + ";\n";
  }
  for (char* to = reinterpret_cast<char*>(memory.data()) + offset;
       const uint64_t contents : makeInput(operand)) {
    std::memcpy(to, &contents, bytes);
    to += bytes;
  }
  if (isPredicate)
    return "ld.global.u8 %byte, " + place + ";\nsetp.ne.b16 " + name + ", %byte, 0;\n";
  return "ld.global.u" + bits + " " + name + ", " + place + ";\n";
}

Column Batch::column(const Form& form, const Operand& operand) const {
  const size_t bytes = operand.bits() / 8;
  const char* from =
      reinterpret_cast<const char*>(memory.data()) + offsets_.at(keyOf(form, operand));
  Column column(caseCount);
  for (size_t index = 0; index < caseCount; ++index)
    std::memcpy(&column[index], from + index * bytes, bytes);
  return column;
}

std::string Batch::digest(const Form& form) const {
  uint64_t state = 0;
  for (const Operand& operand : form.operands) {
    if (!operand.isOutput()) continue;
    for (const uint64_t contents : withoutPayloads(operand, column(form, operand))) {
      state = (state + contents + 1) * 0x9e3779b97f4a7c15;
      state ^= state >> 32;
    }
  }
  std::string text(8, '0');
  for (char& digit : text) {
    digit = "0123456789abcdef"[state >> 60];
    state <<= 4;
  }
  return text;
}

} // namespace heddle::conformance
