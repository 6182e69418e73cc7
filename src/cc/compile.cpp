// nvcc is asked what it would do for architectures that it knows, and its steps are replayed. The
// device pass runs once for each target, and Heddle stands in for ptxas, fatbinary and nvlink.
#include "cc/compile.h"

#include "cc/dependencies.h"
#include "cc/device_link.h"
#include "cc/device_pass.h"
#include "cc/embedding.h"
#include "image/fat_binary.h"
#include "image/machine_code.h"
#include "ptx/parse.h"
#include "support/error.h"
#include "support/files.h"
#include "support/text.h"

#include <algorithm>
#include <deque>
#include <map>
#include <utility>

namespace heddle::cc {
namespace {

using arch::Architecture;
using image::Image;

Words dryRunArguments(const CommandLine& line) {
  Words arguments;
  const auto add = [&](Architecture ptx, const std::string& code) {
    arguments.push_back(fmt::format("-gencode=arch={},code={}", ptx.virtualName(), code));
  };
  for (const Target& target : line.targets) {
    const Architecture ptx = standIn(target.ptx);
    add(ptx, line.has("-cubin", "--cubin") ? ptx.realName() : ptx.virtualName());
    for (const Architecture real : target.cubins)
      if (!isImplemented(real)) add(ptx, real.realName());
  }
  // A device link joins PTX before anything is assembled, so it optimises across objects anyway.
  std::ranges::copy_if(line.others, std::back_inserter(arguments), [](const std::string& word) {
    return word != "-dlto" && word != "--dlink-time-opt";
  });
  return arguments;
}

/// Libraries such as CUB choose their kernels by this macro, so it lists the targets asked for.
Step withArchitectureList(const Step& step, const CommandLine& line) {
  const std::string macro = "-D__CUDA_ARCH_LIST__=";
  const std::optional<std::string> standIns = step.value(macro);
  if (!standIns) return step;
  Words values;
  for (const Target& target : line.targets) values.push_back(archMacroValue(target.ptx));
  values.erase(std::ranges::unique(values).begin(), values.end());
  return step.replacing(macro + *standIns, macro + join(values, ","));
}

/// The images of a fat binary, with the bytes that they point into.
class Images {
public:
  void add(Image::Kind kind, Architecture architecture, std::string contents,
           std::string_view options = {}) {
    const std::string& stored = contents_.emplace_back(std::move(contents));
    images_.push_back(
        {kind, architecture, stored, stored.size(), Image::Compression::None, options});
  }

  /// Writes the files that the fatbinary step names.
  void write(const Step& fatbinary, Embedding embedding) const {
    const std::string bytes = image::writeFatBinary(images_);
    if (const auto path = fatbinary.value("--create=")) writeFile(*path, bytes);
    if (const auto path = fatbinary.value("--embedded-fatbin="))
      writeFile(*path, embedFatBinary(bytes, embedding));
  }

private:
  std::deque<std::string> contents_;
  std::vector<Image> images_;
};

class Replay {
public:
  Replay(const CommandLine& line, const Recipe& recipe) : line_(line), recipe_(recipe) {}

  void perform(const Step& step) {
    const std::string_view tool = step.tool();
    if (DevicePass::startsWith(step))
      preprocessForDevice(step);
    else if (tool == "cicc")
      compileForDevice(step);
    else if (tool == "ptxas" && line_.has("-cubin", "--cubin"))
      writeCubin(step);
    else if (tool == "fatbinary")
      step.has("-link") ? writeLinkedFatBinary(step) : writeFatBinary(step);
    else if (tool == "nvlink")
      findLinkedModules(step);
    else if (step.text().starts_with("-- Filter Dependencies --"))
      writeDependencies(step);
    else if (tool == "rm")
      recipe_.runQuietly(step); // nvcc lists files that may never have been made.
    else
      runHostStep(step);
  }

private:
  struct Compiled {
    const Target* target;
    std::string name, ptx;
  };

  void noteDependencies(const std::string& preprocessed) {
    if (listsDependencies_ && preprocessed.ends_with(".ii"))
      dependencies_.scan(readFile(preprocessed));
  }

  void runHostStep(const Step& step) {
    recipe_.run(step);
    if (step.has("-E")) noteDependencies(step.after("-o").value_or(""));
  }

  void preprocessForDevice(const Step& step) {
    const DevicePass pass(recipe_, step);
    for (const Target& target : line_.targets)
      if (pass.standsInFor(target.ptx)) noteDependencies(pass.preprocess(target.ptx));
    passes_.emplace(step.after("-o").value_or(""), pass);
  }

