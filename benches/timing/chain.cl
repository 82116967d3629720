// Arithmetic throughput: each component of a vector of TYPE goes through one dependent chain of
// 64 multiply-adds a round.
#define PAIR x = MAD(y, x, y); y = MAD(x, y, x);
#define FOUR(code) code code code code

#ifdef __AMDGCN__
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#endif

#ifdef SINGLE
#define MAD mad
#else
#define MAD(a, b, c) (a * b + c)
#endif

kernel void chain(global TYPE *data, uint rounds) {
  TYPE x = data[get_local_id(0)], y = x + x;
#pragma nounroll
  for (uint round = 0; round < rounds; round++) {
    FOUR(FOUR(PAIR PAIR))
  }
  data[get_global_id(0) + get_local_size(0)] = y;
}
