; out[i] = in[i] * factor + bias.x + bias.y, with `bias` a struct passed by value.
target triple = "amdgcn-mesa-mesa3d"

%bias = type { i8, i32 }

define amdgpu_kernel void @scale(ptr addrspace(1) %out, ptr addrspace(1) %in, i32 %factor, %bias %bias) {
  %i = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr i32, ptr addrspace(1) %in, i32 %i
  %value = load i32, ptr addrspace(1) %from
  %scaled = mul i32 %value, %factor
  %narrow = extractvalue %bias %bias, 0
  %x = sext i8 %narrow to i32
  %y = extractvalue %bias %bias, 1
  %some = add i32 %scaled, %x
  %all = add i32 %some, %y
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %i
  store i32 %all, ptr addrspace(1) %to
  ret void
}

declare i32 @llvm.amdgcn.workitem.id.x()
