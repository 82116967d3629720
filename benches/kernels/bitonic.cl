// A bitonic sort in local memory.
kernel void bitonic(global uint *out) {
  local uint s[256];
  uint l = get_local_id(0);
  s[l] = get_global_id(0) * 2654435761u;
  for (uint k = 2; k <= 256; k *= 2)
    for (uint j = k / 2; j; j /= 2) {
      barrier(CLK_LOCAL_MEM_FENCE);
      uint o = l ^ j;
      if (o > l) {
        uint a = s[l], b = s[o];
        if ((a > b) == !(l & k)) {
          s[l] = b;
          s[o] = a;
        }
      }
    }
  barrier(CLK_LOCAL_MEM_FENCE);
  out[get_global_id(0)] = s[l];
}
