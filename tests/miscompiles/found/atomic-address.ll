; Expected: 1 is added to each lane's own word.
target triple = "r600--"

declare i32 @llvm.r600.read.tidig.x()

define amdgpu_kernel void @f(i32 addrspace(1)* %out) {
entry:
  %id = call i32 @llvm.r600.read.tidig.x()
  %mine = getelementptr i32, i32 addrspace(1)* %out, i32 %id
  %old = atomicrmw add i32 addrspace(1)* %mine, i32 1 monotonic
  ret void
}
