// Running sums down the columns of a tall table, by a few blocks that wait on memory at each row.
#include "../programs/program.h"

constexpr int rows = 4000, columns = 1280;

__global__ void scanColumns(uint32_t* table, int height, int width) {
  uint32_t sum = 0;
  for (int row = 0; row < height; ++row)
    table[row * width + threadIndex()] = sum += table[row * width + threadIndex()];
}

int main() {
  uint32_t* table = device_below<uint32_t>(1, rows * columns);
  scanColumns<<<columns / 128, 128>>>(table, rows, columns);
  print_digest("table", download(table, rows * columns));
}
