; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx950 < %s
; One byte of the result is new, and three come from %old. The instruction keeps those of its
; destination, but the allocator is not told so and gives it another register than that of %old.
; Wrong in llc 22, after machine-code.
define i32 @f(i32 %old, <2 x float> %x, i32 %seed, float %scale) {
  %r = call i32 @llvm.amdgcn.cvt.scalef32.sr.pk.fp4.f32(i32 %old, <2 x float> %x, i32 %seed, float %scale, i32 2)
  ret i32 %r
}
