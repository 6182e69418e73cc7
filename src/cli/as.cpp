#include "assembler/assembler.h"
#include "assembler/listing.h"
#include "cli/command.h"
#include "image/image.h"
#include "ptx/parse.h"
#include "support/error.h"
#include "support/files.h"
#include "support/message.h"

namespace heddle::cli {
namespace {

class As : public Command {
  void declare(Arguments& arguments) override {
    arguments.option("-arch,--gpu-name", architecture_,
                     "The real architecture, such as sm_35; by default the PTX's own target");
    arguments.option("-o,--output-file", output_, "The cubin to write");
    arguments.option("-maxrregcount", maxRegisters_,
                     "The most registers for a kernel without launch bounds");
    arguments.flag("-v,--verbose", isVerbose_,
                   "Report registers, spills and memory, as ptxas does");
    arguments.required("FILE", input_, "The PTX to assemble");
  }

  int run() override {
    std::vector<std::string> warnings;
    const ir::Module module = ptx::parse(readFile(input_, image::maxImageBytes), input_, &warnings);
    for (const std::string& warning : warnings) sayText(warning);
    const arch::Architecture source{module.target};
    const arch::Architecture real =
        arch::parseReal(architecture_.empty() ? source.realName() : architecture_);
    if (!arch::implements(real, source))
      fail("{} is PTX for {}, which {} does not implement; use -arch={} or later", input_,
           source.virtualName(), real.realName(), source.realName());

    const assembler::Cubin cubin = assembler::assemble(module, {real, maxRegisters_});
    writeFile(output_, writeCubin(cubin));
    if (isVerbose_) fmt::print(stderr, "{}", resourceReport(cubin));
    return 0;
  }

  std::string architecture_, input_, output_ = "elf.o";
  unsigned maxRegisters_ = 0;
  bool isVerbose_ = false;
};

const Registration<As> registration("as", "Assemble PTX into machine code, as ptxas does");

} // namespace
} // namespace heddle::cli
