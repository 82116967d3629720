//! `--sanitize` on overruns of arrays and on races in global memory.

use std::process::Command;

use crate::common::Sandbox;

const BUILDS: [&str; 4] =
    ["--chip cypress", "--chip tahiti", "--chip gfx1031", "--chip tahiti --compiler llc-19"];

/// The message of the fault of a kernel with this body on each build, or an empty one.
fn reports(body: &str, launch: &str) -> Vec<String> {
    let source = format!(
        "constant int table[4] = {{3, 1, 4, 1}}; static void put(int *p, int i) {{ p[i] = 1; }}
        kernel void k(global int *out, local int *shared, local int *more, int n) {{
            int id = get_global_id(0), lid = get_local_id(0);
            {body}
        }}"
    );
    let sandbox = Sandbox::new(&[("k.cl", &source)]);
    let report = |build| {
        let arguments = "--arg i32:512=iota --arg local:256 --arg local:256";
        let run = format!("run k.cl {build} --sanitize --no-timing --json {arguments} {launch}");
        let ended = sandbox.sim(&run);
        assert!(ended.status < 2 && !ended.stderr.contains("warning"), "{ended:?}");
        ended.json()["fault"]["message"].as_str().unwrap_or_default().to_owned()
    };
    BUILDS.map(report).into()
}

#[test]
fn an_index_cannot_wrap_into_an_array_of_ir_or_leave_one_of_registers() {
    let ir = "@tile = addrspace(3) global [8 x i32] undef
        define amdgpu_kernel void @private(ptr addrspace(1) %out, i32 %i) {
          %a = alloca [8 x i32], addrspace(5)
          %p = getelementptr inbounds [8 x i32], ptr addrspace(5) %a, i32 0, i32 %i
          store volatile i32 1, ptr addrspace(5) %p
          ret void
        }
        define amdgpu_kernel void @local(ptr addrspace(1) %out, i32 %i) {
          %p = getelementptr inbounds i32, ptr addrspace(3) @tile, i32 %i
          store volatile i32 1, ptr addrspace(3) %p
          ret void
        }";
    let sandbox = Sandbox::new(&[("k.ll", ir)]);
    for (chip, kernel, name) in [
        ("cypress", "private", "%a"),
        ("tahiti", "private", "%a"),
        ("cypress", "local", "tile"),
        ("gfx1031", "local", "tile"),
    ] {
        let run = |index: i32| {
            let launch = format!("--kernel {kernel} --grid 1 --arg u32:1 --arg i32={index}");
            sandbox.sim(&format!("run k.ll --chip {chip} --sanitize {launch}"))
        };
        run(7).exits(0);
        for (index, place) in [(8, "offset 32 of"), (-1, "offset -4 of"), (1 << 30, "far outside")]
        {
            let said = run(index).exits(1).stderr;
            assert!(said.contains(&format!("{place} the {kernel} array `{name}`")), "{said}");
        }
    }
}

