; Kernels with what llc selects only from Evergreen on: memory of every kind, and bit fields.

@hidden = internal addrspace(4) constant [4 x i8] c"abcd"
@table = addrspace(4) constant [2 x i32] [i32 1, i32 2], align 16
@near = dso_local addrspace(4) constant [2 x i32] [i32 3, i32 4]
@local = internal addrspace(3) global [8 x i32] undef

define dso_local amdgpu_kernel void @tables(ptr addrspace(1) %out, i32 %n, i8 %small) {
  %byte.at = getelementptr i8, ptr addrspace(4) @hidden, i32 %n
  %byte = load i8, ptr addrspace(4) %byte.at
  %word.at = getelementptr i32, ptr addrspace(4) @table, i32 %n
  %word = load i32, ptr addrspace(4) %word.at
  %near.at = getelementptr i8, ptr addrspace(4) @near, i32 %word
  %near = load i8, ptr addrspace(4) %near.at
  %both = add i8 %byte, %near
  %sum = add i8 %both, %small
  store volatile i8 %sum, ptr addrspace(1) %out
  %array = alloca [4 x i32], addrspace(5)
  %element = getelementptr i32, ptr addrspace(5) %array, i32 %n
  store volatile i32 %word, ptr addrspace(5) %element
  %back = load volatile i32, ptr addrspace(5) %element
  %old = atomicrmw max ptr addrspace(1) %out, i32 %back monotonic
  ret void
}

define amdgpu_kernel void @arithmetic(ptr addrspace(1) %out, i32 %n, i64 %wide) {
  %loaded = load i32, ptr addrspace(1) %out
  %i0 = call i32 @llvm.ctpop.i32(i32 %loaded)
  %i1 = call i32 @llvm.fshr.i32(i32 %i0, i32 %n, i32 5)
  %i2 = call i32 @llvm.ctlz.i32(i32 %i1, i1 true)
  %i3 = sdiv i32 %i2, %n
  %i4 = call i32 @llvm.cttz.i32(i32 %i3, i1 true)
  %i5 = atomicrmw add ptr addrspace(3) @local, i32 %i4 monotonic
  %i6 = atomicrmw sub ptr addrspace(3) @local, i32 %i5 monotonic
  %i7 = atomicrmw and ptr addrspace(3) @local, i32 %i6 monotonic
  %i8 = atomicrmw or ptr addrspace(3) @local, i32 %i7 monotonic
  %i9 = atomicrmw xor ptr addrspace(3) @local, i32 %i8 monotonic
  %i10 = atomicrmw min ptr addrspace(3) @local, i32 %i9 monotonic
  %i11 = atomicrmw max ptr addrspace(3) @local, i32 %i10 monotonic
  %i12 = atomicrmw umin ptr addrspace(3) @local, i32 %i11 monotonic
  %i13 = atomicrmw umax ptr addrspace(3) @local, i32 %i12 monotonic
  %i14 = atomicrmw xchg ptr addrspace(3) @local, i32 %i13 monotonic
  %short = trunc i32 %i14 to i16
  store volatile i16 %short, ptr addrspace(3) @local
  call void @llvm.r600.group.barrier()
  %read = load volatile i8, ptr addrspace(3) @local
  %extended = sext i8 %read to i64
  %product = mul i64 %extended, %wide
  %difference = sub i64 %product, 12345678901
  %vector = load volatile <2 x i64>, ptr addrspace(1) %out
  %result = insertelement <2 x i64> %vector, i64 %difference, i32 0
  store <2 x i64> %result, ptr addrspace(1) %out
  ret void
}
