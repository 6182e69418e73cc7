// Linked last, and only until the assembler and the retargeter are on main. Then this folder goes.
#include "assembler/assembler.h"
#include "assembler/listing.h"
#include "ptx/parse.h"
#include "support/error.h"

#define PENDING                                                                                    \
  {                                                                                                \
    fail("{} is not written yet", __func__);                                                       \
  }

namespace heddle::assembler {
[[gnu::weak]] Cubin assemble(const ir::Module&, const Options&) PENDING [[gnu::weak]] Usage
    usageOf(const Cubin&, uint32_t) PENDING [[gnu::weak]] Usage
    usageOf(const ir::Module&, uint32_t, const Options&) {
  return {};
}
[[gnu::weak]] ir::Module lift(Cubin) PENDING [[gnu::weak]] bool isCubin(std::string_view) {
  return false;
}
[[gnu::weak]] uint64_t cubinBytes(std::string_view) PENDING [[gnu::weak]] std::string
    writeCubin(const Cubin&) PENDING [[gnu::weak]] Cubin
    readCubin(std::string_view, const std::string&) PENDING [[gnu::weak]] std::string
    listing(const Cubin&, const LineReader&) PENDING [[gnu::weak]] std::string
    resourceReport(const Cubin&) PENDING
} // namespace heddle::assembler

namespace heddle::ptx {
[[gnu::weak]] std::string retarget(std::string, const std::string&, unsigned,
                                   std::vector<std::string>&) PENDING
} // namespace heddle::ptx
