// Wavefronts and backtracking: edit distance, shortest paths, queens and a bytecode machine.
#include "../workloads/workload.h"

// One block sweeps the anti-diagonals, with three of them in dynamic shared memory.
__global__ void editDistance(short* out, const char* words, int length) {
  extern __shared__ short diagonals[];
  const char *a = words + 2 * blockIdx.x * length, *b = a + length;
  short *older = diagonals, *old = older + length + 1, *now = old + length + 1;
  for (int d = 0; d <= 2 * length; d++) {
    for (int i = max(0, d - length) + threadIdx.x; i <= min(d, length); i += blockDim.x)
      now[i] = i == 0 || i == d
                   ? d
                   : min(min(old[i], old[i - 1]) + 1, older[i - 1] + (a[i - 1] != b[d - i - 1]));
    __syncthreads();
    short* spare = older;
    older = old, old = now, now = spare;
  }
  if (threadIdx.x == 0) out[blockIdx.x] = old[length];
}

// Relaxes until no thread of the block has changed anything.
__global__ void shortestPaths(unsigned* out, const unsigned char* cost) {
  __shared__ unsigned best[18][18];
  int x = threadIdx.x + 1, y = threadIdx.y + 1, i = (blockIdx.x * 16 + y - 1) * 16 + x - 1;
  for (int j = threadIdx.y * 16 + threadIdx.x; j < 18 * 18; j += 256)
    best[j / 18][j % 18] = j == 19 ? 0 : 1 << 30;
  __syncthreads();
  bool better;
  do {
    unsigned through =
        cost[i] + min(min(best[y - 1][x], best[y + 1][x]), min(best[y][x - 1], best[y][x + 1]));
    better = through < best[y][x];
    __syncthreads();
    if (better) best[y][x] = through;
  } while (__syncthreads_or(better));
  out[i] = best[y][x];
}

// Each thread places the first two queens, and searches the rest with a stack of its own.
__global__ void queens(unsigned long long* solutions, int n) {
  struct Row {
    unsigned columns, left, right, untried;
  } rows[16];
  unsigned all = (1u << n) - 1, first = 1u << blockIdx.x, found = 0;
  rows[0] = {first, first << 1, first >> 1,
             (1u << threadIdx.x) & ~(first | first << 1 | first >> 1)};
  for (int top = 0; top >= 0;) {
    Row& row = rows[top];
    if (!row.untried) {
      top--;
      continue;
    }
    unsigned bit = 1u << (__ffs(row.untried) - 1);
    row.untried ^= bit;
    Row next = {row.columns | bit, (row.left | bit) << 1, (row.right | bit) >> 1};
    next.untried = all & ~(next.columns | next.left | next.right);
    if (next.columns == all)
      found++;
    else
      rows[++top] = next;
  }
  atomicAdd(solutions, found);
}

__constant__ unsigned char code[256];

__global__ void interpret(long long* out) {
  long long r[4] = {threadIdx.x, blockIdx.x, -7, 1};
  for (int pc = threadIdx.x % 256, fuel = 200; fuel > 0; fuel--, pc = (pc + 1) % 256) {
    long long &a = r[code[pc] >> 4 & 3], b = r[code[pc] >> 6];
    switch (code[pc] & 15) {
    case 0: a = (unsigned long long)a + b; break;
    case 1: a = (unsigned long long)a * b + 12345; break;
    case 2: a = (a >> 1) / (b | 1); break;
    case 3: a = (a >> 1) % (b | 1) + 99; break;
    case 4: a ^= __brevll(b); break;
    case 5: a = __popcll(a) - __clzll(b); break;
    case 6: a = (signed char)b * (short)a; break;
    case 7: a = __mul64hi(a, b) ^ pc; break;
    case 8: pc = (pc + (b & 63)) % 256; break;
    case 9: fuel -= a < b; break;
    case 10: a = llrint((double)(b >> 8) / 3); break;
    default: a = (unsigned long long)a >> (b & 63) | fuel;
    }
  }
  out[blockIdx.x * blockDim.x + threadIdx.x] = r[0] ^ r[1] ^ r[2] ^ r[3];
}

int main() {
  const int pairs = 9, length = 150;
  char* words = device_array<char>(2 * pairs * length,
                                   [](uint32_t i) { return "acgt"[rand_bits(1, i) % 4]; });
  short* distances = device_zeros<short>(pairs);
  editDistance<<<pairs, 48, 3 * (length + 1) * sizeof(short)>>>(distances, words, length);
  print_digest("distances", download(distances, pairs));

  unsigned* paths = device_zeros<unsigned>(5 * 256);
  shortestPaths<<<5, dim3(16, 16)>>>(
      paths, device_array<unsigned char>(5 * 256, [](uint32_t i) { return rand_bits(2, i); }));
  print_digest("paths", download(paths, 5 * 256));

  auto* solutions = device_zeros<unsigned long long>(1);
  queens<<<9, 9>>>(solutions, 9);
  printf("queens %llu\n", download(solutions, 1)[0]);

  unsigned char program[256];
  for (int i = 0; i < 256; i++) program[i] = rand_bits(3, i);
  CHECK(cudaMemcpyToSymbol(code, program, sizeof program));
  long long* results = device_zeros<long long>(3 * 300);
  interpret<<<3, 300>>>(results);
  print_digest("machine", download(results, 3 * 300));
}
