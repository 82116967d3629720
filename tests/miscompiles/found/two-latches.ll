; A flag that is true on every path through a loop with two entries. Expected: 1 in every lane.
target triple = "amdgcn-mesa-mesa3d"

declare i32 @llvm.amdgcn.workitem.id.x()

define amdgpu_kernel void @f(i32 addrspace(1)* %out, i32 %limit) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %mine = getelementptr i32, i32 addrspace(1)* %out, i32 %id
  %yes = icmp ne i32 0, 1
  %not1 = icmp ne i32 %id, 1
  br i1 %not1, label %side, label %test
body:
  %flag = phi i1 [ %also, %side ], [ %kept, %test ]
  %never = icmp ult i32 0, 0
  br i1 %never, label %leave, label %test
leave:
  ret void
side:
  %also = icmp ne i32 0, 1
  br label %body
test:
  %kept = phi i1 [ %yes, %entry ], [ %flag, %body ]
  %beyond = add i32 %limit, 1000
  %again = icmp ugt i32 %id, %beyond
  br i1 %again, label %body, label %end
end:
  %result = zext i1 %kept to i32
  store i32 %result, i32 addrspace(1)* %mine
  ret void
}
