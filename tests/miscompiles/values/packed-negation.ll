; RUN: llc -mtriple=amdgcn -mcpu=gfx942 < %s
; A negation only flips a bit. v_pk_add_f32 with two negated sources also flushes a denormal.
; Wrong in llc 19 and 22, after amdgpu-isel.
; lli gives i64 -9223372034707292157 for (i64 3)
define i64 @f(i64 %x) "denormal-fp-math-f32"="preserve-sign,preserve-sign" {
  %pair = bitcast i64 %x to <2 x float>
  %negated = fneg <2 x float> %pair
  %r = bitcast <2 x float> %negated to i64
  ret i64 %r
}