  void compileForDevice(const Step& cicc) {
    const auto input = std::ranges::find_if(
        cicc.words(), [&](const std::string& word) { return passes_.contains(word); });
    if (input == cicc.words().end()) fail("for these targets the input must be a .cu file");
    const DevicePass& pass = passes_.at(*input);
    for (const Target& target : line_.targets)
      if (pass.standsInFor(target.ptx))
        compiled_.push_back(
            {&target, DevicePass::ptxName(cicc, target.ptx), pass.compile(cicc, target.ptx)});
  }

  /// A .ptx input has no device pass, so it is read where a step names it.
  void readPtxInput(const std::string& path) {
    if (!compiled_.empty()) return;
    for (const Target& target : line_.targets) compiled_.push_back({&target, path, readFile(path)});
  }

  std::string assemble(const Compiled& code, Architecture real, std::string options) const {
    if (line_.has("-res-usage", "--resource-usage")) options += " -v";
    return image::assembleCubin(ptx::parse(code.ptx, code.name), real, options);
  }

  void writeCubin(const Step& ptxas) {
    readPtxInput(*(std::ranges::find(ptxas.words(), "-o") - 1));
    writeFile(ptxas.after("-o").value_or(""),
              assemble(compiled_[0], line_.targets[0].cubins[0], join(ptxas.words(), " ")));
    compiled_.clear();
  }

  void writeFatBinary(const Step& fatbinary) {
    const std::string options = fatbinary.value("--cmdline=").value_or("");
    const bool isRelocatable = fatbinary.has("--device-c");
    Images images;
    for (const std::string& word : fatbinary.words()) {
      // Such as --image3=kind=elf,sm=100,file=app.cubin
      const std::vector<std::string_view> fields = split(word, '=');
      if (!word.starts_with("--image3=") || fields.size() < 5) continue;
      const std::string path = word.substr(fields[4].data() - word.data());
      const auto real = arch::parseArchitecture(fmt::format("sm_{}", split(fields[3], ',').at(0)));
      if (fields[2].starts_with("ptx"))
        readPtxInput(path);
      else if (real)
        images.add(Image::Kind::NvidiaCubin, *real, readFile(path));
    }
    for (const Compiled& code : std::exchange(compiled_, {})) {
      for (const Architecture real : code.target->cubins) {
        if (!isImplemented(real)) continue;
        if (isRelocatable)
          images.add(Image::Kind::UnlinkedPtx, real, code.ptx, options);
        else
          images.add(Image::Kind::HeddleCubin, real, assemble(code, real, options));
      }
      if (code.target->keepsPtx) images.add(Image::Kind::Ptx, code.target->ptx, code.ptx, options);
    }
    images.write(fatbinary, isRelocatable ? Embedding::Relocatable : Embedding::WholeProgram);
  }

  /// nvcc has such a step for each architecture, and they all name the same inputs.
  void findLinkedModules(const Step& nvlink) {
    if (link_) return;
    link_.emplace(nvlink);
    if (const auto path = nvlink.value("--register-link-binaries="))
      writeFile(*path, listLinkedModules(link_->moduleIds()));
  }

  void writeLinkedFatBinary(const Step& fatbinary) {
    Images images;
    if (link_ && !link_->moduleIds().empty())
      for (const Target& target : line_.targets)
        for (const Architecture real : target.cubins)
          if (isImplemented(real))
            images.add(Image::Kind::HeddleCubin, real,
                       link_->assemble(real, fatbinary.value("--cmdline=").value_or("")));
    images.write(fatbinary, Embedding::DeviceLinked);
  }

  void writeDependencies(const Step& step) {
    constexpr std::string_view redirection = "-- > ";
    const size_t at = step.text().find(redirection);
    if (at == std::string::npos)
      fmt::print("{}", dependencies_.takeRule());
    else
      writeFile(step.text().substr(at + redirection.size()), dependencies_.takeRule());
  }

  const CommandLine& line_;
  const Recipe& recipe_;
  const bool listsDependencies_ =
      std::ranges::any_of(recipe_.steps(), [](const Step& step) { return step.tool() == "--"; });
  Dependencies dependencies_{line_};
  std::map<std::string, DevicePass> passes_; ///< By the file that nvcc has each preprocess into.
  std::vector<Compiled> compiled_;           ///< Of the source file in hand.
  std::optional<DeviceLink> link_;
};

} // namespace

int compile(const Words& arguments) {
  const CommandLine line = readCommandLine(arguments);
  if (line.forNvccAlone) return runNvcc(*line.forNvccAlone).status;
  if (line.has("-dryrun", "--dryrun")) return runNvcc(dryRunArguments(line)).status;
  try {
    const TemporaryFolder folder;
    const Recipe recipe(dryRunArguments(line), folder.path(), line.has("-v", "--verbose"));
    Replay replay(line, recipe);
    for (const Step& step : recipe.steps()) replay.perform(withArchitectureList(step, line));
    return 0;
  } catch (const ToolFailure& failure) {
    return failure.status;
  }
}

} // namespace heddle::cc
