// Modular powers by 64-bit multiplication and remainder, which are long integer sequences.
#include "program.h"

constexpr int count = 40 * 192;

__global__ void fermat(uint64_t* residues, const uint32_t* candidates) {
  const uint64_t modulus = candidates[threadIndex()] | 0x80000001u;
  uint64_t power = 1, base = 2 + threadIdx.x;
  for (uint64_t exponent = modulus - 1; exponent != 0; exponent /= 2) {
    if (exponent % 2) power = power * base % modulus;
    base = base * base % modulus;
  }
  residues[threadIndex()] = power;
}

int main() {
  uint64_t* residues = device_zeros<uint64_t>(count);
  fermat<<<count / 192, 192>>>(residues, device_below<uint32_t>(1, count));
  print_digest("residues", download(residues, count));
}
