; Shaders with most of the instructions that llc selects on every R600-family chip.

define amdgpu_ps void @pixel(<4 x float> inreg %uv, <4 x float> inreg %colour) {
  %x = extractelement <4 x float> %uv, i32 0
  %y = extractelement <4 x float> %colour, i32 1
  %f0 = fadd float %x, %y
  %f1 = fmul float %f0, 2.5
  %f2 = call float @llvm.floor.f32(float %f1)
  %f3 = call float @llvm.fabs.f32(float %f2)
  %f4 = call float @llvm.sqrt.f32(float %f3)
  %f5 = call float @llvm.ceil.f32(float %f4)
  %f6 = call float @llvm.exp2.f32(float %f5)
  %f7 = fneg float %f6
  %f8 = call float @llvm.rint.f32(float %f7)
  %f9 = call float @llvm.log2.f32(float %f8)
  %f10 = call float @llvm.trunc.f32(float %f9)
  %f11 = call float @llvm.sin.f32(float %f10)
  %f12 = call float @llvm.cos.f32(float %f11)
  %f13 = fdiv float %f12, %y
  %f14 = call float @llvm.minnum.f32(float %f13, float %y)
  %f15 = call float @llvm.maxnum.f32(float %f14, float 0.5)
  %f16 = call float @llvm.fmuladd.f32(float %f15, float %y, float 3.0)
  call void @llvm.r600.kill(float %y)
  %texel = call <4 x float> @llvm.r600.tex(<4 x float> %uv, i32 1, i32 2, i32 3, i32 4, i32 5, i32 1, i32 1, i32 0, i32 0)
  %dot = call float @llvm.r600.dot4(<4 x float> %texel, <4 x float> %colour)
  %less = fcmp olt float %dot, %x
  %chosen = select i1 %less, float %f16, float %y
  %cube = call <4 x float> @llvm.r600.cube(<4 x float> %texel)
  %out = insertelement <4 x float> %cube, float %chosen, i32 2
  call void @llvm.r600.store.swizzle(<4 x float> %out, i32 0, i32 0)
  ret void
}

define amdgpu_vs void @vertex(<4 x float> inreg %id, <4 x float> inreg %position) {
entry:
  %x = extractelement <4 x float> %position, i32 0
  %n = fptosi float %x to i32
  %constant = load <4 x float>, ptr addrspace(9) getelementptr ([64 x <4 x float>], ptr addrspace(9) null, i32 0, i32 40)
  br label %loop
loop:
  %i = phi i32 [ 1, %entry ], [ %i10, %loop ]
  %i0 = add i32 %i, %n
  %i1 = mul i32 %i0, %n
  %i2 = shl i32 %i1, %n
  %i3 = xor i32 %i2, 77777
  %i4 = lshr i32 %i3, 3
  %i5 = sub i32 %n, %i4
  %i6 = ashr i32 %i5, %n
  %i7 = or i32 %i6, %n
  %i8 = udiv i32 %i7, 7
  %i9 = call i32 @llvm.smin.i32(i32 %i8, i32 %n)
  %i10 = call i32 @llvm.umax.i32(i32 %i9, i32 9)
  %again = icmp ult i32 %i10, 1000
  br i1 %again, label %loop, label %exit
exit:
  %y = uitofp i32 %i10 to float
  %out = insertelement <4 x float> %constant, float %y, i32 1
  call void @llvm.r600.store.swizzle(<4 x float> %out, i32 60, i32 1)
  call void @llvm.r600.store.swizzle(<4 x float> %position, i32 0, i32 2)
  call void @llvm.r600.store.stream.output(<4 x float> %out, i32 4, i32 1, i32 7)
  ret void
}
