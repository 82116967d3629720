//! Chosen inputs reach the differences that only some launches show.

use super::{against_edit, kernel, twins};

fn status(text: &str, old: &str, new: &str) -> serde_json::Value {
    against_edit("ll", text, old, new, "--chip gfx1030")["status"].take()
}

#[test]
fn every_id_takes_more_than_one_value() {
    for id in ["workgroup.id.x", "workgroup.id.z", "workitem.id.y", "workitem.id.z"] {
        let body = format!("%other = call i32 @llvm.amdgcn.{id}()\n%result = mul i32 %other, 1000");
        let text = kernel("i32", &body).replace("%out, i32 %id", "%out, i32 %other");
        let sized = text.replace("%in) {", "%in) !reqd_work_group_size !0 {")
            + "\n!0 = !{i32 4, i32 2, i32 2}";
        assert_eq!(status(&text, "1000", "0"), "mismatch", "{id}");
        assert_eq!(status(&sized, "1000", "0"), "mismatch", "{id}");
    }
    assert_eq!(status(&kernel("i32", "%result = and i32 %id, 1023"), "1023", "127"), "mismatch");
}

#[test]
fn pointers_alias_unless_the_code_says_that_they_do_not() {
    let (load, store) =
        ("%x = load i32, ptr addrspace(1) %b\n", "store i32 77, ptr addrspace(1) %a\n");
    let text = format!(
        "define i32 @f(ptr addrspace(1) %a, ptr addrspace(1) %b) {{\n{store}{load}ret i32 %x\n}}"
    );
    let swapped = |text: &str| status(text, &format!("{store}{load}"), &format!("{load}{store}"));
    assert_eq!(swapped(&text), "mismatch");
    assert_eq!(swapped(&text.replacen("%a,", "noalias %a,", 1)), "ok");
}

#[test]
fn the_arguments_of_an_object_take_special_values() {
    let text = "define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %x) {
          %half = ashr i32 %x, 1
          store i32 %half, ptr addrspace(1) %out
          ret void
        }";
    assert_eq!(twins(text, "ashr", "lshr", ""), "mismatch");
}

fn fragment(body: &str) -> String {
    format!(
        "---\nname: f\nbody: |\n  bb.0:\n    liveins: $vgpr0, $vgpr1\n{body}\n    SI_RETURN implicit $vgpr0, implicit $vgpr1\n...\n"
    )
}

#[test]
fn a_flag_on_one_instruction_excuses_only_changes_to_it() {
    let text = fragment(
        "    $vgpr0 = V_ASHRREV_I32_e32 3, $vgpr0, implicit $exec
    $vgpr1 = nuw V_ADD_U32_e32 5, $vgpr1, implicit $exec",
    );
    let status = |old, new| against_edit("mir", &text, old, new, "--chip gfx1030")["status"].take();
    assert_eq!(status("V_ASHRREV_I32", "V_LSHRREV_B32"), "mismatch");
    // A saturating sum is the same wherever the plain one does not wrap.
    assert_eq!(status("nuw V_ADD_U32_e32 5, $vgpr1", "V_ADD_U32_e64 5, $vgpr1, 1"), "inconclusive");
}

#[test]
fn a_negative_integer_does_not_pass_for_a_nan() {
    let text = fragment(
        "    $vgpr0 = V_ADD_F32_e32 $vgpr0, $vgpr1, implicit $mode, implicit $exec
    $vgpr1 = V_MOV_B32_e32 -1, implicit $exec",
    );
    assert_eq!(against_edit("mir", &text, "-1", "-2", "--chip gfx1030")["status"], "mismatch");
}

#[test]
fn a_difference_that_only_racing_launches_show_is_not_ok() {
    let body = "%count = load i32, ptr addrspace(1) %in
        %more = add i32 %count, 1
        store i32 %more, ptr addrspace(1) %in
        %result = mul i32 %id, 1000";
    assert_eq!(status(&kernel("i32", body), "1000", "999"), "inconclusive");
}

