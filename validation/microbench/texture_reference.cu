// The same as texture.cu for chips before Kepler, which have no texture objects. Only PTX and the
// driver API still have texture references.
#define CUDA_ENABLE_DEPRECATED
#include "experiment.h"

#include <cuda.h>

constexpr int unrolled = 64, timed = 256;

void check(CUresult status) { check(cudaError_t(status)); }

/// The kernel takes so many steps, and gives their clocks.
CUmodule loadChase() {
  std::string ptx = R"(.version 2.3 .target sm_13 .address_size 64
    .global .texref chain;
    .entry chase(.param .u32 steps, .param .u64 out) {
      .reg .s32 at, left, start, stop, unused<3>; .reg .u64 address; .reg .pred more;
      ld.param.u32 left, [steps]; ld.param.u64 address, [out];
      mov.u32 at, 0; mov.u32 start, %clock;
    again:)";
  for (int step = 0; step < unrolled; ++step)
    ptx += "tex.1d.v4.s32.s32 {at, unused0, unused1, unused2}, [chain, {at}];\n";
  ptx += "sub.s32 left, left, " + std::to_string(unrolled) + R"(;
      setp.gt.s32 more, left, 0; @more bra again;
      st.volatile.global.u32 [address+4], at;
      mov.u32 stop, %clock; sub.s32 stop, stop, start; st.global.u32 [address], stop;
    })";
  CUmodule module = nullptr;
  check(cuModuleLoadData(&module, ptx.c_str()));
  return module;
}

double measure(const Measurement& asked) {
  const size_t bytes = asked.numbers.at(0), stride = asked.numbers.at(1);
  std::vector<int> next(bytes / sizeof(int));
  for (size_t at = 0; at < next.size(); ++at) next[at] = (at + stride / sizeof(int)) % next.size();
  const auto memory = CUdeviceptr(upload(next));
  const CUmodule module = loadChase();
  CUtexref chain = nullptr;
  CUfunction chase = nullptr;
  check(cuModuleGetTexRef(&chain, module, "chain"));
  check(cuTexRefSetFormat(chain, CU_AD_FORMAT_SIGNED_INT32, 1));
  check(cuTexRefSetFlags(chain, CU_TRSF_READ_AS_INTEGER));
  check(cuTexRefSetAddress(nullptr, chain, memory, bytes));
  check(cuModuleGetFunction(&chase, module, "chase"));

  unsigned* out = zeros<unsigned>(2);
  const auto clocks = [&](int steps) {
    void* arguments[] = {&steps, &out};
    check(cuLaunchKernel(chase, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
    return double(download(out, 1)[0]);
  };
  // A difference leaves out the round that warms the caches.
  const int warming = bytes / stride;
  clocks(warming);
  return (clocks(warming + timed) - clocks(warming)) / timed;
}

int main(int count, char** names) { return measureAll(count, names, measure); }
