#pragma once

#include "ptx/lower/statement.h"
#include "ptx/syntax/symbol.h"

// Accesses to the parameters and results of device functions, whether values or the frame hold
// them. They need not be split in the way that the variable is.
namespace heddle::ptx {

std::vector<ir::Value> loadParameter(Statement& statement, const Symbol& symbol, uint64_t offset,
                                     Shape shape);
void storeParameter(Statement& statement, const Symbol& symbol, uint64_t offset,
                    std::span<const ir::Value> values);

} // namespace heddle::ptx
