#include "image/nvidia_code.h"

#include "assembler/assembler.h"
#include "image/load_error.h"
#include "image/machine_code.h"
#include "image/nvidia_object.h"
#include "sass/tools.h"
#include "sass/translate.h"
#include "support/message.h"

namespace heddle::image {

NvidiaCode::NvidiaCode(const std::string& bytes) {
  const NvidiaCubin cubin(bytes);
  object_ = readObject(cubin);
  resources_ = cubin.kernelResources();
  listing_.emplace(object_.sections.empty() ? "" : sass::disassemble(bytes), object_);
}

ir::Module NvidiaCode::module() const {
  ir::Module module = object_.module;
  module.body = [this](uint32_t kernel) { return assembler::lift(cubinOf(kernel)).body(kernel); };
  return module;
}

assembler::Cubin NvidiaCode::cubinOf(uint32_t kernel) const {
  assembler::Cubin cubin{object_.architecture, object_.module,
                         std::vector<assembler::Code>(object_.module.functions.size())};
  cubin.code[kernel] = sass::translate(object_, *listing_, kernel);
  return cubin;
}

KernelResources NvidiaCode::resources(uint32_t kernel) const {
  const auto found = resources_.find(object_.module.functions.at(kernel).name);
  return found == resources_.end() ? KernelResources{} : found->second;
}

void NvidiaCode::check() const {
  for (const auto& [index, kernel] : object_.kernels) sass::translate(object_, *listing_, index);
}

std::unique_ptr<NvidiaCode> loadNvidiaCode(const Choice& choice, const arch::Board& board,
                                           const std::string& name) {
  if (!choice.prefersSass) return nullptr;
  const bool canRead = sass::findTool("nvdisasm").has_value();
  if (choice.ptx.empty()) {
    if (canRead) return std::make_unique<NvidiaCode>(choice.cubin->contents());
    throw LoadError(LoadError::Reason::NoKernelImage,
                    "it holds only NVIDIA's machine code, and Heddle reads that with nvdisasm, "
                    "which was not found. Run `make setup`, put the CUDA toolkit's on PATH, or "
                    "rebuild the program with PTX");
  }
  if (!canRead || (!choice.cubin && !sass::findTool("ptxas"))) return nullptr;
  try {
    const Image& ptx = *choice.ptx[0];
    auto code = std::make_unique<NvidiaCode>(
        choice.cubin
            ? choice.cubin->contents()
            : sass::assemblePtx(ptx.contents(),
                                loadTimeOptions(choice.ptx, board.chip.architecture).target,
                                ptx.assemblerOptions));
    code->check();
    return code;
  } catch (const Error& error) {
    say("{}: {}. Its PTX is used instead", name, error.what());
    return nullptr;
  }
}

} // namespace heddle::image
