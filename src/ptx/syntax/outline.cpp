#include "ptx/syntax/outline.h"

#include "arch/architecture.h"
#include "ptx/syntax/constant.h"
#include "ptx/syntax/initialiser.h"
#include "ptx/syntax/limits.h"
#include "support/bits.h"

#include <algorithm>
#include <utility>

namespace heddle::ptx {
namespace {

using ir::Linkage;
using ir::Space;

constexpr unsigned newestMajorVersion = 9;

/// Drops what editors and fat binaries put around the text.
std::string tidy(std::string text, std::string_view name) {
  if (text.size() > limits::textBytes)
    fail("{}: the PTX is longer than the limit of {} bytes", name, limits::textBytes);
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
    fail("{}: the file is in UTF-16, but PTX must be saved as ASCII or UTF-8", name);
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  text.resize(text.find_last_not_of('\0') + 1);
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  return text;
}

std::vector<uint8_t> widthsOf(const std::vector<Formal>& formals) {
  std::vector<uint8_t> widths;
  for (const Formal& formal : formals)
    widths.insert(widths.end(), formal.shape().count, formal.shape().bits);
  return widths;
}

class Skimmer {
public:
  explicit Skimmer(Outline& outline)
      : outline_(outline), module_(outline.module), lexer_(outline.text, outline.name) {}

  void run() {
    module_.files.push_back(outline_.name);
    readHeader();
    while (!lexer_.at(Token::Kind::End)) readStatement();
  }

private:
  void readHeader() {
    while (skipLineDirective(lexer_)) continue;
    if (!lexer_.accept(".version")) lexer_.expected("the .version that starts all PTX");
    const std::string_view number = lexer_.token().text;
    const size_t dot = number.find('.');
    if (!lexer_.at(Token::Kind::Number) || dot == 0 || dot > 2 || number.size() != dot + 2 ||
        number.back() < '0' || number.back() > '9')
      lexer_.expected("a version such as 8.0");
    if (dot > 1 || number[0] == '0')
      lexer_.fail("PTX version {} is not supported: Heddle reads 1.0 to {}.x", number,
                  newestMajorVersion);
    outline_.version = 10 * (number[0] - '0') + (number[2] - '0');
    lexer_.next();
    if (!lexer_.at(".target")) lexer_.expected("a .target after the .version");
    outline_.targetDirective = readTarget();
  }

  /// Returns the text of the directive.
  std::string_view readTarget() {
    const char* start = lexer_.next().data();
    std::string_view word;
    do {
      word = lexer_.token().text;
      if (const auto architecture = arch::parseArchitecture(word))
        target_ = {architecture->version,
                   architecture->variant == arch::Architecture::Variant::Specific};
      else if (word != "debug" && word != "map_f64_to_f32" && word != "texmode_unified" &&
               word != "texmode_independent")
        lexer_.expected("a target such as sm_75");
      lexer_.next();
    } while (lexer_.accept(','));
    if (target_.version == 0) lexer_.expected("a target such as sm_75");
    module_.target = std::max(module_.target, target_.version);
    return {start, word.data() + word.size()};
  }

  void readStatement() {
    if (lexer_.at(".target")) {
      readTarget();
    } else if (lexer_.accept(".address_size")) {
      if (!lexer_.at("32") && !lexer_.at("64")) lexer_.expected("an address size of 32 or 64");
      module_.addressBits = readCount(lexer_, "an address size");
      outline_.statesAddressSize = true;
    } else if (lexer_.accept(".pragma")) {
      if (Lexer(lexer_).expectString() == retargetedPragma) outline_.isRetargeted = true;
      readPragma(lexer_);
    } else if (lexer_.accept(".section")) {
      skipSection();
    } else if (lexer_.accept(".alias")) {
      readAlias();
    } else if (lexer_.at(".loc")) {
      lexer_.skipLine();
    } else if (lexer_.at(".reg") || lexer_.at(".local")) {
      noteThreadDeclaration();
    } else if (!lexer_.accept(';') && !skipLineDirective(lexer_) && !readDeclaration()) {
      lexer_.expected("a declaration");
    }
  }

