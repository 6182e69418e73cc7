#pragma once

#include <cstdint>

// What a launch puts in the %envreg registers. Each is a pair, with the high word first.
namespace heddle::ir {

/// The address of a cooperative launch's workspace, where cooperative groups look for it.
inline constexpr uint32_t gridWorkspaceRegisters = 1;
/// %current_graph_exec.
inline constexpr uint32_t currentGraphRegisters = 30;

} // namespace heddle::ir
