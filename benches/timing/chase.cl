// Load latency: one work-item follows a ring of byte offsets for 16 steps a round.
kernel void chase(global const char *ring, global uint *out, uint rounds) {
  uint at = get_local_id(0);
#pragma nounroll
  for (uint round = 0; round < rounds; round++) {
#pragma unroll
    for (uint n = 0; n < 16; n++)
      at = *(global const uint *)(ring + at);
  }
  *out = at;
}