  /// Reads one of the declarations that may also stand inside a function, if it is at one.
  bool readDeclaration() {
    if (lexer_.accept(".file")) {
      readFile();
      return true;
    }
    const Linkage linkage = lexer_.accept(".visible")  ? Linkage::Visible
                            : lexer_.accept(".extern") ? Linkage::External
                            : lexer_.accept(".weak")   ? Linkage::Weak
                            : lexer_.accept(".common") ? Linkage::Common
                                                       : Linkage::Internal;
    if (lexer_.at(".entry") || lexer_.at(".func"))
      readFunction(linkage);
    else if (lexer_.at(".global") || lexer_.at(".shared") || lexer_.at(".const") ||
             lexer_.at(".tex"))
      readVariables(linkage);
    else if (linkage != Linkage::Internal)
      lexer_.expected("a function or variable");
    else
      return false;
    return true;
  }

  void readFile() {
    const uint64_t number = readCount(lexer_, "a file number");
    outline_.files[number] = static_cast<uint32_t>(module_.files.size());
    module_.files.push_back(lexer_.expectString());
    // LLVM may write a directory and then the name.
    if (lexer_.at(Token::Kind::String)) module_.files.back() += "/" + lexer_.expectString();
    while (lexer_.accept(',')) readCount(lexer_, "a time or size", UINT64_MAX);
  }

  void skipSection() {
    lexer_.expect(Token::Kind::Directive, "the name of a section");
    lexer_.expect('{');
    for (unsigned depth = 1; lexer_.skimPastDirective(depth);) continue;
    lexer_.expect('}');
  }

  void noteThreadDeclaration() {
    outline_.threadDeclarations.push_back(lexer_);
    lexer_.next();
    const ElementType element = readElementType(lexer_);
    do readDeclarator(lexer_, element);
    while (lexer_.accept(','));
    lexer_.expect(';');
  }

  const Symbol* find(std::string_view name) const {
    for (const auto* symbols : {&hoistedNames_, &std::as_const(outline_.symbols)})
      if (const auto found = symbols->find(name); found != symbols->end()) return &found->second;
    return nullptr;
  }

  void readVariables(Linkage linkage) {
    const std::string_view keyword = lexer_.next();
    const Space space = keyword == ".shared"  ? Space::Shared
                        : keyword == ".const" ? Space::Const
                                              : Space::Global;
    if (space == Space::Const && lexer_.at('[')) skipConstantBank(lexer_);
    ElementType element = readElementType(lexer_);
    if (keyword == ".tex")
      element = {.type = ir::Type::B64, .kind = ir::Variable::Kind::Texture, .alignment = 8};
    if (element.isManaged && target_.version < 30)
      lexer_.fail("a managed variable {}", shortfall({30}, target_));
    if (element.type == ir::Type::Pred) lexer_.fail("a predicate must be a register");
    do {
      const Declarator declarator = readDeclarator(lexer_, element);
      const bool isDynamic = space == Space::Shared && declarator.bytes == 0;
      ir::Variable variable{.name = std::string(declarator.name),
                            .space = space,
                            .linkage = isDynamic ? Linkage::External : linkage,
                            .kind = element.kind,
                            .isManaged = element.isManaged,
                            .bytes = declarator.bytes,
                            .alignment = element.alignment};
      if (!declarator.family) {
        const uint32_t index = declareVariable(declarator.name, element, variable);
        if (lexer_.accept('=')) initialise(element, declarator, module_.variables[index]);
        continue;
      }
      for (const std::string& member : declarator.names(lexer_)) {
        if (outline_.familyNames.size() == limits::familySize)
          lexer_.fail("name<N> declares more than {} variables", limits::familySize);
        variable.name = member;
        declareVariable(outline_.familyNames.emplace_back(member), element, variable);
      }
    } while (lexer_.accept(','));
    lexer_.expect(';');
  }

  uint32_t declareVariable(std::string_view name, const ElementType& element,
                           const ir::Variable& variable) {
    const Symbol fresh{.kind = Symbol::Kind::Variable,
                       .space = variable.space,
                       .element = element,
                       .index = static_cast<uint32_t>(module_.variables.size())};
    if (hoisting_ && variable.linkage == Linkage::Internal) {
      hoisting_->symbols.emplace_back(name, fresh);
      hoistedNames_[name] = fresh;
      module_.variables.push_back(variable);
      return fresh.index;
    }
    const auto [entry, isNew] = outline_.symbols.try_emplace(name, fresh);
    const Symbol& symbol = entry->second;
    if (isNew) {
      module_.variables.push_back(variable);
    } else if (symbol.kind != fresh.kind || symbol.space != fresh.space) {
      lexer_.fail("{} is already declared as something else", quoted(name));
    } else if (ir::Variable& old = module_.variables[symbol.index];
               variable.linkage == Linkage::External) {
      old.alignment = std::max(old.alignment, variable.alignment);
    } else if (old.linkage == Linkage::External) {
      old = variable;
    } else {
      lexer_.fail("{} is defined twice", quoted(name));
    }
    if (variable.linkage == Linkage::External && lexer_.at('='))
      lexer_.fail("an .extern variable cannot have an initialiser");
    if (hoisting_) hoisting_->symbols.emplace_back(name, symbol);
    return symbol.index;
  }

