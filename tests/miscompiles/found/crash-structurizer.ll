; A loop with two returns.
target triple = "r600--"

declare i32 @llvm.r600.read.tidig.x()

define amdgpu_kernel void @case(i32 addrspace(1)* noalias %out, i32 addrspace(1)* noalias %in) {
b0:
  %id = call i32 @llvm.r600.read.tidig.x()
  %mine = getelementptr i32, i32 addrspace(1)* %out, i32 %id
  br label %b1
b1:
  %t0 = icmp ne i32 %id, 1
  br i1 %t0, label %b2, label %b3
b2:
  store i32 0, i32 addrspace(1)* %mine
  ret void
b3:
  %b3.0 = add i32 %id, 1
  %t1 = icmp ult i32 %b3.0, 2
  br i1 %t1, label %b1, label %b4
b4:
  ret void
}
