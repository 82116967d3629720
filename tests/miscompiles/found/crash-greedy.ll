; A private array that is indexed at run time, in a loop.
target triple = "r600--"

declare i32 @llvm.r600.read.tidig.x()

define amdgpu_kernel void @case(i32 addrspace(1)* noalias %out, i32 addrspace(1)* noalias %in) {
b0:
  %id = call i32 @llvm.r600.read.tidig.x()
  %private = alloca [4 x i32], align 4, addrspace(5)
  %t1 = getelementptr [4 x i32], [4 x i32] addrspace(5)* %private, i32 0, i32 0
  store i32 0, i32 addrspace(5)* %t1
  %t2 = getelementptr [4 x i32], [4 x i32] addrspace(5)* %private, i32 0, i32 1
  store i32 1, i32 addrspace(5)* %t2
  %t3 = getelementptr [4 x i32], [4 x i32] addrspace(5)* %private, i32 0, i32 2
  store i32 2, i32 addrspace(5)* %t3
  %t4 = getelementptr [4 x i32], [4 x i32] addrspace(5)* %private, i32 0, i32 3
  store i32 3, i32 addrspace(5)* %t4
  %mine = getelementptr i32, i32 addrspace(1)* %out, i32 %id
  %t0 = and i32 %id, 3
  %t5 = getelementptr [4 x i32], [4 x i32] addrspace(5)* %private, i32 0, i32 %t0
  store i32 0, i32 addrspace(5)* %t5
  br label %b1
b1:
  %b1.phi0 = phi i32 [ 0, %b0 ], [ %b1.2, %b1 ]
  %b1.phi14 = phi i32 [ 0, %b0 ], [ %b1.3, %b1 ]
  %t6 = getelementptr [4 x i32], [4 x i32] addrspace(5)* %private, i32 0, i32 1
  store i32 2, i32 addrspace(5)* %t6
  %t7 = and i32 %id, 3
  %t8 = getelementptr [4 x i32], [4 x i32] addrspace(5)* %private, i32 0, i32 %t7
  %b1.1 = load i32, i32 addrspace(5)* %t8
  %b1.2 = xor i32 %b1.phi0, %b1.1
  %b1.3 = add i32 %b1.phi14, 1
  %t9 = icmp ult i32 %b1.3, 2
  br i1 %t9, label %b1, label %b2
b2:
  %b2.0 = add i32 %b1.2, 2
  store i32 %b2.0, i32 addrspace(1)* %mine
  %t10 = getelementptr i32, i32 addrspace(1)* %mine, i32 2
  store i32 0, i32 addrspace(1)* %t10
  ret void
}