  void initialise(const ElementType& element, const Declarator& declarator,
                  ir::Variable& variable) {
    if (variable.space == Space::Shared)
      lexer_.fail("a shared variable cannot have an initialiser");
    const SymbolLookup lookup = [this](std::string_view name) { return find(name); };
    readInitialiser(lexer_, element, declarator, lookup, initialiserRoom_, variable);
    initialiserRoom_ -= variable.contents.size();
  }

  void readFunction(Linkage linkage) {
    const uint32_t line = lexer_.token().line;
    ir::Declaration declaration{.isKernel = lexer_.next() == ".entry"};
    FunctionOutline function{.target = target_};
    readAttributes(lexer_);
    if (!declaration.isKernel) function.signature.results = readFormals(lexer_);
    const std::string_view name = lexer_.expect(Token::Kind::Word, "the name of a function");
    declaration.name = name;
    function.signature.parameters = readFormals(lexer_);
    while (readTuningDirective(declaration)) continue;

    const uint32_t index = declareFunction(name);
    if (lexer_.at('{')) {
      if (hoisting_) lexer_.fail("a function cannot be defined inside another");
      if (outline_.functions[index].code) lexer_.failAt(line, quoted(name) + " is defined twice");
      skimCode(function, declaration.isKernel);
    } else if (!lexer_.accept(';') && !lexer_.at(Token::Kind::Directive)) {
      lexer_.expected("'{' or ';'");
    }
    describeParameters(function.signature, declaration, line);

    ir::Declaration& old = module_.functions[index];
    if (!old.name.empty() &&
        (old.isKernel != declaration.isKernel || old.parameterBits != declaration.parameterBits ||
         old.resultBits != declaration.resultBits))
      lexer_.failAt(line, quoted(name) + " does not match its earlier declaration");
    if (linkage != Linkage::External && linkage != Linkage::Internal) linkages_[index] = linkage;
    if (outline_.functions[index].code) return;
    declaration.linkage = function.code ? linkages_[index] : Linkage::External;
    old = std::move(declaration);
    outline_.functions[index] = std::move(function);
  }

  uint32_t declareFunction(std::string_view name) {
    const Symbol fresh{.kind = Symbol::Kind::Function,
                       .index = static_cast<uint32_t>(module_.functions.size())};
    const auto [entry, isNew] = outline_.symbols.try_emplace(name, fresh);
    if (entry->second.kind != fresh.kind)
      lexer_.fail("{} is already declared as a variable", quoted(name));
    if (isNew) {
      module_.functions.emplace_back();
      outline_.functions.emplace_back();
      linkages_.push_back(Linkage::Internal);
    }
    return entry->second.index;
  }

  void describeParameters(const Signature& signature, ir::Declaration& declaration, uint32_t line) {
    if (!declaration.isKernel) {
      declaration.parameterBits = widthsOf(signature.parameters);
      declaration.resultBits = widthsOf(signature.results);
      return;
    }
    uint64_t end = 0;
    for (const Formal& formal : signature.parameters) {
      if (formal.isRegister) lexer_.failAt(line, "a kernel's parameters must be .param");
      const uint64_t offset = roundUp(end, formal.element.alignment);
      end = offset + formal.declarator.bytes;
      if (end > limits::parameterBytes)
        lexer_.failAt(
            line, fmt::format("the parameters take more than {} bytes", limits::parameterBytes));
      declaration.kernelParameters.push_back(
          {static_cast<uint32_t>(offset), static_cast<uint32_t>(formal.declarator.bytes)});
    }
  }

  bool readTuningDirective(ir::Declaration& declaration) {
    if (lexer_.accept(".maxntid")) {
      declaration.maxThreads = readExtents();
    } else if (lexer_.accept(".reqntid")) {
      declaration.requiredThreads = readExtents();
    } else if (lexer_.accept(".minnctapersm") || lexer_.accept(".maxnctapersm")) {
      declaration.minBlocksPerSm = readCount(lexer_, "a block count");
    } else if (lexer_.accept(".maxnreg")) {
      declaration.maxRegisters = readCount(lexer_, "a register count");
    } else if (acceptClusterDirective(".reqnctapercluster")) {
      declaration.requiredCluster = readExtents();
    } else if (acceptClusterDirective(".maxclusterrank")) {
      declaration.maxClusterBlocks = readCount(lexer_, "a block count");
    } else if (acceptClusterDirective(".explicitcluster")) {
      declaration.needsCluster = true;
    } else if (lexer_.accept(".pragma")) {
      readPragma(lexer_);
    } else if (acceptClusterDirective(".blocksareclusters")) {
      declaration.blocksAreClusters = true;
    } else {
      return skipCallingDirective(lexer_);
    }
    return true;
  }

