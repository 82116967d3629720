//! What the interpreter fixes and what it leaves open, by worked examples.

use wavesim_reference::{Certainty, End, ProblemKind, RunError, Scalar, Why};

use crate::harness::{Buffer, Seen, launch, prepare, translate};

/// What `float @f(float %a, float %b)` with this body and these attributes returns.
fn float(body: &str, attributes: &str, sources: [f32; 2]) -> Scalar {
    let module = translate(&format!(
        "define float @f(float %a, float %b) {attributes} {{\n{body}\nret float %r\n}}\n!0 = !{{float 2.5}}"
    ));
    let [a, b] = sources.map(|source| [source.to_bits()]);
    launch(&prepare(&module, "f"), 1, &[&a, &b], &mut Buffer(Vec::new())).1.results[&(0, 0)]
}

fn allows(value: Scalar, number: f32) -> bool {
    value.allows(number.to_bits().into())
}

/// Runs a kernel in which `%id` is the work-item and `%own` its dword of the buffer `%out`.
fn kernel(body: &str, rest: &str, items: u32) -> Seen {
    let module = translate(&format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %out) {{\nentry:\n%id = call i32 @llvm.amdgcn.workitem.id.x()\n\
         %own = getelementptr i32, ptr addrspace(1) %out, i32 %id\n{body}\nstore i32 %r, ptr addrspace(1) %own\nret void\n}}\n{rest}"
    ));
    let (report, seen) = launch(&prepare(&module, "k"), items, &[], &mut Buffer(vec![0; 1024]));
    report.unwrap();
    seen
}

/// The value of `%r` in each work-item, or why it is open.
fn values(body: &str, rest: &str, items: u32) -> Vec<Result<u64, Why>> {
    let seen = kernel(body, rest, items);
    assert_eq!(seen.problem, None);
    (0..items.into())
        .map(|item: u64| seen.stores[&(4 * item)])
        .map(|value| value.why().map_or(Ok(value.bits), Err))
        .collect()
}

#[test]
fn a_float_is_exact_unless_something_allows_otherwise() {
    let third = |flags: &str, tail: &str| {
        float(&format!("%r = fdiv {flags} float %a, %b{tail}"), "", [1.0, 3.0])
    };
    assert_eq!(third("", ""), Scalar::exact(32, 0x3eaa_aaab));
    for loose in [third("arcp", ""), third("afn", ""), third("", ", !fpmath !0")] {
        assert!(loose.allows(0x3eaa_aaa9) && !loose.allows(0x3eaa_aaa0));
    }
    assert_eq!(
        float("%r = frem float %a, %b", "", [1e10, 3.0]),
        Scalar::exact(32, 1_f32.to_bits().into())
    );
}

#[test]
fn the_sign_of_zero_counts_without_nsz() {
    assert!(!allows(float("%r = fsub float %a, %b", "", [1.0, 1.0]), -0.0));
    assert!(allows(float("%r = fsub nsz float %a, %b", "", [1.0, 1.0]), -0.0));
}

