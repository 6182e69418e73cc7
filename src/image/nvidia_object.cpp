#include "image/nvidia_object.h"

#include "assembler/validate.h"
#include "image/bytes.h"
#include "sass/externals.h"

#include <algorithm>

namespace heddle::image {
namespace {

using ir::Space;

constexpr uint8_t kernelFlag = 0x10, managedFlag = 0x4; ///< Of a symbol's `st_other`.
constexpr std::string_view userBank = ".nv.constant3";
constexpr uint32_t externalAddresses = 0xf0000000;

class ObjectReader {
public:
  explicit ObjectReader(const NvidiaCubin& cubin)
      : cubin_(cubin), file_(cubin.file()), table_(file_.symbolTable(SHT_SYMTAB)),
        resources_(cubin.kernelResources()) {}

  sass::Object run() {
    if (cubin_.isRelocatable()) fail("the cubin is relocatable, and must be linked first");
    object_.architecture = cubin_.realArchitecture();
    object_.module.target = cubin_.virtualVersion();
    object_.module.sharedStart = object_.reservedSharedBytes();
    object_.module.addsOwnRanks = true;
    for (size_t section = 0; section < file_.sectionCount(); ++section) readSection(section);
    for (uint32_t symbol = 0; symbol < table_.symbols.size(); ++symbol)
      if (ELF64_ST_TYPE(table_.symbols[symbol].st_info) == STT_FUNC) addFunction(symbol);
    for (size_t section = 0; section < file_.sectionCount(); ++section) relocate(section);
    assembler::validate(object_.module);
    return std::move(object_);
  }

private:
  Elf64_Shdr headerOf(size_t section) const { return cubin_.sectionHeader(section); }

  void readSection(size_t section) {
    const std::string name(file_.sectionName(section));
    if (name.starts_with(".text.")) {
      if (const Elf64_Shdr header = headerOf(section); header.sh_size != 0)
        object_.sections[header.sh_offset] = {name, header.sh_size};
    } else if (name.starts_with(".nv.info.")) {
      attributes_[name.substr(std::string_view(".nv.info.").size())] = file_.contents(section);
    } else if (name.starts_with(".nv.global")) {
      addVariables(section, Space::Global);
    } else if (name == userBank) {
      addVariables(section, Space::Const);
      object_.banks[name] = placed_[section];
    } else if (name.starts_with(".nv.constant") && !name.starts_with(".nv.constant0")) {
      place(section, {.name = name, .bytes = headerOf(section).sh_size, .alignment = 16}, 0);
      object_.banks[name] = placed_[section];
    } else if (name.starts_with(".nv.shared.")) {
      sharedBytes_[name.substr(std::string_view(".nv.shared.").size())] = headerOf(section).sh_size;
    }
  }

  void place(size_t section, ir::Variable variable, uint64_t offset) {
    if (headerOf(section).sh_type != SHT_NOBITS) {
      const std::string_view bytes =
          slice(file_.contents(section), offset, variable.bytes, "a variable");
      variable.contents.assign(bytes.begin(), bytes.end());
    }
    placed_[section][offset] = object_.module.variables.size();
    object_.module.variables.push_back(std::move(variable));
  }

  /// Code indexes the user's constants from the start of their bank, so its gaps are variables too.
  void addVariables(size_t section, Space space) {
    const Elf64_Shdr header = headerOf(section);
    std::multimap<uint64_t, const Elf64_Sym*> byOffset;
    for (const Elf64_Sym& symbol : table_.symbols)
      if (symbol.st_shndx == section && ELF64_ST_TYPE(symbol.st_info) != STT_SECTION)
        byOffset.emplace(symbol.st_value, &symbol);
    const auto alignmentAt = [&](uint64_t offset) -> uint32_t {
      return space == Space::Const && offset != 0 ? 1 : std::max<uint64_t>(header.sh_addralign, 1);
    };
    uint64_t end = 0;
    const auto fillTo = [&](uint64_t offset) {
      if (space != Space::Const || offset <= end) return;
      place(section,
            {.name = fmt::format("{}+{}", userBank, end),
             .space = space,
             .bytes = offset - end,
             .alignment = alignmentAt(end)},
            end);
    };
    for (const auto& [offset, symbol] : byOffset) {
      const std::string name(table_.name(*symbol));
      if (offset < end) continue; // Another name for the one before.
      fillTo(offset);
      place(section,
            {.name = name,
             .space = space,
             .linkage = ir::Linkage::Visible,
             .isManaged = (symbol->st_other & managedFlag) != 0,
             .bytes = symbol->st_size,
             .alignment = alignmentAt(offset)},
            offset);
      end = offset + symbol->st_size;
    }
    fillTo(header.sh_size);
  }

