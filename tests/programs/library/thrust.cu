// nvcc: -arch=compute_90 --extended-lambda -DTHRUST_FORCE_32_BIT_OFFSET_TYPE
// Thrust's algorithms, which are also CUB's device-wide ones, on inputs of several tiles.
#include "digest.h"
#include <thrust/adjacent_difference.h>
#include <thrust/binary_search.h>
#include <thrust/count.h>
#include <thrust/device_vector.h>
#include <thrust/extrema.h>
#include <thrust/find.h>
#include <thrust/gather.h>
#include <thrust/inner_product.h>
#include <thrust/iterator/zip_iterator.h>
#include <thrust/merge.h>
#include <thrust/partition.h>
#include <thrust/random.h>
#include <thrust/reverse.h>
#include <thrust/scan.h>
#include <thrust/sequence.h>
#include <thrust/set_operations.h>
#include <thrust/shuffle.h>
#include <thrust/sort.h>
#include <thrust/tabulate.h>
#include <thrust/unique.h>

using Vector = thrust::device_vector<int>;
#define ALL(vector) vector.begin(), vector.end()

void show(const char* label, const Vector& values, Vector::const_iterator end) {
  digest(label, values.data().get(), end - values.begin());
}
void show(const char* label, const Vector& values) { show(label, values, values.end()); }

struct IsOdd {
  __device__ bool operator()(int value) const { return value & 1; }
};

int main() {
  const int count = 50001;
  Vector input(count), keys(count), order(count), out(2 * count), other(count);
  thrust::tabulate(ALL(input), [] __device__(int i) { return int(scramble(i) % 20000) - 9000; });
  thrust::sequence(ALL(order));

  printf("reduce %d\n", thrust::reduce(ALL(input)));
  printf("inner_product %.1f\n", thrust::inner_product(ALL(input), order.begin(), 0.0));
  printf("count_if %td\n", thrust::count_if(ALL(input), IsOdd()));
  printf("max_element %td\n", thrust::max_element(ALL(input)) - input.begin());
  printf("find %td\n", thrust::find(ALL(input), 777) - input.begin());

  show("inclusive_scan", out, thrust::inclusive_scan(ALL(input), out.begin()));
  show("adjacent_difference", out, thrust::adjacent_difference(ALL(input), out.begin()));
  show("copy_if", out, thrust::copy_if(ALL(input), out.begin(), IsOdd()));
  other = input;
  thrust::stable_partition(ALL(other), IsOdd());
  show("stable_partition", other);

  keys = input;
  thrust::stable_sort_by_key(ALL(keys), order.begin());
  show("radix sort", order);
  show("gather", out, thrust::gather(ALL(order), order.begin(), out.begin()));
  show("unique_copy", out, thrust::unique_copy(ALL(keys), out.begin()));
  show("reduce_by_key", out,
       thrust::reduce_by_key(ALL(keys), order.begin(), other.begin(), out.begin()).second);
  show("exclusive_scan_by_key", out,
       thrust::exclusive_scan_by_key(ALL(keys), order.begin(), out.begin()));
  show("lower_bound", out, thrust::lower_bound(ALL(keys), ALL(input), out.begin()));

  thrust::sequence(ALL(other), -20000, 3);
  show("merge", out, thrust::merge(ALL(keys), ALL(other), out.begin()));
  show("set_intersection", out, thrust::set_intersection(ALL(keys), ALL(other), out.begin()));
  const auto pairs = thrust::make_zip_iterator(input.begin(), order.begin());
  thrust::sort(pairs, pairs + count);
  show("merge sort", order);
  thrust::shuffle(ALL(other), thrust::default_random_engine(7));
  thrust::reverse(ALL(other));
  show("shuffle", other);

  try {
    Vector(size_t(1) << 46);
  } catch (const std::bad_alloc&) {
    puts("too large");
  }
}
