// nvcc: -rdc=true
// Correct code. A kernel's cudaMalloc shares the heap with malloc, and writes its result anywhere.
__device__ int* blocks[2];

__global__ void take(int** table) {
  __shared__ int* inShared;
  blocks[0] = static_cast<int*>(malloc(sizeof(int)));
  cudaMalloc(table, sizeof(int));
  cudaMalloc(&inShared, sizeof(int));
  blocks[1] = inShared;
  *blocks[0] = *inShared = **table = 1;
}

__global__ void give(int** table) {
  cudaFree(blocks[0]);
  free(blocks[1]);
  cudaFree(*table);
}

int main() {
  int** table;
  cudaMalloc(&table, sizeof *table);
  take<<<1, 1>>>(table);
  give<<<1, 1>>>(table);
  return cudaDeviceSynchronize() || cudaFree(table);
}
