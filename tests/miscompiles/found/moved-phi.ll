; A loop entered at %count and at %side. Expected: it ends, with 2 in every lane.
target triple = "amdgcn-mesa-mesa3d"

declare i32 @llvm.amdgcn.workitem.id.x()

define amdgpu_kernel void @f(i32 addrspace(1)* %out) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %mine = getelementptr i32, i32 addrspace(1)* %out, i32 %id
  %not1 = icmp ne i32 %id, 1
  br i1 %not1, label %side, label %count
count:
  %n = phi i32 [ 0, %entry ], [ %next, %latch ]
  %n1 = add i32 %n, 1
  %more = icmp ult i32 %n1, 2
  br i1 %more, label %choose, label %end
choose:
  %is1 = icmp eq i32 %id, 1
  br i1 %is1, label %latch, label %side
side:
  %m = phi i32 [ 0, %entry ], [ %n1, %choose ]
  br label %empty
empty:
  br label %latch
latch:
  %next = phi i32 [ %n1, %choose ], [ %m, %empty ]
  br label %count
end:
  store i32 2, i32 addrspace(1)* %mine
  ret void
}
