#include "image/ptx_origin.h"

#include "image/nvidia_cubin.h"
#include "sass/disassembly.h"
#include "sass/listing.h"
#include "sass/tools.h"
#include "support/text.h"

#include <algorithm>
#include <utility>

namespace heddle::image {
namespace {

constexpr std::string_view ptxSection = ".nv_debug_ptx_txt";
constexpr size_t npos = std::string_view::npos;

/// The PTX that defines a kernel, and the options that it is assembled with.
std::pair<std::string, std::string> sourceOf(const Choice& choice, const std::string& symbol) {
  for (const Image* image : choice.ptx)
    if (std::string text = image->contents();
        choice.ptx.size() == 1 || text.find(".entry " + symbol + '(') != npos)
      return {std::move(text), std::string(image->assemblerOptions)};
  return {};
}

/// A cubin built with -lineinfo holds its PTX, with a NUL after each line, and a table of lines.
PtxOrigin readLineTable(std::string bytes, const std::string& symbol, bool isAlone) {
  const NvidiaCubin cubin(std::move(bytes));
  const ElfFile::SymbolTable table = cubin.file().symbolTable(SHT_SYMTAB);
  std::optional<uint32_t> only;
  if (const Elf64_Sym* kernel = table.find(symbol); kernel && isAlone)
    only = kernel - table.symbols.data();
  const std::string listing = sass::disassembleWithPtxLines(cubin.bytes(), only);
  PtxOrigin origin;
  PtxOrigin::Lines lines;
  bool areSourcesUsed = true;
  std::string_view section;
  const std::string code = ".text." + symbol;
  for (std::string_view row : split(sass::splitSections(listing)[code], '\n')) {
    row = trim(row);
    if (row.starts_with("//## File")) {
      const auto [file, line] = sass::readSourceLine(row);
      if (file.starts_with(ptxSection)) {
        section = file;
        lines.ptx = line;
        continue;
      }
      if (std::exchange(areSourcesUsed, false)) lines.sources.clear();
      lines.sources.emplace_back(file, line);
    } else if (row.starts_with("/*")) {
      const uint32_t number = origin.sassLines.size() + 1;
      origin.sassLines[number] = {std::string(trim(sass::between(row, "*/", ";"))), lines};
      areSourcesUsed = true;
    }
  }
  origin.text = cubin.file().section(section);
  std::ranges::replace(origin.text, '\0', '\n');
  return origin;
}

/// Line information changes no instruction, so code that lacks it is made again with it.
PtxOrigin originOfSass(const Choice& choice, arch::Architecture real, const std::string& symbol,
                       bool isAlone) {
  if (choice.cubin)
    if (std::string bytes = choice.cubin->contents(); bytes.find(ptxSection) != npos)
      return readLineTable(std::move(bytes), symbol, isAlone);
  const auto [text, options] = sourceOf(choice, symbol);
  if (text.empty()) return {};
  const std::string more = isAlone ? " -lineinfo --entry=" + symbol : " -lineinfo";
  return readLineTable(sass::assemblePtx(text, real, options + more), symbol, isAlone);
}

} // namespace

PtxOrigin::Lines PtxOrigin::linesOf(const ir::Location& location,
                                    std::string_view instruction) const {
  if (file != 0) return {location.ptxFile == file ? location.ptxLine : 0};
  const auto withoutLabel = [](std::string_view words) { return words.substr(0, words.find('`')); };
  const auto found = sassLines.find(location.ptxLine);
  if (found == sassLines.end() || withoutLabel(found->second.first) != withoutLabel(instruction))
    return {};
  return found->second.second;
}

PtxOrigin findPtxOrigin(const Choice& choice, const MachineCode& code, const std::string& symbol,
                        bool isAlone) try {
  if (code.isSass) return originOfSass(choice, code.cubin.architecture, symbol, isAlone);
  PtxOrigin origin{sourceOf(choice, symbol).first};
  // Other objects' code may be inlined into it, but its last exit is its own.
  if (!origin.text.empty())
    for (const assembler::Instruction& instruction : code.cubin.code[code.kernel].instructions)
      if (!instruction.steps.empty() && instruction.steps.back().operation.op == ir::Op::Exit)
        origin.file = instruction.location.ptxFile;
  return origin;
} catch (const Error&) {
  return {};
}

} // namespace heddle::image
