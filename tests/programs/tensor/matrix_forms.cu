// The forms of mma, wmma, ldmatrix, stmatrix and movmatrix. The products are of small whole
// numbers, whose sums are exact in any order.
#include "elements.h"

#include <type_traits>

// Every asm statement has the same operands, and its text picks those it needs.
#define D1 "{%0}"
#define D2 "{%0,%1}"
#define D4 "{%0,%1,%2,%3}"
#define D8 "{%0,%1,%2,%3,%4,%5,%6,%7}"
#define A1 "{%8}"
#define A2 "{%8,%9}"
#define A4 "{%8,%9,%10,%11}"
#define A8 "{%8,%9,%10,%11,%12,%13,%14,%15}"
#define B1 "{%16}"
#define B2 "{%16,%17}"
#define B4 "{%16,%17,%18,%19}"
#define B8 "{%16,%17,%18,%19,%20,%21,%22,%23}"
#define EIGHT(kind, x)                                                                             \
  kind(x[0]), kind(x[1]), kind(x[2]), kind(x[3]), kind(x[4]), kind(x[5]), kind(x[6]), kind(x[7])
#define WITH(kind, text)                                                                           \
  asm volatile(text ";"                                                                            \
               : EIGHT(kind, r.d), EIGHT(kind, r.a), EIGHT(kind, r.b)                              \
               : "r"(metadata), "l"(memory), "r"(stride)                                           \
               : "memory")
#define RUN(text)                                                                                  \
  if constexpr (sizeof r.d[0] == 8) {                                                              \
    WITH("+l", text);                                                                              \
  } else {                                                                                         \
    WITH("+r", text);                                                                              \
  }

template <class Word>
struct Registers {
  Word d[8], a[8], b[8];
};

constexpr int threads = 64, matrixBytes = 16384;

struct Buffers {
  void* registers = managed<Registers<uint64_t>>(threads);
  uint32_t* metadata = managed<uint32_t>(threads);
  char* memory = managed<char>(3 * matrixBytes);
};

/// Eight nibbles, each naming two of four places in order. A tf32 takes two adjacent places.
uint32_t randomMetadata(Element element) {
  constexpr uint32_t choices[] = {0x4, 0xe, 0x8, 0xc, 0x9, 0xd};
  uint32_t metadata = 0;
  for (int i = 0; i < 8; i++)
    metadata = metadata << 4 | choices[randomInteger(0, element == tf32 ? 1 : 5)];
  return metadata;
}

template <class Word, class Body>
__global__ void apply(Buffers buffers, int stride) {
  Registers<Word>& stored = static_cast<Registers<Word>*>(buffers.registers)[threadIdx.x];
  Registers<Word> r = stored;
  char* memory = buffers.memory + threadIdx.x / 32 * (matrixBytes / 2);
  Body::run(r, buffers.metadata[threadIdx.x], memory, stride);
  stored = r;
}

template <Element a, Element b, Element c, class Body>
void check(const Buffers& buffers, const char* name, int stride = 0) {
  using Word = std::conditional_t<a == f64, uint64_t, uint32_t>;
  auto* registers = static_cast<Registers<Word>*>(buffers.registers);
  for (int i = 0; i < threads; i++) {
    fill(registers[i].a, sizeof registers[i].a, a);
    fill(registers[i].b, sizeof registers[i].b, b);
    fill(registers[i].d, sizeof registers[i].d, c);
    buffers.metadata[i] = randomMetadata(a);
  }
  fill(buffers.memory, matrixBytes, a);
  fill(buffers.memory + matrixBytes, matrixBytes, b);
  fill(buffers.memory + 2 * matrixBytes, matrixBytes, c);
  apply<Word, Body><<<1, threads>>>(buffers, stride);
  report(name, registers, threads * sizeof *registers);
  if (stride != 0) report("  stored", buffers.memory + 2 * matrixBytes, matrixBytes);
}

// Each line of a table becomes a kernel, and a static object that queues its check.
std::vector<void (*)(const Buffers&)> checks;

#define FORM_AT(line, name, a, b, c, elementsApart, ...)                                           \
  struct Form##line {                                                                              \
    template <class Word>                                                                          \
    static __device__ void run(Registers<Word>& r, uint32_t metadata, char* memory,                \
                               int stride){__VA_ARGS__} Form##line() {                             \
      checks.push_back([](const Buffers& buffers) {                                                \
        check<a, b, c, Form##line>(buffers, name, elementsApart);                                  \
      });                                                                                          \
    }                                                                                              \
  } form##line;
