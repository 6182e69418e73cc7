// Runs the forms of one file on a real GPU, and prints a digest for each exact one.
#include "conformance/batch.h"

#include <cuda.h>

#include <fstream>
#include <iostream>

namespace heddle::conformance {
namespace {

void check(CUresult result) {
  const char* name = "an unknown error";
  cuGetErrorName(result, &name);
  if (result != CUDA_SUCCESS) throw std::runtime_error(name);
}

void runOnGpu(Batch& batch) {
  const size_t bytes = std::span(batch.memory).size_bytes();
  CUmodule module = nullptr;
  CUfunction kernel = nullptr;
  CUdeviceptr memory = 0;
  const std::string ptx = ".version 8.3\n.target sm_90\n.address_size 64\n" + batch.ptx;
  check(cuModuleLoadData(&module, ptx.c_str()));
  check(cuModuleGetFunction(&kernel, module, "forms"));
  check(cuMemAlloc(&memory, bytes));
  check(cuMemcpyHtoD(memory, batch.memory.data(), bytes));
  void* parameter = &memory;
  check(cuLaunchKernel(kernel, caseCount / batch.threadsPerBlock, 1, 1, batch.threadsPerBlock, 1, 1,
                       0, nullptr, &parameter, nullptr));
  check(cuMemcpyDtoH(batch.memory.data(), memory, bytes));
  check(cuMemFree(memory));
  check(cuModuleUnload(module));
}

/// `dump` gets each batch's memory, in which to look when a digest differs.
void record(const std::string& path, std::ostream&& dump) {
  CUcontext context = nullptr;
  check(cuInit(0));
  check(cuDevicePrimaryCtxRetain(&context, 0));
  check(cuCtxSetCurrent(context));
  const std::vector<Form> forms = readForms(path);
  for (const std::span<const Form> some : Batch::divide(forms)) {
    Batch batch(some, Spread::Varying);
    runOnGpu(batch);
    dump.write(reinterpret_cast<const char*>(batch.memory.data()),
               static_cast<std::streamsize>(std::span(batch.memory).size_bytes()));
    for (const Form& form : some)
      if (!form.isApproximate()) std::cout << batch.digest(form) << ' ' << form.text << '\n';
  }
}

} // namespace
} // namespace heddle::conformance

int main(int count, char** arguments) {
  try {
    if (count < 2) throw std::runtime_error("usage: conformance_record FORMS [DUMP] > DIGESTS");
    heddle::conformance::record(arguments[1],
                                std::ofstream(count > 2 ? arguments[2] : "/dev/null"));
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
