// Read bandwidth: each work-item sums 16 elements, a work-group's size apart, and stores the sum.
kernel void stream(global const TYPE *in, global TYPE *out) {
  uint size = get_local_size(0), first = get_group_id(0) * size * 16 + get_local_id(0);
  TYPE sum = 0;
#pragma unroll
  for (uint n = 0; n < 16; n++)
    sum += in[first + n * size];
  out[get_global_id(0)] = sum;
}
