; The second load moves above the branch. The third may read what the store wrote, and stays.
; BUILD: --chip cypress --stop-after hoist-loads
target triple = "amdgcn-mesa-mesa3d"

define amdgpu_kernel void @test(ptr addrspace(1) %out, ptr addrspace(1) noalias %in) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr i32, ptr addrspace(1) %in, i32 %id
  %first = load i32, ptr addrspace(1) %from
  %is_zero = icmp eq i32 %first, 0
  br i1 %is_zero, label %mark, label %end
mark:
  store i32 1, ptr addrspace(1) %out
  br label %end
end:
  %next = getelementptr i32, ptr addrspace(1) %from, i32 64
  %second = load i32, ptr addrspace(1) %next
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  %third = load i32, ptr addrspace(1) %to
  %sum = add i32 %second, %third
  store i32 %sum, ptr addrspace(1) %to
  ret void
}
