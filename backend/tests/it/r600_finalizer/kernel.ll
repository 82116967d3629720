; A table, private and local arrays, small stores, a local atomic, and more loads than one clause holds.
@table = internal addrspace(4) constant [4 x i32] [i32 5, i32 6, i32 7, i32 9]
@shared = internal addrspace(3) global [64 x i32] undef

define amdgpu_kernel void @kernel(ptr addrspace(1) %out, ptr addrspace(1) %in, i8 %small, i32 %n) {
  %array = alloca [40 x i32], addrspace(5)
  %id = call i32 @llvm.r600.read.tidig.x()
  %mine = getelementptr i32, ptr addrspace(3) @shared, i32 %id
  store i32 %n, ptr addrspace(3) %mine
  call void @llvm.r600.group.barrier()
  %ticket = atomicrmw add ptr addrspace(3) @shared, i32 %id seq_cst
  %slot = getelementptr i32, ptr addrspace(5) %array, i32 %n
  store volatile i32 %ticket, ptr addrspace(5) %slot
  %other = getelementptr i32, ptr addrspace(5) %array, i32 %id
  %kept = load volatile i32, ptr addrspace(5) %other
  %entry = getelementptr i32, ptr addrspace(4) @table, i32 %kept
  %factor = load i32, ptr addrspace(4) %entry
  %product = mul i32 %factor, %id
  %bytes = load <32 x i8>, ptr addrspace(1) %in, align 1
  %sum = call i8 @llvm.vector.reduce.add.v32i8(<32 x i8> %bytes)
  %total = add i8 %sum, %small
  store i8 %total, ptr addrspace(1) %in
  %pair = insertelement <2 x i32> <i32 77, i32 78>, i32 %product, i32 0
  store <2 x i32> %pair, ptr addrspace(1) %out
  ret void
}
