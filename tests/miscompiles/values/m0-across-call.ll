; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=fiji %s
; M0 limits local addresses, and a callee may change it. The s_mov_b32 after the call is dropped as redundant.
; Wrong in llc 19 and 22, after si-fix-sgpr-copies.
declare void @callee()

define i32 @f(ptr addrspace(3) %p) {
  %before = load i32, ptr addrspace(3) %p
  call void @callee()
  %after = load i32, ptr addrspace(3) %p
  %r = add i32 %before, %after
  ret i32 %r
}
