#include "check/checker.h"

namespace heddle::cuda {
namespace {

[[gnu::constructor]] void start() { check::startChecking(); }

/// This runs after the program's own destructors, which may free memory.
[[gnu::destructor]] void finish() { check::finishChecking(); }

} // namespace
} // namespace heddle::cuda
