// The nearest of some centres to each point.
kernel void kmeans(global uint *out, global const uint *p, constant uint *c, uint k) {
  uint i = get_global_id(0), b = 0;
  float best = 1e30f;
  float x = p[2 * i] & 1023, y = p[2 * i + 1] >> 10;
  for (uint j = 0; j < k; j++) {
    float dx = x - (c[j] * 37 & 1023), dy = y - (c[j] * 11 & 1023), d = dx * dx + dy * dy;
    if (d < best) {
      best = d;
      b = j;
    }
  }
  out[i] = b;
}
