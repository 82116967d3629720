; Each arm ends in a store and a return. Expected: 7 in lane 1, 5 in the others.
target triple = "r600--"

declare i32 @llvm.r600.read.tidig.x()

define amdgpu_kernel void @f(i32 addrspace(1)* %out) {
entry:
  %id = call i32 @llvm.r600.read.tidig.x()
  %mine = getelementptr i32, i32 addrspace(1)* %out, i32 %id
  %is1 = icmp eq i32 %id, 1
  br i1 %is1, label %one, label %others
one:
  store volatile i32 7, i32 addrspace(1)* %mine
  ret void
others:
  store i32 5, i32 addrspace(1)* %mine
  ret void
}
