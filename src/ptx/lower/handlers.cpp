#include "ptx/lower/handlers.h"

#include <unordered_map>

namespace heddle::ptx {
namespace {

using Index = std::unordered_map<std::string_view, std::vector<const Handler*>>;

Index buildIndex() {
  const std::initializer_list<std::span<const Handler>> tables = {
      // Arithmetic.
      integerHandlers(),
      bitHandlers(),
      floatHandlers(),
      comparisonHandlers(),
      conversionHandlers(),
      videoHandlers(),

      // Data movement, synchronisation and control flow.
      moveHandlers(),
      memoryHandlers(),
      synchronisationHandlers(),
      controlHandlers(),

      // Matrices, textures and asynchronous copies.
      matrixHandlers(),
      textureHandlers(),
      asyncHandlers(),
      bulkHandlers(),
  };
  Index index;
  for (const std::span<const Handler> table : tables)
    for (const Handler& handler : table) index[handler.opcode].push_back(&handler);
  return index;
}

} // namespace

const Handler* findHandler(const Statement& statement) {
  static const Index& index = *new Index(buildIndex()); // Kernels are launched during exit too.
  const auto found = index.find(statement.opcode());
  if (found == index.end()) return nullptr;
  const Handler* general = nullptr;
  for (const Handler* handler : found->second) {
    if (handler->modifier.empty())
      general = handler;
    else if (statement.has(handler->modifier))
      return handler;
  }
  return general;
}

} // namespace heddle::ptx
