#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

namespace heddle::jit {

/// An ELF object from the code generator, relocated and executable. Loading needs no LLVM, so a
/// run with a warm cache never pays for it.
class LoadedObject {
public:
  /// `object` is aligned as the heap aligns it. `resolve` gives the address of an undefined symbol,
  /// or null to look among the C library's and the compiler's support routines.
  LoadedObject(std::string_view object,
               const std::function<const void*(std::string_view)>& resolve);

  void* symbol(const std::string& name) const { return symbols_.at(name); }

private:
  struct Unmap {
    size_t bytes;
    void operator()(char* memory) const;
  };

  std::unique_ptr<char, Unmap> memory_;
  std::map<std::string, void*> symbols_;
};

} // namespace heddle::jit
