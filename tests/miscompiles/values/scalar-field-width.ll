; RUN: llc -mtriple=amdgcn -mcpu=gfx900 -global-isel %s
; Only five bits of the width count. s_bfe_u32 is given it whole, and takes seven.
; Wrong in llc 19 and 22, after instruction-select.
define amdgpu_ps i32 @f(i32 inreg %x, i32 inreg %width) {
  %r = call i32 @llvm.amdgcn.ubfe.i32(i32 %x, i32 0, i32 %width)
  ret i32 %r
}
