// A CRC of each work-item's own bytes, by a table in local memory.
kernel void crc(global uint *out, global const uint *in, uint n) {
  local uint t[256];
  uint l = get_local_id(0), c = l;
  for (int k = 0; k < 8; k++)
    c = c & 1 ? 0xedb88320 ^ c >> 1 : c >> 1;
  t[l] = c;
  barrier(CLK_LOCAL_MEM_FENCE);
  global const uchar *p = (global const uchar *)in + get_global_id(0) * n;
  c = ~0u;
  for (uint j = 0; j < n; j++)
    c = t[(c ^ p[j]) & 255] ^ c >> 8;
  out[get_global_id(0)] = c;
}
