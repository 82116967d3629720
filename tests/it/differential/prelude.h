// What the generated functions use, on the GPU and on the host.

constant uint table[8] = {3, 0x80000001u, 77, 0, 0xffffffffu, 123456789, 64, 9};

enum { PIXEL, POSITION, PARAMETER };

#ifdef __OPENCL_C_VERSION__
void export_to(float4 value, int target, int kind) __asm("llvm.r600.store.swizzle");
void kill_if_negative(float value) __asm("llvm.r600.kill");
#endif
