// Two passes of a merge sort: a binary search along the merge path, then a serial merge.
#include "program.h"

constexpr int count = 1 << 19, firstRun = 4096, perThread = 8;

__global__ void mergeRuns(uint32_t* out, const uint32_t* in, int run) {
  const int first = threadIndex() * perThread, rank = first & (2 * run - 1);
  const uint32_t *a = in + first - rank, *b = a + run;
  int low = max(0, rank - run), high = min(rank, run);
  while (low < high) {
    const int middle = (low + high) / 2;
    if (a[middle] <= b[rank - 1 - middle])
      low = middle + 1;
    else
      high = middle;
  }
  int i = low, j = rank - low;
  for (int k = 0; k < perThread; ++k)
    out[first + k] = j >= run || (i < run && a[i] <= b[j]) ? a[i++] : b[j++];
}

int main() {
  uint32_t key = 0;
  uint32_t* keys = device_array<uint32_t>(
      count, [&](uint32_t i) { return key = (i % firstRun ? key : 0) + rand_bits(1, i) % 1000; });
  uint32_t* other = device_zeros<uint32_t>(count);
  mergeRuns<<<count / perThread / 128, 128>>>(other, keys, firstRun);
  mergeRuns<<<count / perThread / 128, 128>>>(keys, other, 2 * firstRun);
  print_digest("keys", download(keys, count));
}
