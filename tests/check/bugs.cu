// Planted bugs, one to a run: `bugs NAME`. A comment `// NAME: KIND` marks the line that the
// finding must name, and `// NAME: other` the other side of a race.
//
// Those with child grids are built apart, as most of compute-sanitizer's tools refuse a program
// that has any.
#ifdef __CUDACC_RDC__
#include "bugs/children.cuh"
#else
#include "bugs/hopper.cuh"
#include "bugs/memory.cuh"
#include "bugs/races.cuh"
#include "bugs/streams.cuh"
#include "bugs/synchronisation.cuh"
#endif

int main(int count, char** arguments) {
  if (count != 2) return 2;
  bugs.at(arguments[1])();
  cudaDeviceSynchronize();
}
