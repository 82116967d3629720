// Enough of OpenCL C to run the generated functions on the host, one work-item at a time.
// Each run prints its results on one line, with `-` for the words of a killed pixel.

#include <stdio.h>
#include <stdlib.h>

#define kernel
#define global
#define constant const

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef float float4 __attribute__((vector_size(16)));

enum { MOST_LANES = 64, EXPORTS = 2 };

static uint item, exported;
static float4 exports[EXPORTS][MOST_LANES];
static int killed[MOST_LANES];

static uint get_global_id(uint dimension) { return item; }
static uint min(uint x, uint y) { return x < y ? x : y; }
static uint max(uint x, uint y) { return x > y ? x : y; }
static uint rotate(uint x, uint y) { return x << (y & 31) | x >> (-y & 31); }
static uint mul_hi(uint x, uint y) { return (ulong)x * y >> 32; }
static uint clz(uint x) { return x ? __builtin_clz(x) : 32; }
static uint popcount(uint x) { return __builtin_popcount(x); }
static void export_to(float4 value, int target, int kind) { exports[exported++][item] = value; }
static void kill_if_negative(float value) { killed[item] |= value < 0; }

static void run_kernel(void (*body)(uint *, const uint *, uint, uint), uint grid, uint words,
                       const uint *in, uint n, uint m) {
  uint *out = calloc(grid * words, sizeof(uint));
  for (item = 0; item < grid; item++) body(out, in, n, m);
  for (uint i = 0; i < grid * words; i++) printf("%u ", out[i]);
  printf("\n");
  free(out);
}

static void run_shader(void (*body)(float4, float4), uint lanes, const uint *in, uint n, uint m) {
  for (item = 0; item < lanes; item++) {
    exported = killed[item] = 0;
    body((float4){item, in[item], 0, 0}, (float4){0, 0, n, m});
  }
  for (uint target = 0; target < EXPORTS; target++)
    for (uint lane = 0; lane < lanes; lane++)
      for (uint channel = 0; channel < 4; channel++)
        printf(killed[lane] ? "- " : "%u ", (uint)exports[target][lane][channel]);
  printf("\n");
}
