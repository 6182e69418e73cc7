// Counts placements of nine queens by recursion: calls, a stack in local memory, and divergence.
#include "program.h"

constexpr int size = 9, board = (1 << size) - 1, starts = size * size * size;

__device__ __noinline__ int place(int columns, int left, int right) {
  if (columns == board) return 1;
  int count = 0;
  for (int open = board & ~(columns | left | right); open != 0; open &= open - 1) {
    const int queen = open & -open;
    count += place(columns | queen, (left | queen) << 1, (right | queen) >> 1);
  }
  return count;
}

__global__ void queens(int* counts) {
  int columns = 0, left = 0, right = 0;
  for (int row = 0, choice = threadIndex(); row < 3; ++row, choice /= size) {
    const int queen = 1 << choice % size;
    if (queen & (columns | left | right)) return;
    columns |= queen;
    left = (left | queen) << 1;
    right = (right | queen) >> 1;
  }
  counts[threadIndex()] = place(columns, left, right);
}

int main() {
  int* counts = device_zeros<int>(starts);
  queens<<<size, size * size>>>(counts);
  print_digest("counts", download(counts, starts));
}