  void addFunction(uint32_t index) {
    const Elf64_Sym& symbol = table_.symbols[index];
    const std::string name(table_.name(symbol));
    sass::Object::Function& function = object_.functions[name];
    if (symbol.st_shndx == SHN_UNDEF || sass::isDeviceRuntimeFunction(name)) {
      function = {.address = externalAddresses + 16 * index,
                  .external = object_.module.functions.size()};
      object_.module.functions.push_back(sass::declareExternal(name));
      return;
    }
    function.address = headerOf(symbol.st_shndx).sh_offset + symbol.st_value;
    if (const auto section = object_.sections.find(headerOf(symbol.st_shndx).sh_offset);
        section != object_.sections.end() && symbol.st_value == 0)
      section->second.symbol = index;
    if ((symbol.st_other & kernelFlag) == 0) return;
    function.kernel = object_.module.functions.size();
    addKernel(name);
  }

  static void readAttribute(const NvidiaCubin::Attribute& attribute, ir::Declaration& declaration,
                            sass::Object::Kernel& kernel) {
    using enum NvidiaCubin::Attribute::Name;
    const auto field = [&]<class T>(size_t offset, T) {
      return readAt<T>(attribute.data, offset, "a kernel attribute");
    };
    switch (attribute.name) {
    case ParameterBank:
      kernel.parameterStart = field(4, uint16_t{});
      kernel.usage.parameterBytes = field(6, uint16_t{});
      break;
    case Parameter:
    case LargeParameter: {
      auto& parameters = declaration.kernelParameters;
      const size_t ordinal = field(4, uint16_t{});
      parameters.resize(std::max(parameters.size(), ordinal + 1));
      parameters[ordinal] = {field(6, uint16_t{}), attribute.name == Parameter
                                                       ? field(8, uint32_t{}) >> 18
                                                       : field(8, uint16_t{})};
      break;
    }
    case MaxThreads: declaration.maxThreads = field(0, Dim3{}); break;
    case RequiredThreads: declaration.requiredThreads = field(0, Dim3{}); break;
    case RequiredCluster: declaration.requiredCluster = field(0, Dim3{}); break;
    case NeedsCluster: declaration.needsCluster = true; break;
    case MaxClusterBlocks: declaration.maxClusterBlocks = field(0, uint32_t{}); break;
    case BlocksAreClusters: declaration.blocksAreClusters = true; break;
    default: break;
    }
  }

  void addKernel(const std::string& name) {
    constexpr uint32_t leastRegisters = 16; // That a launch is given.
    ir::Module& module = object_.module;
    sass::Object::Kernel& kernel = object_.kernels[module.functions.size()];
    ir::Declaration& declaration = module.functions.emplace_back(
        ir::Declaration{.name = name, .linkage = ir::Linkage::Visible, .isKernel = true});
    kernel.parameterStart = UINT16_MAX; // Unless it has parameters, all of bank 0 is the driver's.
    for (const NvidiaCubin::Attribute& attribute : NvidiaCubin::attributes(attributes_[name]))
      readAttribute(attribute, declaration, kernel);

    uint64_t shared = sharedBytes_[name];
    if (object_.addressesReservedShared())
      shared -= std::min<uint64_t>(shared, object_.reservedSharedBytes());
    kernel.sharedVariable = module.variables.size();
    module.variables.push_back(
        {.name = ".nv.shared." + name, .space = Space::Shared, .bytes = shared});
    const KernelResources& resources = resources_[name];
    kernel.usage.registers = std::max(resources.registers, leastRegisters);
    kernel.usage.barriers = resources.barriers;
    kernel.usage.sharedBytes = shared;
    kernel.usage.stackBytes = resources.localBytes;
  }

