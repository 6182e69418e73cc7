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

/// These tables are private to NVIDIA's own libraries. Its compilers ask for one, and do without.
HEDDLE_EXPORT CUresult heddle_cuGetExportTable(const void** table, const CUuuid* /*id*/) {
  const std::string caller = fileHolding(__builtin_return_address(0));
  return static_cast<CUresult>(invoke({"cuGetExportTable", Api::Driver}, [&] {
    out(table) = nullptr;
    const std::string name = caller.substr(caller.rfind('/') + 1);
    if (!name.starts_with("libnvrtc") && !name.starts_with("libnvJitLink"))
      sayOnce(caller + " needs the private interface of NVIDIA's driver, so its CUDA calls will "
                       "fail. cuBLAS, cuFFT, cuDNN and what needs them, such as PyTorch, do not "
                       "run on Heddle");
    refuse(cudaErrorNotSupported);
  }));
}

void cudaGetExportTable(const void** table, const cudaUUID_t* id) {
  system();
  device::check(static_cast<cudaError_t>(heddle_cuGetExportTable(table, id)));
}

} // namespace heddle::cuda::api
