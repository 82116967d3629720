; RUN: llc -mtriple=amdgcn -mcpu=gfx942 < %s
; The lower half of the difference is folded to a constant, and with it goes the instruction that
; borrows. v_subb_co_u32 then subtracts whatever VCC holds.
; Wrong in llc 19 and 22, after amdgpu-isel.
; lli gives i64 5 for (i128 5)
define i64 @f(i128 %x) {
  %high = shl i128 %x, 64
  %flipped = xor i128 %high, -2
  %difference = sub i128 9223372036854775807, %flipped
  %top = lshr i128 %difference, 64
  %r = trunc i128 %top to i64
  ret i64 %r
}
