#pragma once

#include <cstdint>
#include <span>
#include <string>

// The C++ that nvcc's generated host code includes to hold and register device code.
namespace heddle::cc {

enum class Embedding : uint8_t { WholeProgram, Relocatable, DeviceLinked };

std::string embedFatBinary(std::string_view fatBinary, Embedding embedding);

/// The list of the relocatable objects that a device link has joined.
std::string listLinkedModules(std::span<const std::string> moduleIds);

} // namespace heddle::cc
