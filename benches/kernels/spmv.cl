// A sparse matrix times a vector, with rows of unequal length.
kernel void spmv(global uint *out, global const uint *cols, global const uint *x, uint n) {
  uint r = get_global_id(0), len = 8 + (r * 2654435761u >> 28), s = 0;
  for (uint j = r * 24; j < r * 24 + len; j++) {
    uint c = (cols[j] * 40503u >> 3) & (n - 1);
    s += x[c] * (cols[j] | 1);
  }
  out[r] = s;
}
