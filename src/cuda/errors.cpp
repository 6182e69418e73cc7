#include "cuda/entry.h"
#include "cuda/thread_state.h"
#include "device/error_text.h"

#include <algorithm>
#include <utility>

namespace heddle::cuda::api {
namespace {

constexpr std::pair<int, const char*> driverNames[] = {
#include "cuda/driver_error_names.inc"
};

} // namespace

void cuGetErrorName(CUresult error, const char** name) {
  const auto* row = std::ranges::find(driverNames, error, &std::pair<int, const char*>::first);
  out(name) = row == std::end(driverNames) ? nullptr : row->second;
  require(*name != nullptr);
}

void cuGetErrorString(CUresult error, const char** text) {
  api::cuGetErrorName(error, text);
  *text = device::errorText(static_cast<cudaError_t>(error));
}

HEDDLE_EXPORT cudaError_t heddle_cudaGetLastError() {
  return std::exchange(ThreadState::get().lastError, cudaSuccess);
}

HEDDLE_EXPORT cudaError_t heddle_cudaPeekAtLastError() { return ThreadState::get().lastError; }

HEDDLE_EXPORT const char* heddle_cudaGetErrorName(cudaError_t error) {
  return device::errorName(error);
}

HEDDLE_EXPORT const char* heddle_cudaGetErrorString(cudaError_t error) {
  return device::errorText(error);
}

} // namespace heddle::cuda::api
