#include "conformance/batch.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <utility>

namespace heddle::conformance {
namespace {

constexpr size_t scratchBytes = 16, tableBytes = size_t{4} * caseCount;
/// A longer vector is folded into one word.
constexpr unsigned mostStored = 8;

constexpr std::string_view kernel = R"({header} .address_size 64
{module}.visible .entry forms(.param .u64 memory, .param .align 16 .b8 extra[16]) {directives} {{
{variables}.reg .pred %more, %first;
.reg .b16 %byte;
.reg .b32 %block, %size, %thread, %case, %shared, %word, %to;
.reg .b64 %base, %global, %generic, %at8, %at16, %at32, %at64, %atBlock, %from;
ld.param.u64 %base, [memory];
cvta.to.global.u64 %base, %base;
mov.u32 %block, %ctaid.x;
mov.u32 %size, %ntid.x;
mov.u32 %thread, {thread};
setp.eq.u32 %first, %thread, 0;
mad.lo.u32 %case, %block, %size, %thread;
mad.wide.u32 %at8, %case, 1, %base;
mad.wide.u32 %at16, %case, 2, %base;
mad.wide.u32 %at32, %case, 4, %base;
mad.wide.u32 %at64, %case, 8, %base;
mad.wide.u32 %atBlock, %block, 256, %base;
mad.wide.u32 %global, %case, 16, %base;
cvta.global.u64 %generic, %global;
{body}ret;
}}
)";

constexpr std::string_view tableCopy = R"(bar.sync 0;
mov.u32 {address}, table_{name};
mad.wide.u32 %from, %thread, 4, %base;
mad.lo.u32 %to, %thread, 4, {address};
{{ COPY: .pragma "nounroll";
ld.global.u32 %word, [%from+{offset}];
st.shared.u32 [%to], %word;
mad.wide.u32 %from, %size, 4, %from;
mad.lo.u32 %to, %size, 4, %to;
sub.u32 %word, %to, {address};
setp.lt.u32 %more, %word, {bytes};
@%more bra COPY; }}
fence.proxy.async;
bar.sync 0;
)";

unsigned storedElements(const Operand& operand) {
  return operand.isOutput() && operand.count > mostStored ? 1 : operand.elements();
}

std::string registerType(const Operand& operand) {
  if (operand.isResource() || operand.name == 'g') return "b64";
  if (operand.isTable()) return "b32";
  return operand.type == "pred" ? "pred" : fmt::format("b{}", std::max(operand.bits(), 16U));
}

} // namespace

Batch::Batch(std::span<const Form> forms, Spread spread)
    : forms(forms), cases(forms[0].setting->cases),
      threadsPerBlock(spread == Spread::Varying ? forms[0].setting->threads : 1),
      memory(scratchBytes * cases / sizeof(uint64_t)) {
  for (const Form& form : forms) {
    for (const Operand& operand : form.operands) prepare(form, operand);
    const bool isClosed = form.code.ends_with(";") || form.code.ends_with("; }");
    body_ += form.code + (isClosed ? "\n" : ";\n");
    for (const Operand& operand : form.operands)
      if (operand.isOutput()) store(form, operand);
  }

  std::string variables;
  for (const auto& [name, table] : sharedTables_)
    variables +=
        fmt::format(".shared .align 1024 .b8 table_{}[{}];\n", name, table.elements() * tableBytes);
  if (body_.find("%shared") != std::string::npos || body_.find("scratch") != std::string::npos) {
    variables += fmt::format(".shared .align 1024 .b8 scratch[{}];\n",
                             scratchBytes * forms[0].setting->threads);
    body_.insert(0, "mov.u32 %shared, scratch;\nmad.lo.u32 %shared, %thread, 16, %shared;\n");
  }
  const Setting& setting = *forms[0].setting;
  ptx = fmt::format(kernel, fmt::arg("header", setting.header), fmt::arg("module", setting.module),
                    fmt::arg("directives", setting.directives), fmt::arg("variables", variables),
                    fmt::arg("thread", spread == Spread::Varying ? "%tid.x" : "0"),
                    fmt::arg("body", body_));
}

std::vector<std::span<const Form>> Batch::divide(std::span<const Form> forms) {
  std::vector<std::span<const Form>> batches;
  while (!forms.empty()) {
    const auto& setting = forms[0].setting;
    size_t count = 1;
    while (count < std::min<size_t>(forms.size(), setting->formsPerBatch) &&
           forms[count].setting == setting)
      ++count;
    batches.push_back(forms.first(count));
    forms = forms.subspan(count);
  }
  return batches;
}

