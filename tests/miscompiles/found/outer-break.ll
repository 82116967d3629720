; Two nested loops with one way out, which lanes take in different rounds of the inner one.
; Expected: max(id, 1) - 1, where %limit is at most 1.
target triple = "amdgcn-mesa-mesa3d"

declare i32 @llvm.amdgcn.workitem.id.x()

define amdgpu_kernel void @f(i32 addrspace(1)* %out, i32 %limit) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %mine = getelementptr i32, i32 addrspace(1)* %out, i32 %id
  br label %outer
outer:
  %start = phi i32 [ 0, %entry ], [ %n1, %maybe ]
  br label %inner
inner:
  %n = phi i32 [ %start, %outer ], [ %n1, %latch ]
  %n1 = add i32 %n, 1
  %not1 = icmp ne i32 %id, 1
  br i1 %not1, label %maybe, label %latch
maybe:
  %reach = add i32 %n1, %id
  %restart = icmp ult i32 %reach, %limit
  br i1 %restart, label %outer, label %latch
latch:
  %more = icmp ult i32 %n1, %id
  br i1 %more, label %inner, label %end
end:
  store i32 %n, i32 addrspace(1)* %mine
  ret void
}
