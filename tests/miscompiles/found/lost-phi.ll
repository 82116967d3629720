; A loop entered at %count and at %test. Expected: 3 in every lane.
target triple = "amdgcn-mesa-mesa3d"

declare i32 @llvm.amdgcn.workitem.id.x()

define amdgpu_kernel void @f(i32 addrspace(1)* %out) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %mine = getelementptr i32, i32 addrspace(1)* %out, i32 %id
  %not1 = icmp ne i32 %id, 1
  br i1 %not1, label %count, label %test
again:
  %kept = phi i32 [ %n1, %count ], [ %m, %test ]
  br label %count
count:
  %n = phi i32 [ 0, %entry ], [ %kept, %again ]
  %n1 = add i32 %n, 1
  %more = icmp ult i32 %n1, 3
  br i1 %more, label %again, label %test
test:
  %m = phi i32 [ 0, %entry ], [ %n1, %count ]
  %fresh = icmp eq i32 %m, 0
  br i1 %fresh, label %again, label %end
end:
  store i32 %m, i32 addrspace(1)* %mine
  ret void
}
