; RUN: llc -mtriple=amdgcn -mcpu=gfx900 %s
; The product is halfway between two bfloats, so the addend decides. v_fma_f32 rounds it away first.
; Wrong in llc 19 and 22, after amdgpu-isel.
define bfloat @f(bfloat %a, bfloat %b, bfloat %c) {
  %r = call bfloat @llvm.fma.bf16(bfloat %a, bfloat %b, bfloat %c)
  ret bfloat %r
}
