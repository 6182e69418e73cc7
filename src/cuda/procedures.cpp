// Finding the driver's functions by name.
#include "cuda/entry.h"
#include "cuda/thread_state.h"

#include <algorithm>

namespace heddle::cuda::api {

void cuGetProcAddress_v2(const char* name, void** address, int release, cuuint64_t flags,
                         CUdriverProcAddressQueryResult* status) {
  require(name && release <= CUDA_VERSION &&
          flags <= CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
  const bool isPerThread = flags ? flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM
                                 : ThreadState::get().call.isPerThread;
  const auto forms = std::ranges::equal_range(
      driverProcedures(), std::string_view(name), {},
      [](const Procedure& procedure) { return std::string_view(procedure.name); });
  out(address) = nullptr;
  for (const Procedure& form : forms)
    if (form.release <= release) *address = isPerThread ? form.perThread : form.plain;
  setIfAsked(status, *address        ? CU_GET_PROC_ADDRESS_SUCCESS
                     : forms.empty() ? CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND
                                     : CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT);
}

void cuGetProcAddress11(const char* name, void** address, int release, cuuint64_t flags) {
  api::cuGetProcAddress_v2(name, address, release, flags, nullptr);
  require(*address != nullptr, cudaErrorSymbolNotFound);
}

void cudaGetDriverEntryPointByVersion(const char* name, void** address, unsigned release,
                                      unsigned long long flags,
                                      cudaDriverEntryPointQueryResult* status) {
  system();
  CUdriverProcAddressQueryResult result{};
  api::cuGetProcAddress_v2(name, address, static_cast<int>(release), flags, &result);
  setIfAsked(status, result);
}

void cudaGetDriverEntryPoint(const char* name, void** address, unsigned long long flags,
                             cudaDriverEntryPointQueryResult* status) {
  int release = 0;
  api::cudaRuntimeGetVersion(&release);
  api::cudaGetDriverEntryPointByVersion(name, address, release, flags, status);
}

/// These tables are private to NVIDIA's own libraries. NVRTC asks for one, and does without.
void cuGetExportTable(const void** table, const CUuuid* /*id*/) {
  out(table) = nullptr;
  refuse(cudaErrorNotSupported);
}

} // namespace heddle::cuda::api
