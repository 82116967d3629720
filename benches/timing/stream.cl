// Read bandwidth: each work-item sums 16 elements, a work-group's size apart, and stores one float.
kernel void stream(global const TYPE *in, global float *out) {
  uint size = get_local_size(0), first = get_group_id(0) * size * 16 + get_local_id(0);
  union {
    TYPE whole;
    float parts[sizeof(TYPE) / 4];
  } sum = {0};
#pragma unroll
  for (uint n = 0; n < 16; n++)
    sum.whole += in[first + n * size];
  float total = 0;
#pragma unroll
  for (uint n = 0; n < sizeof(TYPE) / 4; n++)
    total += sum.parts[n];
  out[get_global_id(0)] = total;
}