#[test]
fn a_denormal_is_flushed_only_where_the_attribute_says() {
    let product = |attributes| float("%r = fmul float %a, %b", attributes, [1e-40, 1e30]);
    assert!(!allows(product(""), 0.0));
    let flushing = product(r#""denormal-fp-math-f32"="preserve-sign,preserve-sign""#);
    assert!(allows(flushing, 0.0) && allows(flushing, 1e-40 * 1e30) && !allows(flushing, -0.0));
}

#[test]
fn only_a_contracted_product_may_be_fused() {
    let (a, b) = (1.0_f32 + 1.0 / 4096.0, -1.0_f32 - 1.0 / 2048.0);
    for (flags, may_fuse) in [("", false), ("contract", true)] {
        let sum = float(
            &format!("%p = fmul {flags} float %a, %a\n%r = fadd {flags} float %p, %b"),
            "",
            [a, b],
        );
        assert!(allows(sum, a * a + b) && !allows(sum, 1e-6));
        assert_eq!(allows(sum, a.mul_add(a, b)), may_fuse);
    }
}

#[test]
fn reassociation_excuses_rounding_and_no_other_value() {
    let sum =
        float("%s = fadd reassoc float %a, %b\n%r = fsub reassoc float %s, %a", "", [1000.0, 0.1]);
    assert!(allows(sum, 0.1) && allows(sum, (1000.0 + 0.1) - 1000.0) && !allows(sum, 0.101));
}

#[test]
fn a_decision_within_the_range_of_a_float_is_open() {
    let choice = |limit| {
        float(
            &format!(
                "%q = fdiv afn float %a, %b\n%c = fcmp olt float %q, {limit}\n%r = select i1 %c, float %a, float %b"
            ),
            "",
            [9.0, 3.0],
        )
    };
    assert!(choice("4.0").is_exact());
    assert_eq!(choice("3.0").why(), Some(Why::Rounding));
}

#[test]
fn poison_spreads_and_undef_does_not() {
    assert_eq!(values("%r = and i32 undef, 0", "", 1), [Ok(0)]);
    assert_eq!(values("%r = and i32 poison, 0", "", 1), [Err(Why::Poison)]);
    assert_eq!(values("%f = freeze i32 poison\n%r = sub i32 %f, %f", "", 1), [Ok(0)]);
    assert_eq!(values("%r = sub i32 undef, undef", "", 1), [Err(Why::Undefined)]);
    assert_eq!(
        values("%r = load i32, ptr addrspace(1) %own, !range !0", "!0 = !{i32 1, i32 5}", 1),
        [Err(Why::Poison)]
    );
}

#[test]
fn the_address_of_a_variable_is_open_but_distances_within_it_are_not() {
    let pointers = "%v = alloca [4 x i32], align 16, addrspace(5)\n%e = getelementptr i32, ptr addrspace(5) %v, i32 3\n\
                    %a = ptrtoint ptr addrspace(5) %v to i32\n%b = ptrtoint ptr addrspace(5) %e to i32\n";
    assert_eq!(values(&format!("{pointers}%r = add i32 %b, 0"), "", 1), [Err(Why::Address)]);
    assert_eq!(values(&format!("{pointers}%r = sub i32 %b, %a"), "", 1), [Ok(12)]);
    assert_eq!(values(&format!("{pointers}%r = and i32 %b, 15"), "", 1), [Ok(12)]);
}

#[test]
fn an_index_that_leaves_one_array_does_not_reach_the_next() {
    for index in [4, 1 << 15] {
        let body = format!(
            "%a = alloca [4 x i32], addrspace(5)\n%b = alloca [65536 x i32], addrspace(5)\n\
             %p = getelementptr i32, ptr addrspace(5) %a, i32 {index}\n%r = load i32, ptr addrspace(5) %p"
        );
        assert_eq!(kernel(&body, "", 1).problem.unwrap().kind, ProblemKind::OutOfBounds);
    }
}

#[test]
fn lanes_meet_again_after_a_branch_and_after_a_loop() {
    let body = "br label %head\nhead:\n%n = phi i32 [ 0, %entry ], [ %next, %latch ]\n%odd = trunc i32 %id to i1\n\
                br i1 %odd, label %side, label %latch\nside:\nbr label %latch\n\
                latch:\n%inside = call i32 @llvm.amdgcn.ballot.i32(i1 true)\n%next = add i32 %n, 1\n%done = icmp eq i32 %n, %id\n\
                br i1 %done, label %end, label %head\n\
                end:\n%after = call i32 @llvm.amdgcn.ballot.i32(i1 true)\n%high = shl i32 %after, 4\n%r = or i32 %high, %inside";
    assert_eq!(values(body, "", 4), [Ok(0xff), Ok(0xfe), Ok(0xfc), Ok(0xf8)]);
}

#[test]
fn what_is_read_from_an_inactive_lane_is_open() {
    assert_eq!(
        values("%r = call i32 @llvm.amdgcn.readlane.i32(i32 %id, i32 1)", "", 2),
        [Ok(1); 2]
    );
    assert_eq!(
        values("%r = call i32 @llvm.amdgcn.readlane.i32(i32 %id, i32 2)", "", 2),
        [Err(Why::Lanes); 2]
    );
}

#[test]
fn whole_wave_code_runs_in_the_inactive_lanes_too() {
    let body = "%all = call i32 @llvm.amdgcn.set.inactive.i32(i32 %id, i32 20)\n%sum = add i32 %all, 1\n\
                %next = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %sum, i32 257, i32 15, i32 15, i1 false)\n\
                %r = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %next)";
    assert_eq!(values(body, "", 2), [Ok(2), Ok(21)]);
}

#[test]
fn each_lane_calls_its_own_function() {
    let body = "%odd = trunc i32 %id to i1\n%f = select i1 %odd, ptr @twice, ptr @factorial\n%r = call i32 %f(i32 %id)";
    let rest = "define i32 @twice(i32 %n) {\n%r = add i32 %n, %n\nret i32 %r\n}\n\
                define i32 @factorial(i32 %n) {\n%zero = icmp eq i32 %n, 0\nbr i1 %zero, label %one, label %more\none:\nret i32 1\n\
                more:\n%m = sub i32 %n, 1\n%f = call i32 @factorial(i32 %m)\n%r = mul i32 %f, %n\nret i32 %r\n}";
    assert_eq!(values(body, rest, 5), [1, 2, 2, 6, 24].map(Ok));
}

#[test]
fn a_barrier_lets_wavefronts_exchange_values() {
    let body = "%mine = getelementptr i32, ptr addrspace(3) @shared, i32 %id\nstore i32 %id, ptr addrspace(3) %mine\n\
                call void @llvm.amdgcn.s.barrier()\n%other = xor i32 %id, 64\n\
                %theirs = getelementptr i32, ptr addrspace(3) @shared, i32 %other\n%r = load i32, ptr addrspace(3) %theirs";
    let expected: Vec<_> = (0..128).map(|id| Ok(id ^ 64)).collect();
    assert_eq!(values(body, "@shared = external addrspace(3) global [0 x i32]", 128), expected);
}

#[test]
fn what_an_atomic_finds_is_open_only_if_others_take_turns() {
    assert_eq!(
        values("%r = atomicrmw add ptr addrspace(1) %own, i32 5 monotonic", "", 2),
        [Ok(0); 2]
    );
    let shared = |operation| {
        let body = format!(
            "%p = getelementptr i32, ptr addrspace(1) %out, i32 9\n%r = atomicrmw {operation} ptr addrspace(1) %p, i32 %id monotonic"
        );
        kernel(&body, "", 4).stores
    };
    assert_eq!(shared("add")[&0].why(), Some(Why::Order));
    assert_eq!(shared("add")[&36], Scalar::exact(32, 6));
    assert_eq!(shared("xchg")[&36].why(), Some(Why::Order));
}

#[test]
fn a_branch_on_undef_sets_the_lane_adrift() {
    let seen =
        kernel("br i1 undef, label %a, label %b\na:\nbr label %b\nb:\n%r = add i32 1, 1", "", 1);
    assert_eq!(seen.adrift, [(0, Why::Undefined)]);
    assert!(matches!(seen.stores[&0].certainty, Certainty::Open(..)));
}

#[test]
fn a_long_run_and_an_unknown_intrinsic_are_no_faults() {
    let module = translate(
        "define void @spin() {\nbr label %again\nagain:\nbr label %again\n}\n\
         define float @direct(float %x) {\n%r = call float @llvm.amdgcn.lds.direct.load(i32 0)\nret float %r\n}\n\
         define void @typo() {\n%r = frob i32 1\nret void\n}",
    );
    let run = |name| launch(&prepare(&module, name), 1, &[], &mut Buffer(Vec::new())).0;
    assert!(matches!(run("spin").unwrap().end, End::StepLimit(_)));
    for (name, cause) in [("direct", "llvm.amdgcn.lds.direct.load"), ("typo", "found `frob`")] {
        assert!(
            matches!(run(name), Err(RunError::NotModelled { what, .. }) if what.contains(cause))
        );
    }
}

#[test]
fn a_fragment_shows_the_registers_that_it_leaves() {
    let module = wavesim_mir::read(
        "name: f\nbody: |\n  bb.0:\n    %a:_(s32) = COPY $vgpr0\n    %b:_(s8) = G_TRUNC %a\n    %c:_(s32) = G_ANYEXT %b\n\
         \x20   %d:_(s32) = G_ADD %c, %c\n    $vgpr7 = COPY %d\n",
    );
    let (_, seen) =
        launch(&prepare(&module.unwrap(), "f"), 1, &[&[0x1234]], &mut Buffer(Vec::new()));
    assert_eq!(
        (seen.results[&(0, 0)].bits & 0xff, seen.results[&(0, 0)].undefined_bits()),
        (0x68, 0xffff_ff00)
    );
}

#[test]
fn a_half_that_is_some_nan_is_no_one_bfloat() {
    let body = "%h = fdiv half 0.0, 0.0\n%c = bitcast half %h to bfloat\n%d = fsub bfloat %c, %c\n\
                %r = fpext bfloat %d to float";
    let difference = float(body, "", [0.0; 2]);
    assert!(allows(difference, 0.0) && allows(difference, f32::NAN));
}

#[test]
fn atomic_loads_alone_do_not_contend() {
    let body = "%p = getelementptr i32, ptr addrspace(1) %out, i32 9\n\
                %r = load atomic i32, ptr addrspace(1) %p monotonic, align 4";
    assert_eq!(values(body, "", 2), [Ok(0); 2]);
}

#[test]
fn floats_of_eight_bits_have_their_published_extremes() {
    let widened = |name: &str, byte: u32| {
        let body = format!("%r = call float @llvm.amdgcn.cvt.f32.{name}(i32 {byte}, i32 0)");
        float(&body, "", [0.0; 2]).float()
    };
    assert_eq!([widened("fp8", 0x7e), widened("fp8", 0x81)], [448.0, -1.0 / 512.0]);
    assert_eq!([widened("bf8", 0x7b), widened("bf8", 0x7c)], [57344.0, f64::INFINITY]);
    let pair =
        "%r = call i32 @llvm.amdgcn.cvt.pk.bf8.f32(float 1.125, float -1.375, i32 0, i1 true)";
    assert_eq!(values(pair, "", 1), [Ok(0xbe3c_0000)]);
}

#[test]
fn a_store_through_an_index_that_overflows_sets_the_lane_adrift() {
    let body = "%a = alloca [4 x i32], addrspace(5)\n%big = add i32 %id, 1073741824\n\
                %p = getelementptr inbounds i32, ptr addrspace(5) %a, i32 %big\n\
                store i32 1, ptr addrspace(5) %p\n%r = add i32 1, 1";
    assert_eq!(values(body, "", 1), [Err(Why::Poison)]);
    assert_eq!(values("store i32 1, ptr addrspace(1) poison\n%r = add i32 1, 1", "", 1), [Ok(2)]);
}

#[test]
fn a_bit_from_a_byte_with_other_bits_is_poison() {
    let body = |byte| {
        format!(
            "store i8 {byte}, ptr addrspace(1) %own\n%b = load i1, ptr addrspace(1) %own\n%r = zext i1 %b to i32"
        )
    };
    assert_eq!(values(&body(1), "", 1), [Ok(1)]);
    assert!(kernel(&body(3), "", 1).stores[&0].is_poison());
}

#[test]
fn a_mask_that_differs_between_lanes_is_open() {
    let body = |mask| {
        format!(
            "%w = zext i32 {mask} to i64\n%b = call i1 @llvm.amdgcn.inverse.ballot.i64(i64 %w)\n%r = zext i1 %b to i32"
        )
    };
    assert_eq!(values(&body("2"), "", 2), [Ok(0), Ok(1)]);
    assert_eq!(values(&body("%id"), "", 2), [Err(Why::Lanes); 2]);
}

#[test]
fn a_sum_of_floats_by_many_lanes_is_open() {
    let body = "%p = getelementptr i32, ptr addrspace(1) %out, i32 9\n\
                %old = atomicrmw fadd ptr addrspace(1) %p, float 1.5 monotonic\n%r = add i32 0, 0";
    assert_eq!(kernel(body, "", 1).stores[&36].float(), 1.5);
    assert_eq!(kernel(body, "", 3).stores[&36].why(), Some(Why::Order));
}

#[test]
fn a_waterfall_loop_gives_each_lane_its_turn() {
    let module = wavesim_mir::read(
        "name: f
body: |
  bb.0:
    %a:vgpr(s32) = COPY $vgpr0
    %all:sreg_64 = S_MOV_B64 $exec
  bb.1:
    %first:sreg_32(s32) = V_READFIRSTLANE_B32 %a, implicit $exec
    %same:vcc(s1) = G_ICMP intpred(eq), %first, %a
    %turn:sreg_64(s64) = G_INTRINSIC_CONVERGENT intrinsic(@llvm.amdgcn.ballot), %same
    %rest:sreg_64 = S_AND_SAVEEXEC_B64 %turn, implicit-def $exec, implicit-def $scc, implicit $exec
  bb.2:
    %twice:vgpr(s32) = G_ADD %first, %first
    $exec = S_XOR_B64_term $exec, %rest, implicit-def $scc
    SI_WATERFALL_LOOP %bb.1, implicit $exec
  bb.3:
    $exec = S_MOV_B64_term %all
  bb.4:
    $vgpr1 = COPY %twice
",
    );
    let (_, seen) =
        launch(&prepare(&module.unwrap(), "f"), 3, &[&[5, 7, 5]], &mut Buffer(Vec::new()));
    assert_eq!(
        [0, 1, 2].map(|lane| seen.results[&(lane, 0)]),
        [10, 14, 10].map(|sum| Scalar::exact(32, sum))
    );
}

#[test]
fn the_upper_half_of_one_value_changes_places_with_the_lower_of_another() {
    let member = |index| {
        let body = format!(
            "%other = add i32 %id, 100\n\
             %both = call {{ i32, i32 }} @llvm.amdgcn.permlane32.swap(i32 %id, i32 %other, i1 false, i1 false)\n\
             %r = extractvalue {{ i32, i32 }} %both, {index}"
        );
        let all = values(&body, "", 64);
        [all[1], all[33]]
    };
    assert_eq!([member(0), member(1)], [[Ok(1), Ok(101)], [Ok(33), Ok(133)]]);
}