#[test]
fn what_a_function_stores_in_its_callers_frame_is_compared() {
    let text = "define i32 @f(ptr addrspace(5) sret(i32) %result, i32 %x) {
          %own = alloca i32, addrspace(5)
          store volatile i32 555, ptr addrspace(5) %own
          store i32 %x, ptr addrspace(5) %result
          ret i32 %x
        }";
    assert_eq!(status(text, "store i32 %x", "store i32 7"), "mismatch");
    assert_eq!(status(text, "555", "556"), "ok");
}

#[test]
fn a_fault_on_one_value_in_thousands_is_found() {
    let body = "%low = and i32 %x, 2047
        %mixed = mul i32 %low, 2531
        %key = and i32 %mixed, 2047
        %hit = icmp ugt i32 %key, 2046
        %result = select i1 %hit, i32 123456, i32 %x";
    assert_eq!(status(&kernel("i32", body), "123456", "123457"), "mismatch");
}

#[test]
fn an_overwritten_store_counts_if_it_is_volatile() {
    let text = "define void @f(ptr addrspace(1) %p, i32 %x) {
          store volatile i32 555, ptr addrspace(1) %p
          store volatile i32 %x, ptr addrspace(1) %p
          ret void
        }";
    assert_eq!(status(text, "555", "556"), "mismatch");
    assert_eq!(status(text, "store volatile i32 555, ptr addrspace(1) %p", ""), "mismatch");
    assert_eq!(status(&text.replace("volatile", ""), "555", "556"), "ok");
}

#[test]
fn an_exchange_succeeds_on_some_inputs() {
    for ty in ["i32", "i64"] {
        let text = format!(
            "define void @f(ptr addrspace(1) %p, {ty} %old) {{
               %slot = getelementptr i64, ptr addrspace(1) %p, i32 3
               %both = cmpxchg ptr addrspace(1) %slot, {ty} %old, {ty} 555 monotonic monotonic
               ret void
             }}"
        );
        assert_eq!(status(&text, "555", "556"), "mismatch", "{ty}");
    }
}

#[test]
fn a_trap_must_stay_and_unreachable_code_need_not() {
    let body = "%is_one = icmp eq i32 %x, 1
        br i1 %is_one, label %stop, label %on
      stop:
        call void @llvm.trap() br label %on
      on:
        %result = add i32 %x, 1";
    let (text, trap) = (kernel("i32", body), "call void @llvm.trap() br label %on");
    assert_eq!(status(&text, trap, "br label %on"), "mismatch");
    let unreachable = text.replace(trap, "unreachable");
    assert_eq!(status(&unreachable, "unreachable", "br label %on"), "ok");
}

#[test]
fn later_ir_is_held_to_the_flags_that_it_adds() {
    let text = kernel("float", "%result = fadd float %x, 1.0");
    for flagged in ["fadd nnan", "fadd ninf"] {
        assert_eq!(status(&text, "fadd", flagged), "mismatch");
        assert_eq!(status(&text.replace("fadd", flagged), flagged, "fadd"), "ok");
    }
}

#[test]
fn what_an_ordinary_function_leaves_in_a_local_variable_is_a_result() {
    let text = "@shared = addrspace(3) global i32 poison
        define i32 @f(i32 %x) {
          store i32 1, ptr addrspace(3) @shared
          ret i32 %x
        }";
    assert_eq!(status(text, "store i32 1", "store i32 2"), "mismatch");
    assert_eq!(status(text, "ret i32 %x", "%y = add i32 %x, 0 ret i32 %y"), "ok");
    assert_eq!(status(text, "@shared", "@merged"), "inconclusive");
}

