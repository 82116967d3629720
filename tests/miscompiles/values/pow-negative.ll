; RUN: llc -mtriple=amdgcn -mcpu=gfx900 %s
; pow(-0.75, 2) is 0.5625. v_log_f32 of the negative base gives a NaN.
; Wrong in llc 19 and 22, after amdgpu-isel.
; lli gives float 0.5625 for (float -0.75, float 2.0)
define float @f(float %x, float %y) {
  %r = call float @llvm.pow.f32(float %x, float %y)
  ret float %r
}