Batch::Key Batch::keyOf(const Form& form, const Operand& operand) {
  return {operand.isOutput() ? &form : nullptr, operand};
}

size_t Batch::reserve(const Key& key, size_t count) {
  const size_t offset = memory.size() * sizeof(uint64_t);
  memory.resize(memory.size() + count * key.second.bits() / 64);
  return offsets_[key] = offset;
}

void Batch::append(const Column& values, size_t offset, size_t bytes) {
  for (char* to = reinterpret_cast<char*>(memory.data()) + offset; const uint64_t value : values) {
    std::memcpy(to, &value, bytes);
    to += bytes;
  }
}

std::string Batch::place(const Operand& operand, size_t offset, unsigned element) const {
  return fmt::format("[%at{}+{}]", operand.name == 'w' ? "Block" : std::to_string(operand.bits()),
                     offset + size_t{element} * cases * operand.bits() / 8);
}

void Batch::prepare(const Form& form, const Operand& operand) {
  if (std::ranges::count(declared_, operand) == 0) {
    declared_.push_back(operand);
    for (unsigned element = 0; element < operand.elements(); ++element)
      body_ += fmt::format(".reg .{} {};\n", registerType(operand), operand.registerName(element));
    if (operand.isInput()) load(operand);
    if (operand.isResource()) {
      body_ += fmt::format("ld.global.u64 {}, [%base+{}];\n", operand.registerName(),
                           memory.size() * sizeof(uint64_t));
      resources[operand] = memory.size();
      memory.resize(memory.size() + 32); // Tables stay aligned.
    }
  }
  if (operand.isTable()) loadTable(operand);
  if (operand.name != 's') return;
  const Operand start{'c', operand.type, 4};
  prepare(form, start);
  for (unsigned element = 0; element < operand.count; ++element)
    body_ += fmt::format("mov.b32 {}, {};\n", operand.registerName(element),
                         start.registerName(element % start.count));
}

void Batch::load(const Operand& operand) {
  const size_t bytes = operand.bits() / 8;
  const size_t offset = reserve({nullptr, operand}, size_t{cases} * operand.elements());
  for (unsigned element = 0; element < operand.elements(); ++element) {
    append(makeInput(operand, element, cases), offset + size_t{element} * cases * bytes, bytes);
    const std::string name = operand.registerName(element), from = place(operand, offset, element);
    body_ += operand.type == "pred"
                 ? fmt::format("ld.global.u8 %byte, {};\nsetp.ne.b16 {}, %byte, 0;\n", from, name)
                 : fmt::format("ld.global.u{} {}, {};\n", operand.bits(), name, from);
  }
}

void Batch::loadTable(const Operand& table) {
  const Key key{nullptr, table};
  if (!offsets_.contains(key)) {
    reserve(key, size_t{caseCount} * table.elements());
    for (unsigned part = 0; part < table.elements(); ++part)
      append(makeInput(table, part), offsets_[key] + part * tableBytes, 4);
  }
  if (table.name == 'g')
    body_ += fmt::format("add.u64 {}, %base, {};\n", table.registerName(), offsets_[key]);
  else if (std::exchange(sharedTables_[table.name], table) != table)
    body_ += fmt::format(tableCopy, fmt::arg("address", table.registerName()),
                         fmt::arg("name", table.name), fmt::arg("offset", offsets_[key]),
                         fmt::arg("bytes", table.elements() * tableBytes));
}

void Batch::store(const Form& form, const Operand& operand) {
  const size_t offset = reserve(keyOf(form, operand), size_t{cases} * storedElements(operand));
  for (unsigned element = storedElements(operand); element < operand.elements(); ++element)
    body_ += fmt::format("shf.l.wrap.b32 %word, {0}, {0}, 7;\nmad.lo.u32 {0}, %word, 40503, {1};\n",
                         operand.registerName(), operand.registerName(element));
  for (unsigned element = 0; element < storedElements(operand); ++element) {
    const std::string name = operand.registerName(element), to = place(operand, offset, element);
    body_ += operand.type == "pred"
                 ? fmt::format("selp.b16 %byte, 1, 0, {};\nst.global.b8 {}, %byte;\n", name, to)
                 : fmt::format("st.global.b{} {}, {};\n", operand.bits(), to, name);
  }
}

Column Batch::column(const Form& form, const Operand& operand) const {
  const size_t bytes = operand.bits() / 8;
  const char* from =
      reinterpret_cast<const char*>(memory.data()) + offsets_.at(keyOf(form, operand));
  Column column(size_t{cases} * storedElements(operand));
  for (size_t index = 0; index < column.size(); ++index)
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
  return fmt::format("{:08x}", state >> 32);
}

} // namespace heddle::conformance
