; RUN: llc -mtriple=amdgcn -mcpu=gfx942 -global-isel < %s
; The minimum of a NaN and 1 is 1, so the maximum's nnan holds. The clamp that replaces both gives 0.
; Wrong in llc 19 and 22, after amdgpu-regbank-combiner.
; lli gives float 1.0 for (float 0x7FF8000000000000)
define float @f(float %x) {
  %below = call float @llvm.minnum.f32(float %x, float 1.0)
  %r = call nnan float @llvm.maxnum.f32(float %below, float 0.0)
  ret float %r
}
