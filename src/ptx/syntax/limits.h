#pragma once

#include <cstdint>

// Input past these is refused. docs/ptx.md lists them.
namespace heddle::ptx::limits {

inline constexpr uint64_t textBytes = uint64_t{1} << 30;
inline constexpr unsigned nesting = 256; ///< Of scopes, of expressions, and of array dimensions.
inline constexpr uint64_t registers = 1 << 22;    ///< Declared in one function.
inline constexpr uint64_t values = 1 << 21;       ///< Of the IR of one function.
inline constexpr uint64_t familySize = 1 << 16;   ///< The N of name<N>, for all but registers.
inline constexpr uint64_t familyNameBytes = 1024; ///< Of the name in such a name<N>.
inline constexpr uint64_t variableBytes = uint64_t{1} << 40;
inline constexpr uint64_t initialiserBytes = uint64_t{1} << 30; ///< In one module.
inline constexpr uint64_t alignment = 1 << 24;
inline constexpr uint64_t frameBytes = 512 * 1024;
inline constexpr uint64_t parameterBytes = 32764;
inline constexpr uint32_t allocaBytes = 4096; ///< In one call of a function.

} // namespace heddle::ptx::limits
