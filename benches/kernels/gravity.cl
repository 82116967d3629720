// Forces between bodies, a tile at a time.
kernel void gravity(global int *out, global const uint *in, uint n) {
  local float4 t[256];
  uint i = get_global_id(0), l = get_local_id(0);
  float x = in[i] & 31, y = in[i] >> 5 & 31, z = in[i] >> 10;
  float ax = 0, ay = 0, az = 0;
  for (uint b = 0; b < n; b += 256) {
    uint v = in[b + l];
    t[l] = (float4)(v & 31, v >> 5 & 31, v >> 10, 1);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint j = 0; j < 256; j++) {
      float4 p = t[j];
      float dx = p.x - x, dy = p.y - y, dz = p.z - z;
      float r = native_rsqrt(dx * dx + dy * dy + dz * dz + 1), s = p.w * r * r * r;
      ax += dx * s;
      ay += dy * s;
      az += dz * s;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  // The roots are not exact, so only the direction is compared.
  out[i] = (ax > 3) + 2 * (ay > 3) + 4 * (az > 3);
}
