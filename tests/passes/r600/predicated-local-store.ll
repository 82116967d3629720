; A short if around local memory needs no branch.
; BUILD: --chip cypress --stop-after amdgpustructurizer
target triple = "amdgcn-mesa-mesa3d"

@shared = addrspace(3) global [64 x i32] poison

define amdgpu_kernel void @test(ptr addrspace(1) %out) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr i32, ptr addrspace(3) @shared, i32 %id
  store volatile i32 1, ptr addrspace(3) %slot
  %is_low = icmp ult i32 %id, 3
  br i1 %is_low, label %mark, label %end
mark:
  store volatile i32 2, ptr addrspace(3) %slot
  br label %end
end:
  %value = load volatile i32, ptr addrspace(3) %slot
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %value, ptr addrspace(1) %to
  ret void
}
