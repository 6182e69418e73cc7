// An interpreter: each warp runs its own bytecode through a switch, with its stack in shared
// memory.
#include "program.h"

constexpr int blocks = 100, threads = 96, length = 600;

__global__ void interpret(uint32_t* out, const uint8_t* code, int steps) {
  __shared__ uint32_t stack[8][threads];
  for (auto& level : stack) level[threadIdx.x] = threadIndex();
  code += threadIndex() / 32 * length;
  uint32_t top = hash32(threadIndex()), depth = 0;
  for (int at = 0; at < steps; ++at) {
    switch (code[at]) {
    case 0: stack[++depth % 8][threadIdx.x] = top; break;
    case 1: top += stack[depth-- % 8][threadIdx.x]; break;
    case 2: top = hash32(top); break;
    case 3: top ^= __shfl_xor_sync(allLanes, top, 1) >> 3; break;
    case 4: top += __popc(top) + __clz(top); break;
    case 5: top += top / (at + 3); break;
    case 6: top += __ballot_sync(allLanes, top & 1); break;
    default: top = top * 5 + at;
    }
  }
  out[threadIndex()] = top;
}

int main() {
  uint32_t* out = device_zeros<uint32_t>(blocks * threads);
  interpret<<<blocks, threads>>>(out, device_below<uint8_t>(1, blocks * threads / 32 * length, 8),
                                 length);
  print_digest("out", download(out, blocks * threads));
}
