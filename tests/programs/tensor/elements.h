// Random matrices of each type that tensor cores take.
#pragma once

#include "samples.h"

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

enum Element { f16, bf16, tf32, f32, f64, e4m3, e5m2, s8, u8, s4, u4, b1, s32 };

template <class T>
void fillWith(void* data, size_t bytes) {
  for (size_t i = 0; i < bytes / sizeof(T); i++)
    static_cast<T*>(data)[i] = T(static_cast<float>(randomInteger(-4, 4)));
}

inline void fill(void* data, size_t bytes, Element element) {
  auto* words = static_cast<uint32_t*>(data);
  switch (element) {
  case f16: return fillWith<__half>(data, bytes);
  case bf16: return fillWith<__nv_bfloat16>(data, bytes);
  case f32: return fillWith<float>(data, bytes);
  case e4m3: return fillWith<__nv_fp8_e4m3>(data, bytes);
  case e5m2: return fillWith<__nv_fp8_e5m2>(data, bytes);
  case tf32: // The low bits are to be ignored.
    fillWith<float>(data, bytes);
    for (size_t i = 0; i < bytes / 4; i++) words[i] |= randomWord() >> 19;
    return;
  case f64: // These round as a chain of fused multiply-adds does.
    for (size_t i = 0; i < bytes / 8; i++)
      static_cast<double*>(data)[i] = randomInteger(-99999, 99999) / 7.0;
    return;
  case s32: // Half are about to overflow.
    for (size_t i = 0; i < bytes / 4; i++)
      words[i] = randomInteger(-200, 200) + (randomWord() & 0x80000000);
    return;
  default:
    for (size_t i = 0; i < bytes / 4; i++) words[i] = randomWord();
  }
}
