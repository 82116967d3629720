// Pairwise distances, with a uniform load in the loop.
kernel void nbody(global float *out, global const uint *in, uint n) {
  uint i = get_global_id(0);
  float x = in[i] & 255, y = in[i] >> 8, ax = 0;
  for (uint j = 0; j < n; j++) {
    float dx = (in[j] & 255) - x, dy = (in[j] >> 8) - y;
    ax += fmin(dx * dx + dy * dy, 64.0f);
  }
  out[i] = ax;
}
