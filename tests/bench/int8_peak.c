// Prints how many int8 multiply-adds a second this core can issue, with nothing to load or store.
#include <stdio.h>
#include <time.h>

#if defined(__AVX512VNNI__)
#define PRODUCTS 64
#define MULTIPLY(n) "vpdpbusd %%zmm14, %%zmm15, %%zmm" #n ";"
#elif defined(__AVX2__)
#define PRODUCTS 32
#define MULTIPLY(n) "vpmaddubsw %%ymm14, %%ymm15, %%ymm" #n ";"
#elif defined(__ARM_FEATURE_DOTPROD)
#define PRODUCTS 16
#define MULTIPLY(n) "sdot v2" #n ".4s, v0.16b, v1.16b;"
#else
#define PRODUCTS 8
#define MULTIPLY(n) "smull v2" #n ".8h, v0.8b, v1.8b;"
#endif

int main(void) {
  enum { kRounds = 20000000 };
  clock_t best = 0;
  for (int attempt = 0; attempt < 10; ++attempt) {
    const clock_t start = clock();
    for (int round = 0; round < kRounds; ++round)
      __asm__ volatile(MULTIPLY(0) MULTIPLY(1) MULTIPLY(2) MULTIPLY(3) MULTIPLY(4) MULTIPLY(5) MULTIPLY(6)
                           MULTIPLY(7) MULTIPLY(8) MULTIPLY(9)::);
    const clock_t spent = clock() - start;
    if (!best || spent < best) best = spent;
  }
  printf("%g\n", 10.0 * PRODUCTS * kRounds * CLOCKS_PER_SEC / best);
}
