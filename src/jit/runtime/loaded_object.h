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

  /// Null if it defines no such thing.
  void* symbol(std::string_view name) const {
    const auto found = symbols_.find(name);
    return found == symbols_.end() ? nullptr : found->second;
  }

private:
  struct Unmap {
    size_t bytes;
    void operator()(char* memory) const;
  };

  std::unique_ptr<char, Unmap> memory_;
  std::map<std::string, void*, std::less<>> symbols_;
};

} // namespace heddle::jit
