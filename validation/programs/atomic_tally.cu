// Global atomics: tickets from one counter, a histogram of few bins, and maxima in a large table.
#include "program.h"

constexpr int count = 1 << 19, bins = 64, table = 1 << 20;

__global__ void takeTickets(uint32_t* tickets, uint32_t* counter, const uint32_t* values) {
  if (values[threadIndex()] % 4 == 0) tickets[threadIndex()] = atomicAdd(counter, 1) < count;
}

__global__ void tally(uint32_t* counts, const uint32_t* values) {
  atomicAdd(counts + values[threadIndex()] % bins, 1);
}

__global__ void keepLargest(unsigned long long* largest, const uint32_t* values) {
  const unsigned long long value = values[threadIndex()];
  atomicMax(largest + value % table, value << 32 | threadIndex());
}

int main() {
  const uint32_t* values = device_below<uint32_t>(1, count);
  uint32_t *tickets = device_zeros<uint32_t>(count), *counts = device_zeros<uint32_t>(bins);
  auto* largest = device_zeros<unsigned long long>(table);
  takeTickets<<<count / 256, 256>>>(tickets, device_zeros<uint32_t>(1), values);
  tally<<<count / 4 / 256, 256>>>(counts, values);
  keepLargest<<<count / 256, 256>>>(largest, values);
  print_digest("tickets", download(tickets, count));
  print_digest("counts", download(counts, bins));
  print_digest("largest", download(largest, table));
}
