// A weighted sum of 5 by 5 neighbours.
kernel void stencil(global int *out, global const int *in, int n) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x < 2 || y < 2 || x >= n - 2 || y >= n - 2)
    return;
  int s = 0;
  for (int a = -2; a < 3; a++)
    for (int b = -2; b < 3; b++)
      s += in[(y + a) * n + x + b] * (a * a + b + 7);
  out[y * n + x] = s;
}
