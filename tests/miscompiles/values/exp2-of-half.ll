; RUN: llc -mtriple=amdgcn -mcpu=gfx900 %s
; 2^-140 is a denormal, which v_exp_f32 flushes. The scaling is left out, as the operand is no denormal.
; Wrong in llc 19 and 22, after amdgpu-isel.
; lli gives float 0x3730000000000000 for (half -140.0)
define float @f(half %x) {
  %wide = fpext half %x to float
  %r = call float @llvm.exp2.f32(float %wide)
  ret float %r
}
