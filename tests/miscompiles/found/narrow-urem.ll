; Expected, with %a = -27302 and %b = 77: 37.
target triple = "r600--"
define amdgpu_kernel void @k(i32 addrspace(1)* %out, i16 %a, i8 %b) {
  %x = sext i16 %a to i32
  %y = zext i8 %b to i32
  %r = urem i32 %x, %y
  store i32 %r, i32 addrspace(1)* %out
  ret void
}
