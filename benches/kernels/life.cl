// A generation of the Game of Life, in bytes.
kernel void life(global uchar *out, global const uchar *in, int n) {
  int x = get_global_id(0), y = get_global_id(1), c = 0;
  for (int a = -1; a < 2; a++)
    for (int b = -1; b < 2; b++)
      c += in[((y + a) & (n - 1)) * n + ((x + b) & (n - 1))] & 1;
  out[y * n + x] = c == 3 || (c == 4 && in[y * n + x] & 1);
}
