; A loop with several entries. Expected: every lane stores 2.
target triple = "amdgcn-mesa-mesa3d"

declare i32 @llvm.amdgcn.workitem.id.x()

define amdgpu_kernel void @case(i32 addrspace(1)* noalias %out, i32 addrspace(1)* noalias %in) {
b0:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %mine = getelementptr i32, i32 addrspace(1)* %out, i32 %id
  %t5 = getelementptr i32, i32 addrspace(1)* %in, i32 %id
  %in0 = load i32, i32 addrspace(1)* %t5
  %t0 = icmp ne i32 %id, 1
  br i1 %t0, label %b1, label %b4
b1:
  %t1 = icmp ult i32 %id, 8
  br i1 %t1, label %b5, label %b6
b2:
  %t2 = icmp ne i32 0, 1
  br i1 %t2, label %b3, label %b3
b3:
  %b3.phi32 = phi i32 [ %b4.0, %b2 ], [ %b4.0, %b2 ], [ %b6.phi32, %b6 ]
  br label %b4
b4:
  %b4.phi32 = phi i32 [ 0, %b0 ], [ %b3.phi32, %b3 ]
  %b4.0 = add i32 %b4.phi32, 1
  %t3 = icmp ult i32 %b4.0, 3
  br i1 %t3, label %b2, label %b5
b5:
  %b5.phi32 = phi i32 [ 0, %b1 ], [ %b4.0, %b4 ]
  store i32 2, i32 addrspace(1)* %mine
  br label %b6
b6:
  %b6.phi32 = phi i32 [ 0, %b1 ], [ %b5.phi32, %b5 ]
  %t4 = icmp ult i32 %in0, 3
  br i1 %t4, label %b3, label %b7
b7:
  ret void
}