#define FORM_EXPANDED(...) FORM_AT(__VA_ARGS__)
#define FORM(...) FORM_EXPANDED(__LINE__, __VA_ARGS__)

#define PRODUCT(text, d, a, b, c, nd, na, nb, nc, tail, operands)                                  \
  FORM(                                                                                            \
      text "." #d "." #a "." #b "." #c tail operands, a, b, c, 0,                                  \
      RUN(text "." #d "." #a "." #b "." #c tail " " D##nd "," A##na "," B##nb "," D##nc operands))
#define MMA(shape, a, b, c, na, nb, nc, tail)                                                      \
  PRODUCT("mma.sync.aligned." #shape ".row.col", c, a, b, c, nc, na, nb, nc, tail, "")
#define QUADS(layouts, d, c, nd, nc)                                                               \
  PRODUCT("mma.sync.aligned.m8n8k4." layouts, d, f16, f16, c, nd, 2, 2, nc, "", "")
#define SPARSE(shape, a, b, c, na, nb, nc, selector)                                               \
  PRODUCT("mma.sp::ordered_metadata.sync.aligned." #shape ".row.col", c, a, b, c, nc, na, nb, nc,  \
          "", ",%24," #selector)
#define WMMA(shape, aOrder, bOrder, cOrder, ab, c, na, nb, nc, stride, head, types)                \
  FORM("wmma" head "." #shape "." #aOrder "." #bOrder "." #cOrder "." #ab types, ab, ab, c,        \
       stride,                                                                                     \
       RUN("wmma.load.a.sync.aligned." #aOrder "." #shape "." #ab " " A##na                        \
           ",[%25],%26;"                                                                           \
           "wmma.load.b.sync.aligned." #bOrder "." #shape "." #ab " " B##nb                        \
           ",[%25+16384],%26;"                                                                     \
           "wmma.load.c.sync.aligned." #cOrder "." #shape "." #c " " D##nc                         \
           ",[%25+32768]"                                                                          \
           ";wmma.mma" head ".sync.aligned." #aOrder "." #bOrder "." #shape types " " D##nc        \
           "," A##na "," B##nb "," D##nc ";"                                                       \
                                         "wmma.store.d.sync.aligned." #cOrder "." #shape "." #c    \
                                         " [%25+32768]," D##nc ",48"))

// clang-format off
QUADS("row.col", f32, f32, 8, 8)
QUADS("col.row", f16, f16, 4, 4)
QUADS("row.row", f32, f16, 8, 4)
MMA(m16n8k8, f16, f16, f16, 2, 1, 2, "")
MMA(m16n8k16, f16, f16, f32, 4, 2, 4, "")
MMA(m16n8k16, bf16, bf16, f32, 4, 2, 4, "")
MMA(m16n8k4, tf32, tf32, f32, 2, 1, 4, "")
MMA(m16n8k8, tf32, tf32, f32, 4, 2, 4, "")
MMA(m16n8k32, e4m3, e5m2, f32, 4, 2, 4, "")
MMA(m16n8k16, e5m2, e4m3, f16, 2, 1, 2, "")
MMA(m8n8k4, f64, f64, f64, 1, 1, 2, ".rz")
MMA(m16n8k4, f64, f64, f64, 2, 1, 4, ".rp")
MMA(m16n8k16, f64, f64, f64, 8, 4, 4, "")
MMA(m8n8k16, s8, u8, s32, 1, 1, 2, "")
MMA(m16n8k16, u8, u8, s32, 2, 1, 4, "")
MMA(m16n8k32, s8, s8, s32, 4, 2, 4, ".satfinite")
MMA(m8n8k32, u4, s4, s32, 1, 1, 2, "")
MMA(m16n8k64, s4, u4, s32, 4, 2, 4, "")
MMA(m8n8k128, b1, b1, s32, 1, 1, 2, ".xor.popc")
MMA(m16n8k256, b1, b1, s32, 4, 2, 4, ".and.popc")
SPARSE(m16n8k16, f16, f16, f16, 2, 2, 2, 3)
SPARSE(m16n8k32, bf16, bf16, f32, 4, 4, 4, 1)
SPARSE(m16n8k8, tf32, tf32, f32, 2, 2, 4, 2)
SPARSE(m16n8k16, tf32, tf32, f32, 4, 4, 4, 0)
SPARSE(m16n8k32, s8, u8, s32, 2, 2, 4, 1)
SPARSE(m16n8k64, e4m3, e4m3, f32, 4, 4, 4, 0)
SPARSE(m16n8k64, s4, u4, s32, 2, 2, 4, 1)
SPARSE(m16n8k128, u4, s4, s32, 4, 4, 4, 0)
WMMA(m16n16k16, row, col, row, f16, f32, 8, 8, 8, 64, "", ".f32.f32")
WMMA(m16n16k16, col, row, col, f16, f16, 8, 8, 4, 64, "", ".f16.f16")
WMMA(m32n8k16, row, row, col, f16, f32, 8, 8, 8, 64, "", ".f32.f32")
WMMA(m32n8k16, col, col, row, f16, f16, 8, 8, 4, 64, "", ".f16.f16")
WMMA(m8n32k16, row, row, row, f16, f32, 8, 8, 8, 64, "", ".f32.f32")
WMMA(m8n32k16, col, col, row, f16, f16, 8, 8, 4, 64, "", ".f16.f16")
WMMA(m16n16k16, row, row, col, bf16, f32, 4, 4, 8, 64, "", ".f32.bf16.bf16.f32")
WMMA(m32n8k16, col, col, row, bf16, f32, 8, 2, 8, 64, "", ".f32.bf16.bf16.f32")
WMMA(m8n32k16, row, col, col, bf16, f32, 2, 8, 8, 64, "", ".f32.bf16.bf16.f32")
WMMA(m16n16k8, row, col, row, tf32, f32, 4, 4, 8, 32, "", ".f32.tf32.tf32.f32")
WMMA(m16n16k8, col, row, col, tf32, f32, 4, 4, 8, 32, "", ".f32.tf32.tf32.f32")
WMMA(m16n16k16, row, col, row, s8, s32, 2, 2, 8, 64, "", ".s32.s8.s8.s32.satfinite")
WMMA(m16n16k16, col, row, col, u8, s32, 2, 2, 8, 64, "", ".s32.u8.u8.s32")
WMMA(m32n8k16, row, row, row, u8, s32, 4, 1, 8, 64, "", ".s32.u8.u8.s32")
WMMA(m32n8k16, col, col, col, s8, s32, 4, 1, 8, 64, "", ".s32.s8.s8.s32")
WMMA(m8n32k16, row, row, row, s8, s32, 1, 4, 8, 64, "", ".s32.s8.s8.s32")
WMMA(m8n32k16, col, col, col, u8, s32, 1, 4, 8, 64, "", ".s32.u8.u8.s32")
WMMA(m8n8k32, row, col, col, s4, s32, 1, 1, 2, 64, "", ".s32.s4.s4.s32")
WMMA(m8n8k128, row, col, row, b1, s32, 1, 1, 2, 256, ".xor.popc", ".s32.b1.b1.s32")
WMMA(m8n8k4, row, col, row, f64, f64, 1, 1, 2, 16, "", ".f64.f64.f64.f64")
WMMA(m8n8k4, col, row, col, f64, f64, 1, 1, 2, 16, "", ".rm.f64.f64.f64.f64")
// clang-format on

/// Moves tiles through shared memory whose rows are shuffled among the lanes.
#define TILES(text)                                                                                \
  __shared__ uint4 rows[threads];                                                                  \
  rows[threadIdx.x] = make_uint4(r.a[4], r.a[5], r.a[6], r.a[7]);                                  \
  __syncwarp();                                                                                    \
  memory = reinterpret_cast<char*>(&rows[threadIdx.x & 32 | threadIdx.x * 7 % 32]);                \
  metadata = __cvta_generic_to_shared(memory);                                                     \
  RUN(text)                                                                                        \
  __syncwarp();                                                                                    \
  std::memcpy(&r.a[4], &rows[threadIdx.x], sizeof(uint4));

// clang-format off
FORM("ldmatrix", u8, u8, u8, 0, TILES("ldmatrix.sync.aligned.m8n8.x4.shared.b16 " D4 ",[%24];"
     "ldmatrix.sync.aligned.m8n8.x2.trans.b16 " A2 ",[%25];"
     "ldmatrix.sync.aligned.m8n8.x1.shared.b16 " B1 ",[%24]"))
FORM("stmatrix", u8, u8, u8, 0, TILES("stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%24]," D4 ";"
     "bar.warp.sync -1; stmatrix.sync.aligned.m8n8.x1.b16 [%25]," B1))
FORM("movmatrix", u8, u8, u8, 0, RUN("movmatrix.sync.aligned.m8n8.trans.b16 %0,%8"))
// clang-format on

int main(int argc, char**) {
  verbose = argc > 1;
  const Buffers buffers;
  for (auto* run : checks) run(buffers);
}
