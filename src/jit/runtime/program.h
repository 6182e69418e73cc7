#pragma once

#include "jit/runtime/context.h"
#include "jit/runtime/loaded_object.h"
#include "jit/runtime/tables.h"

namespace heddle::jit {

class Program {
public:
  /// `files` are those that the locations in the tables refer to.
  Program(Compiled compiled, std::vector<std::string> files);

  const Tables& tables() const { return tables_; }
  const Layout& layout() const { return tables_.layout; }
  BlockFunction blocks() const { return blocks_; }
  RegionFunction region(uint32_t index) const { return regions_[index]; }

  /// The source line, or without line info the PTX line.
  std::string describe(const ir::Location& location) const;

private:
  Tables tables_;
  std::vector<std::string> files_;
  LoadedObject object_;
  BlockFunction blocks_ = nullptr;
  std::vector<RegionFunction> regions_;
};

} // namespace heddle::jit