#[test]
fn a_variable_is_checked_with_the_values_that_the_launch_gives() {
    let ir = "@table = addrspace(1) global [4 x i32] zeroinitializer
        @index = addrspace(1) global i32 -1
        define amdgpu_kernel void @k() {
          %i = load i32, ptr addrspace(1) @index
          %p = getelementptr i32, ptr addrspace(1) @table, i32 %i
          store i32 1, ptr addrspace(1) %p
          ret void
        }";
    let run = |index: u32| {
        let file = format!(r#"(launch: (grid: [1]), variables: {{"index": "i32={index}"}})"#);
        Sandbox::new(&[("k.ll", ir), ("k.ron", &file)]).sim("run k.ll --chip gfx900 --sanitize")
    };
    run(3).exits(0);
    assert!(run(4).exits(1).stderr.contains("offset 16 of the global array `table`"));
}

#[test]
#[ignore = "needs clang 19, libclc and llc 19"]
fn an_overrun_is_seen_whatever_the_optimiser_makes_of_it() {
    for (body, good, bad, expected) in [
        (
            "int a[8] = {0}, b[8] = {0}; a[n] = 1; out[id] = a[lid % 8] + b[lid % 8];",
            7,
            8,
            "offset 32 of the private array `a`, which has 32 bytes (lane 0 of wavefront 0",
        ),
        // Nothing reads the array, so the optimiser removes it.
        ("int a[4]; put(a + 1, id == 70 ? n : 0);", 2, 3, "lane 6 of wavefront 0 of work-group 1"),
        (
            "local int a[64], b[32]; local int *p = lid & 1 ? a : b; a[lid] = b[lid / 2] = 0;
             barrier(CLK_LOCAL_MEM_FENCE); out[id] = p[n];",
            31,
            32,
            "a load of 4 bytes is out of bounds: offset 128 of the local array `b`",
        ),
        ("out[id] = table[n];", 3, 4, "offset 16 of the global array `table`, which has 16 bytes"),
        ("more[lid] = 0; shared[lid + n] = 1;", 0, 1, "offset 256 of the local array `shared`"),
    ] {
        let launch = |n| format!("--grid 128 --group 64 --wave 64 --arg i32={n}");
        assert_eq!(reports(body, &launch(good)), [""; 4], "{body}");
        for report in reports(body, &launch(bad)) {
            assert!(report.contains(expected) && report.contains(", k.cl:"), "{body}: {report}");
        }
    }
}

#[test]
#[ignore = "needs clang 19, libclc and llc 19"]
fn a_race_in_global_memory_names_both_accesses() {
    for (body, launch) in [
        ("int x = out[id + 1];\n out[id] = x;", "--grid 256 --group 128"),
        ("int x = out[0];\n out[0] = x + 1;", "--grid 32 --group 32"),
        // A barrier orders nothing between work-groups.
        (
            "out[id] = n; barrier(CLK_GLOBAL_MEM_FENCE);\n out[256 + id] = out[id ^ 64];",
            "--grid 128 --group 64",
        ),
        ("atomic_cmpxchg(out, 0, 1);\n out[1 + id] = out[0];", "--grid 256 --group 64"),
        ("if (id == 200) out[0] = 0;\n atomic_add(out, id);", "--grid 256 --group 64"),
    ] {
        for report in reports(body, &format!("{launch} --arg i32=0")) {
            let names = ["races with", "of argument 0", "k.cl:4", "k.cl:5"];
            assert!(names.iter().all(|name| report.contains(name)), "{body}: {report}");
        }
    }
}

#[test]
#[ignore = "needs clang 19, libclc and llc 19"]
fn what_is_ordered_or_harmless_is_no_race() {
    for body in [
        "int x = out[id ^ 1]; barrier(CLK_GLOBAL_MEM_FENCE); out[id] = x;",
        "((global uchar *)out)[id] += 1; ((global short *)out)[512 + id] *= 3;",
        "if (out[id] & 1) out[511] = 1;",
        "atomic_add(out + lid % 4, 1);",
        "int old = out[0], seen; while ((seen = atomic_cmpxchg(out, old, old + id)) != old) old = seen;",
        "if (lid == 0) *shared = 0; barrier(CLK_LOCAL_MEM_FENCE); int old = *shared, seen;
         while ((seen = atomic_cmpxchg(shared, old, old + id)) != old) old = seen;",
        // The last work-item to arrive reads what the others have published.
        "out[1 + id] = id; mem_fence(CLK_GLOBAL_MEM_FENCE); if (atomic_inc(out) == 255) out[300] = out[1];",
    ] {
        assert_eq!(reports(body, "--grid 256 --group 128 --arg i32=0"), [""; 4], "{body}");
    }
}

#[test]
#[ignore = "needs clang 19 and lld 19"]
fn the_lanes_of_a_wavefront_of_hip_may_rely_on_each_other_but_not_on_others() {
    let source = r#"struct dim3 { unsigned x, y, z; };
        extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
        __attribute__((global)) void swap(int *out, int partner, int shift) {
            __attribute__((shared)) int tile[128];
            int id = __builtin_amdgcn_workitem_id_x();
            (IS_LOCAL ? tile : out + 128)[id >> shift] = id;
            __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "wavefront");
            __builtin_amdgcn_wave_barrier();
            out[id] = (IS_LOCAL ? tile : out + 128)[(id ^ partner) >> shift];
        }"#;
    let sandbox = Sandbox::new(&[("k.hip", source)]);
    for define in ["-DIS_LOCAL=0", "-DIS_LOCAL=1"] {
        let hip = "-x hip --cuda-device-only -nogpuinc -nogpulib -O2 --no-gpu-bundle-output";
        let build = format!("{hip} --offload-arch=gfx90a {define} k.hip -o k.hsaco");
        sandbox.finish(Command::new("clang-19"), &build).exits(0);
        for code in ["k.hsaco", &format!("k.hip --chip gfx90a {define}")] {
            let fault = |partner: u32, shift: u32| {
                let launch = "--kernel swap --grid 128 --group 128 --arg i32:256";
                let values = format!("--arg i32={partner} --arg i32={shift}");
                let ended = sandbox.sim(&format!("run {code} --sanitize --json {launch} {values}"));
                assert!(ended.status < 2, "{ended:?}");
                ended.json()["fault"]["kind"].as_str().unwrap_or_default().to_owned()
            };
            assert_eq!([fault(63, 0), fault(0, 1)], ["", "race"], "{code} {define}");
            assert!(["race", "uninitialised"].contains(&&*fault(64, 0)), "{code} {define}");
        }
    }
}

#[test]
#[ignore = "needs clang 19 and libclc"]
fn the_manual_shows_what_its_commands_print() {
    let manual = include_str!("../../docs/sanitizers.md");
    let source = manual.split("```c\n").nth(1).unwrap().split("```").next().unwrap();
    let sandbox = Sandbox::new(&[("count.cl", source)]);
    let run = |line: &str| sandbox.sim(line.strip_prefix("sim ").unwrap()).exits(1);
    assert_eq!(sandbox.replay(manual, run), 2);
}
