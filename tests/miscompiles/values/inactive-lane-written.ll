; RUN: llc -mtriple=amdgcn -mcpu=gfx942 < %s
; The lanes that skip the branch return 0. v_writelane_b32 ignores EXEC, yet its result is given the
; register in which those lanes keep that 0.
; Wrong in llc 19 and 22, after register-coalescer.
define i32 @f(i32 %x) {
entry:
  %takes = icmp eq i32 %x, 1
  br i1 %takes, label %write, label %done
write:
  %written = call i32 @llvm.amdgcn.writelane.i32(i32 2, i32 31, i32 2)
  br label %done
done:
  %r = phi i32 [ 0, %entry ], [ %written, %write ]
  ret i32 %r
}
