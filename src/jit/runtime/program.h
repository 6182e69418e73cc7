#pragma once

#include "jit/runtime/context.h"
#include "jit/runtime/loaded_object.h"
#include "jit/runtime/tables.h"

#include <map>
#include <memory>

namespace heddle::jit {

class Program {
public:
  using Twins = std::map<Tactic, std::shared_ptr<const Program>>;

  /// `files` are those that the locations in the tables refer to. Each scalar tactic that the
  /// program offers has a twin.
  Program(Compiled compiled, std::vector<std::string> files, Twins twins = {});

  /// Not 0, and never used again.
  uint64_t id() const { return id_; }
  const Program& codeFor(Tactic tactic) const {
    return isScalar(tactic) ? *twins_.at(tactic) : *this;
  }
  /// What `HEDDLE_TACTIC` asks for; the plain one if the program lacks that.
  std::optional<Tactic> forcedTactic() const { return forcedTactic_; }
  const Tables& tables() const { return tables_; }
  const Layout& layout() const { return tables_.layout; }
  BlockFunction blocks() const { return blocks_; }
  RegionFunction region(uint32_t index) const { return regions_[index]; }

  /// The source line, or without line info the PTX line.
  std::string describe(const ir::Location& location) const;

private:
  void* find(std::string_view name) const;

  Tables tables_;
  std::vector<std::string> files_;
  std::vector<LoadedObject> objects_;
  Twins twins_;
  uint64_t id_;
  std::optional<Tactic> forcedTactic_;
  BlockFunction blocks_ = nullptr;
  std::vector<RegionFunction> regions_;
};

} // namespace heddle::jit
