// A matrix product with no tiles.
kernel void naive(global uint *c, global const uint *a, global const uint *b, int n) {
  int x = get_global_id(0), y = get_global_id(1);
  uint s = 0;
  for (int k = 0; k < n; k++)
    s += a[y * n + k] * b[k * n + x];
  c[y * n + x] = s;
}
