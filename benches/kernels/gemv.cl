// A matrix times a vector, with a row for each work-item.
kernel void gemv(global uint *out, global const uint *a, global const uint *x, uint n) {
  uint r = get_global_id(0), s = 0;
  for (uint j = 0; j < n; j++)
    s += a[(r & 2047) * n + j] * x[j];
  out[r] = s;
}
