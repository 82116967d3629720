; A loop with two entries, whose counter is the same in all lanes. Expected: it ends.
target triple = "amdgcn-amd-amdpal"

declare void @llvm.amdgcn.exp.i32(i32, i32, i32, i32, i32, i32, i1, i1)

define amdgpu_ps void @case(i32 %in0, i32 %in1, i32 %in2, i32 %in3, i32 %id, i32 inreg %u0, i32 inreg %u1, i32 inreg %u2, i32 inreg %u3) "InitialPSInputAddr"="65535" {
b0:
  %t0 = icmp eq i32 %id, 1
  br i1 %t0, label %b6, label %b1
b1:
  %t1 = icmp slt i32 %in2, 0
  br i1 %t1, label %b2, label %b7
b2:
  %b2.0 = and i32 %id, 3
  br label %b3
b3:
  %b3.phi24 = phi i32 [ %b2.0, %b2 ], [ %b6.phi24, %b4 ]
  %b3.phi2 = phi i32 [ %id, %b2 ], [ %b4.0, %b4 ]
  %b3.phi38 = phi i32 [ 0, %b2 ], [ %b6.0, %b4 ]
  %t2 = icmp ult i32 0, %b3.phi24
  br i1 %t2, label %b7, label %b5
b4:
  %b4.0 = add i32 %b6.phi2, 2
  br label %b3
b5:
  %t3 = icmp ne i32 2, 1
  br i1 %t3, label %b6, label %b7
b6:
  %b6.phi2 = phi i32 [ %id, %b0 ], [ %b3.phi2, %b5 ]
  %b6.phi38 = phi i32 [ 0, %b0 ], [ %b3.phi38, %b5 ]
  %b6.phi24 = phi i32 [ 0, %b0 ], [ %b3.phi24, %b5 ]
  %b6.0 = add i32 %b6.phi38, 1
  %t4 = icmp ult i32 %b6.0, 3
  br i1 %t4, label %b4, label %b7
b7:
  %b7.phi2 = phi i32 [ %id, %b1 ], [ %b3.phi2, %b3 ], [ %b3.phi2, %b5 ], [ %b6.phi2, %b6 ]
  call void @llvm.amdgcn.exp.i32(i32 0, i32 15, i32 0, i32 %b7.phi2, i32 0, i32 0, i1 true, i1 true)
  ret void
}
