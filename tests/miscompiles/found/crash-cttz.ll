; A count of trailing zeros, on a chip with no instruction for it.
target triple = "r600--"

declare i32 @llvm.cttz.i32(i32, i1)
declare void @llvm.r600.store.swizzle(<4 x float>, i32, i32)

define amdgpu_ps void @case(<4 x float> inreg %r0, <4 x float> inreg %r1, <4 x float> inreg %r2) {
b0:
  %t0 = extractelement <4 x float> %r1, i32 0
  %id = bitcast float %t0 to i32
  %b0.1 = call i32 @llvm.cttz.i32(i32 %id, i1 false)
  %t1 = insertelement <4 x i32> zeroinitializer, i32 %b0.1, i32 0
  %t2 = bitcast <4 x i32> %t1 to <4 x float>
  call void @llvm.r600.store.swizzle(<4 x float> %t2, i32 0, i32 0)
  ret void
}
