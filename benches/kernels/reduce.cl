// A sum by a tree in local memory.
kernel void reduce(global uint *out, global const uint *in) {
  local uint s[256];
  uint l = get_local_id(0);
  s[l] = in[get_global_id(0)];
  for (uint d = 128; d; d /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (l < d)
      s[l] += s[l + d];
  }
  if (!l)
    out[get_group_id(0)] = s[0];
}
