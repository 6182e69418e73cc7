// The driver's first way to launch, in which a function holds its shape and arguments.
#include "cuda/entry.h"
#include "cuda/registration.h"

#include <cstring>

namespace heddle::cuda::api {
namespace {

struct Settings {
  dim3 block;
  unsigned sharedBytes = 0;
  std::vector<std::byte> arguments;
};

Settings& settingsOf(CUfunction handle) {
  using Key = std::weak_ptr<device::Function>;
  static auto& all = *new std::map<CUfunction, std::pair<Key, Settings>>;
  static constinit std::mutex mutex;
  const auto function = lookUp<device::Function>(handle);
  const std::lock_guard lock(mutex);
  auto& entry = all[handle];
  if (entry.first.expired()) entry = {function, {}};
  return entry.second;
}

void setArgument(CUfunction function, int offset, const void* value, size_t bytes) {
  require(offset >= 0 && value && offset + bytes <= system().board().chip.limits.parameterBytes);
  std::vector<std::byte>& arguments = settingsOf(function).arguments;
  arguments.resize(std::max(arguments.size(), offset + bytes));
  std::memcpy(arguments.data() + offset, value, bytes);
}

} // namespace

void cuFuncSetBlockShape(CUfunction function, int x, int y, int z) {
  settingsOf(function).block = dim3(x, y, z);
}

void cuFuncSetSharedSize(CUfunction function, unsigned bytes) {
  settingsOf(function).sharedBytes = bytes;
}

void cuParamSetSize(CUfunction function, unsigned bytes) {
  require(bytes <= system().board().chip.limits.parameterBytes);
  settingsOf(function).arguments.resize(bytes);
}

void cuParamSeti(CUfunction function, int offset, unsigned value) {
  setArgument(function, offset, &value, sizeof value);
}

void cuParamSetf(CUfunction function, int offset, float value) {
  setArgument(function, offset, &value, sizeof value);
}

void cuParamSetv(CUfunction function, int offset, void* value, unsigned bytes) {
  setArgument(function, offset, value, bytes);
}

void cuLaunchGridAsync(CUfunction function, int width, int height, CUstream stream) {
  Settings& settings = settingsOf(function);
  size_t size = std::min<size_t>(settings.arguments.size(), functionOf(function)->parameterBytes());
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, settings.arguments.data(),
                   CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
  api::cuLaunchKernel(function, width, height, 1, settings.block.x, settings.block.y,
                      settings.block.z, settings.sharedBytes, stream, nullptr, extra);
}

void cuLaunchGrid(CUfunction function, int width, int height) {
  api::cuLaunchGridAsync(function, width, height, nullptr);
}

void cuLaunch(CUfunction function) { api::cuLaunchGrid(function, 1, 1); }

} // namespace heddle::cuda::api
