// Bandwidth against occupancy: each work-item handles one double of each array. The unused local
// memory limits the work-groups on a compute unit.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

kernel void occupancy(global double *a, global const double *b, global const double *c,
                   global const double *d, local char *ballast) {
  uint i = get_global_id(0);
#if defined(INIT)
  a[i] = 0.23;
#elif defined(READ)
  double value = b[i];
  if (value == 123)
    a[i] = value;
#else
  a[i] = b[i] * d[i] + c[i];
#endif
}
