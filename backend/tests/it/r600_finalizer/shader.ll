; Both fetch caches, a fetch that depends on another, constant buffers, and operations of four slots.
define amdgpu_ps void @shader(<4 x float> inreg %a, <4 x float> inreg %b) {
  %x = extractelement <4 x float> %a, i32 0
  %i = fptosi float %x to i32
  %dot = call float @llvm.r600.dot4(<4 x float> %a, <4 x float> %b)
  %cube = call <4 x float> @llvm.r600.cube(<4 x float> %b)
  %fixed = load <4 x float>, ptr addrspace(9) getelementptr (<4 x float>, ptr addrspace(9) null, i32 37)
  %at = getelementptr <4 x float>, ptr addrspace(8) null, i32 %i
  %indexed = load <4 x float>, ptr addrspace(8) %at
  %first = call <4 x float> @llvm.r600.tex(<4 x float> %indexed, i32 1, i32 2, i32 3, i32 4, i32 5, i32 1, i32 1, i32 0, i32 1)
  %second = call <4 x float> @llvm.r600.texc(<4 x float> %first, i32 0, i32 0, i32 0, i32 1, i32 1, i32 1, i32 1, i32 1, i32 1)
  %scaled = fmul <4 x float> %cube, <float 1.5, float 2.5, float 1.5, float 4.5>
  %sum = fadd <4 x float> %scaled, %fixed
  %root = call float @llvm.sqrt.f32(float %dot)
  %colour = insertelement <4 x float> %second, float %root, i32 2
  call void @llvm.r600.store.swizzle(<4 x float> %sum, i32 0, i32 0)
  call void @llvm.r600.store.swizzle(<4 x float> %colour, i32 1, i32 0)
  ret void
}