  void relocate(size_t section) {
    const Elf64_Shdr header = headerOf(section);
    if (header.sh_type != SHT_REL && header.sh_type != SHT_RELA) return;
    const bool isData = placed_.contains(header.sh_info);
    if (!isData && !file_.sectionName(header.sh_info).starts_with(".text.")) return;
    const std::string_view entries = file_.contents(section);
    const size_t entryBytes = header.sh_type == SHT_RELA ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel);
    for (size_t at = 0; at < entries.size(); at += entryBytes) {
      constexpr uint32_t addressLow = 0x38; // The low word of an address, in an instruction.
      Elf64_Rela entry{};
      std::memcpy(&entry, slice(entries, at, entryBytes, "a relocation").data(), entryBytes);
      if (ELF64_R_SYM(entry.r_info) >= table_.symbols.size())
        fail("damaged: a relocation names no symbol");
      const Elf64_Sym& symbol = table_.symbols[ELF64_R_SYM(entry.r_info)];
      const auto function = object_.functions.find(table_.name(symbol));
      // Any other address in a function is where one of its calls returns to.
      if (function != object_.functions.end() && (symbol.st_other & kernelFlag) == 0 &&
          (isData || (ELF64_R_TYPE(entry.r_info) == addressLow && entry.r_addend == 0 &&
                      symbol.st_shndx != header.sh_info)))
        function->second.isAddressTaken = true;
      if (isData)
        relocateData(placed_[header.sh_info], entry, symbol);
      else if (const std::optional<uint32_t> variable = variableOf(symbol))
        object_.relocations[headerOf(header.sh_info).sh_offset + entry.r_offset] = *variable;
    }
  }

  std::optional<uint32_t> variableOf(const Elf64_Sym& symbol) const {
    const auto section = placed_.find(symbol.st_shndx);
    if (section == placed_.end()) return std::nullopt;
    const auto found = section->second.find(symbol.st_value);
    return found == section->second.end() ? std::nullopt : std::optional(found->second);
  }

  void relocateData(const sass::Object::Bank& variables, const Elf64_Rela& entry,
                    const Elf64_Sym& symbol) {
    const auto after = variables.upper_bound(entry.r_offset);
    if (after == variables.begin()) fail("damaged: a relocation lies in no variable");
    ir::Variable& variable = object_.module.variables[std::prev(after)->second];
    const uint64_t offset = entry.r_offset - std::prev(after)->first;
    const std::string_view contents(reinterpret_cast<const char*>(variable.contents.data()),
                                    variable.contents.size());
    const auto addend =
        static_cast<int64_t>(entry.r_addend + readAt<uint64_t>(contents, offset, "a relocation"));
    const auto code = object_.functions.find(table_.name(symbol));
    if (code != object_.functions.end() && code->second.kernel) {
      variable.relocations.push_back(
          {.offset = offset, .isFunction = true, .index = *code->second.kernel});
    } else if (code != object_.functions.end()) {
      const uint64_t address = code->second.address + addend;
      std::memcpy(&variable.contents[offset], &address, sizeof address);
    } else if (const std::optional<uint32_t> data = variableOf(symbol)) {
      variable.relocations.push_back({.offset = offset, .index = *data, .addend = addend});
    } else {
      fail("the cubin holds the address of {}, which nothing defines", table_.name(symbol));
    }
  }

  const NvidiaCubin& cubin_;
  const ElfFile& file_;
  const ElfFile::SymbolTable table_;
  std::map<std::string, KernelResources> resources_;
  std::map<size_t, sass::Object::Bank> placed_; ///< The variables of each section.
  std::map<std::string, uint64_t> sharedBytes_; ///< These two are by kernel.
  std::map<std::string, std::string_view> attributes_;
  sass::Object object_;
};

} // namespace

sass::Object readObject(const NvidiaCubin& cubin) { return ObjectReader(cubin).run(); }

} // namespace heddle::image
