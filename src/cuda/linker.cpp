// The driver's linker. Its output holds the objects themselves, which are linked again on loading.
#include "cuda/entry.h"
#include "cuda/modules.h"

#include <cstring>

namespace heddle::cuda {
namespace {

/// Ends in the format's version. Then come the count of objects, and each one's size and bytes.
constexpr std::string_view magic = "\x7fHeddleLink1";

struct Link {
  JitOptions options;
  std::vector<std::string> objects;
  std::string output;
};

void appendNumber(std::string& bytes, uint64_t number) {
  bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
}

uint64_t takeNumber(const char*& next) {
  uint64_t number = 0;
  std::memcpy(&number, next, sizeof number);
  next += sizeof number;
  return number;
}

void add(CUlinkState handle, CUjitInputType type, std::string bytes, std::string_view name) {
  const auto link = lookUp<Link>(handle);
  // Heddle has these functions built in.
  if (name.ends_with("libcudadevrt.a")) return;
  if (type != CU_JIT_INPUT_PTX && type != CU_JIT_INPUT_FATBINARY && type != CU_JIT_INPUT_CUBIN)
    unsupported("host objects, archives or NVVM IR");
  if (type == CU_JIT_INPUT_PTX) bytes.resize(std::strlen(bytes.c_str()));
  link->objects.push_back(std::move(bytes));
}

} // namespace

std::optional<image::Binary> readLinked(const char* image, std::string name) {
  if (std::strncmp(image, magic.data(), magic.size()) != 0) return std::nullopt;
  const char* next = image + magic.size();
  image::Binary binary{std::move(name)};
  for (uint64_t left = takeNumber(next); left > 0; left--) {
    const uint64_t size = takeNumber(next);
    binary.objects.emplace_back(next, size);
    next += size;
  }
  require(!binary.objects.empty(), cudaErrorInvalidKernelImage);
  binary.bytes = binary.objects.front();
  return binary;
}

namespace api {

void cuLinkCreate_v2(unsigned count, CUjit_option* keys, void** values, CUlinkState* handle) {
  const device::Context& context = currentContext();
  require(handle != nullptr);
  *handle = publish<CUlinkState>(std::make_shared<Link>(JitOptions(count, keys, values)), &context);
}

void cuLinkAddData_v2(CUlinkState handle, CUjitInputType type, void* data, size_t size,
                      const char* name, unsigned /*count*/, CUjit_option* /*keys*/,
                      void** /*values*/) {
  require(data && size);
  add(handle, type, {static_cast<const char*>(data), size}, name ? name : "");
}

void cuLinkAddFile_v2(CUlinkState handle, CUjitInputType type, const char* path, unsigned /*count*/,
                      CUjit_option* /*keys*/, void** /*values*/) {
  std::string bytes = readBinaryFile(path);
  add(handle, type, std::move(bytes), path);
}

void cuLinkComplete(CUlinkState handle, void** image, size_t* size) {
  const auto link = lookUp<Link>(handle);
  require(!link->objects.empty());
  std::string& output = link->output = magic;
  appendNumber(output, link->objects.size());
  for (const std::string& object : link->objects) {
    appendNumber(output, object.size());
    output += object;
  }
  loadLibrary(*readLinked(output.data(), "linked module"), link->options);
  out(image) = output.data();
  setIfAsked(size, output.size());
}

void cuLinkDestroy(CUlinkState handle) {
  lookUp<Link>(handle);
  retire(handle);
}

} // namespace api
} // namespace heddle::cuda
