#pragma once

#include "arch/architecture.h"
#include "image/elf.h"
#include "image/kernel_resources.h"

#include <map>

// What NVIDIA's cubins say of themselves, short of their instructions. These throw `Error`.
namespace heddle::image::nvidia {

arch::Architecture realArchitecture(const ElfFile& cubin);
/// The version of the virtual architecture that it was assembled from.
unsigned virtualVersion(const ElfFile& cubin);

/// By mangled name.
std::map<std::string, KernelResources> kernelResources(const ElfFile& cubin);

/// Whether it is libcudadevrt's, whose functions Heddle supplies itself.
bool isDeviceRuntime(const ElfFile& cubin);

} // namespace heddle::image::nvidia
