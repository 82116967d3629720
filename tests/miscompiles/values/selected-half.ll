; RUN: llc -mtriple=amdgcn -mcpu=tahiti < %s
; A negation and a select only move bits. On a chip without halves the select is made on singles,
; and the conversions to and from those set the quiet bit of a signalling NaN.
; Wrong in llc 19 and 22, after amdgpu-isel.
; lli gives i16 -728 for (i16 32040, i16 0, i1 true)
define i16 @f(i16 %x, i16 %y, i1 %first) {
  %a = bitcast i16 %x to half
  %b = bitcast i16 %y to half
  %negated = fneg half %a
  %chosen = select i1 %first, half %negated, half %b
  %r = bitcast half %chosen to i16
  ret i16 %r
}