  bool acceptClusterDirective(std::string_view directive) {
    if (lexer_.at(directive) && target_.version < 90)
      lexer_.fail("{} {}", directive, shortfall({90}, target_));
    return lexer_.accept(directive);
  }

  Dim3 readExtents() {
    Dim3 extents;
    for (uint32_t* extent : {&extents.x, &extents.y, &extents.z}) {
      const Lexer start = lexer_;
      *extent = readCount(lexer_, "an extent", 1 << 20);
      if (*extent == 0) start.expected("an extent of at least 1");
      if (extent == &extents.z || !lexer_.accept(',')) break;
    }
    return extents;
  }

  /// Finds the end of a function, reading only what belongs to the module.
  void skimCode(FunctionOutline& function, bool isKernel) {
    function.code = lexer_;
    lexer_.next();
    unsigned depth = 1;
    for (bool isInside = lexer_.skimToDirective(depth); isInside;) {
      HoistedDeclaration hoisted{lexer_.token().text.data(), lexer_};
      hoisting_ = &hoisted;
      const bool isHoisted = readDeclaration() || (isKernel && readOldParameter(function));
      hoisting_ = nullptr;
      if (isHoisted) {
        hoisted.after = lexer_;
        function.hoisted.push_back(std::move(hoisted));
      }
      isInside = isHoisted ? lexer_.skimToDirective(depth) : lexer_.skimPastDirective(depth);
    }
    lexer_.expect('}');
    if (!hoistedNames_.empty()) hoistedNames_ = decltype(hoistedNames_)();
  }

  /// Before PTX 1.4, a kernel declared its parameters inside its braces.
  bool readOldParameter(FunctionOutline& function) {
    if (outline_.version >= 20 || !lexer_.accept(".param")) return false;
    const ElementType element = readElementType(lexer_);
    do function.signature.parameters.push_back({false, element, readDeclarator(lexer_, element)});
    while (lexer_.accept(','));
    lexer_.expect(';');
    return true;
  }

  void readAlias() {
    const auto readName = [this] {
      const Symbol* symbol = find(lexer_.token().text);
      if (!symbol || symbol->kind != Symbol::Kind::Function) lexer_.expected("a declared function");
      lexer_.next();
      return symbol->index;
    };
    const uint32_t alias = readName();
    lexer_.expect(',');
    const uint32_t original = readName();
    ir::Declaration& declaration = module_.functions[alias];
    const ir::Declaration& definition = module_.functions[original];
    if (outline_.functions[alias].code || !outline_.functions[original].code ||
        declaration.isKernel || definition.isKernel ||
        declaration.parameterBits != definition.parameterBits ||
        declaration.resultBits != definition.resultBits)
      lexer_.fail(".alias needs a declaration, and then a defined function of the same type");
    outline_.functions[alias] = outline_.functions[original];
    declaration.linkage = linkages_[alias];
    lexer_.expect(';');
  }

  Outline& outline_;
  ir::Module& module_;
  Lexer lexer_;
  Target target_;
  std::vector<Linkage> linkages_; ///< What each function will have once it is defined.
  uint64_t initialiserRoom_ = limits::initialiserBytes;
  HoistedDeclaration* hoisting_ = nullptr;
  std::unordered_map<std::string_view, Symbol> hoistedNames_; ///< Of the function being skimmed.
};

} // namespace

std::string shortfall(Target needed, Target target) {
  const std::string wanted = fmt::format("{}{}", needed.version, needed.isSpecific ? "a" : "");
  return fmt::format(
      "needs compute capability {}.{} (compute_{}, sm_{}), but the target is sm_{}{}",
      needed.version / 10, needed.version % 10, wanted, wanted, target.version,
      target.isSpecific ? "a" : "");
}

Outline::Outline(std::string text, std::string name)
    : text(tidy(std::move(text), name)), name(std::move(name)) {
  Skimmer(*this).run();
}

} // namespace heddle::ptx
