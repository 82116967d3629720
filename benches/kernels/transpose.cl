// A transposition through a padded tile.
kernel void transpose(global uint *out, global const uint *in, uint n) {
  local uint t[16][17];
  uint x = get_local_id(0), y = get_local_id(1), bx = get_group_id(0) * 16,
       by = get_group_id(1) * 16;
  t[y][x] = in[(by + y) * n + bx + x];
  barrier(CLK_LOCAL_MEM_FENCE);
  out[(bx + y) * n + by + x] = t[x][y];
}