/// 1.5 * (1 + 2^-7) is halfway between two bfloats, so the least negative addend decides.
#[test]
fn a_fused_product_of_bfloats_is_rounded_once() {
    let fused = "call bfloat @llvm.fma.bf16(bfloat 0xR3FC0, bfloat 0xR3F81, bfloat 0xR9E3D)";
    let text = kernel("bfloat", &format!("%result = {fused}"));
    assert_eq!(status(&text, fused, "bitcast i16 16321 to bfloat"), "ok");
    assert_eq!(status(&text, fused, "bitcast i16 16322 to bfloat"), "mismatch");
}

#[test]
fn groups_are_many_and_as_large_as_may_be() {
    let body = "%group = call i32 @llvm.amdgcn.workgroup.id.x()\n%result = and i32 %group, 1023";
    let text = kernel("i32", body).replace("%out, i32 %id", "%out, i32 %group");
    assert_eq!(status(&text, "1023", "1"), "mismatch");
    assert_eq!(status(&kernel("i32", "%result = and i32 %id, 1023"), "1023", "511"), "mismatch");
    let function = "define i32 @f() {
          %group = call i32 @llvm.amdgcn.workgroup.id.x()
          ret i32 %group
        }";
    assert_eq!(status(function, "id.x", "id.y"), "mismatch");
}

#[test]
fn pointers_are_null_or_lead_into_an_aperture() {
    let is_null = "define i1 @f(ptr %p) {\n%r = icmp eq ptr %p, null\nret i1 %r\n}";
    assert_eq!(status(is_null, "icmp eq", "icmp ult"), "mismatch");
    let body = "%is_null = icmp eq ptr addrspace(1) %in, null\n%result = zext i1 %is_null to i32";
    let text = kernel("i32", body).replace("%x = load", "; load");
    assert_eq!(status(&text, "icmp eq", "icmp ult"), "mismatch");
    for segment in ["shared", "private"] {
        let query = format!("call i1 @llvm.amdgcn.is.{segment}(ptr %p)");
        let text = format!("define i1 @f(ptr %p) {{\n%r = {query}\nret i1 %r\n}}");
        assert_eq!(status(&text, &query, "or i1 false, false"), "mismatch");
    }
}

#[test]
fn a_signalling_nan_must_be_made_quiet() {
    let quieting = "call float @llvm.canonicalize.f32(float %x)";
    let text = kernel("float", &format!("%result = {quieting}"));
    assert_eq!(status(&text, quieting, "bitcast float %x to float"), "mismatch");
}

#[test]
fn tickets_that_no_order_of_the_lanes_gives_are_not_passed() {
    let body = "%ticket = atomicrmw add ptr addrspace(1) %in, i32 1 monotonic
        %result = add i32 %ticket, 0";
    let text = kernel("i32", body).replace("%x = load", "; load");
    assert_eq!(status(&text, "add i32 %ticket, 0", "or i32 %ticket, 0"), "ok");
    let shared = "call i32 @llvm.amdgcn.readfirstlane.i32(i32 %ticket)";
    assert_eq!(status(&text, "add i32 %ticket, 0", shared), "inconclusive");
}

#[test]
fn an_atomic_that_changes_nothing_may_become_a_load() {
    let update = "atomicrmw add ptr addrspace(3) %p, i32 0 monotonic";
    let text = format!("define i32 @f(ptr addrspace(3) %p) {{\n%old = {update}\nret i32 %old\n}}");
    assert_eq!(
        status(&text, update, "load atomic i32, ptr addrspace(3) %p monotonic, align 4"),
        "ok"
    );
}

#[test]
fn an_upper_half_for_short_pointers_is_not_guessed() {
    let text = r#"define i32 @f(ptr addrspace(6) %p) "amdgpu-32bit-address-high-bits"="0" {
          %r = load i32, ptr addrspace(6) %p
          ret i32 %r
        }"#;
    assert_eq!(status(text, "%r", "%s"), "ok");
    assert_eq!(status(text, r#"="0""#, r#"="0xffff8000""#), "inconclusive");
}
