; RUN: llc -mtriple=amdgcn -mcpu=gfx942 < %s
; A lane that leaves at once must keep the counter's 0. The copy that would keep it is folded away,
; and after the loop the lane reads the scalar register, which the other lanes have advanced.
; Wrong in llc 22, after si-fold-operands.
define void @f(ptr addrspace(1) %out, i32 %x) {
entry:
  br label %loop
loop:
  %n = phi i32 [ 0, %entry ], [ %next, %latch ]
  %kept = phi i32 [ 0, %entry ], [ %chosen, %latch ]
  %stays = icmp ne i32 %x, 1
  %chosen = select i1 %stays, i32 %n, i32 %kept
  store i32 %n, ptr addrspace(1) %out
  br i1 %stays, label %latch, label %leave
leave:
  br label %done
latch:
  %next = add i32 %n, 1
  %again = icmp ult i32 %next, 2
  br i1 %again, label %loop, label %done
done:
  %last = phi i32 [ %n, %leave ], [ %next, %latch ]
  store i32 %last, ptr addrspace(1) %out
  %second = getelementptr i32, ptr addrspace(1) %out, i32 1
  store i32 %chosen, ptr addrspace(1) %second
  ret void
}
