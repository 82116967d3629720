//! The R600 family's texture instructions, interpolation, RATs and paired local accesses. The
//! expected values are worked out from the texels.

use serde_json::{Value, json};

use crate::common::Sandbox;

/// The report of a pixel shader over one quad, which does `body` and then exports R1.
fn run(body: &str, options: &str) -> Value {
    let listing = format!(".stage ps\n{body}\nEXPORT_DONE pixel0, R1.xyzw end_of_program\n");
    let command = format!("run ps.s --chip cypress --pixels 2,2 --json {options}");
    Sandbox::new(&[("ps.s", &listing)]).sim(&command).exits(0).json()
}

fn first_pixel(report: &Value) -> &Value {
    &report["exports"][0]["values"][0]
}

#[test]
fn each_kind_of_texture_instruction_finds_its_arguments() {
    // Two by two texels, and a second level of one.
    let bound = "--image 0=2x2,format=32_float,mips,data=f32:5=0,10,20,30,100 \
                 --sampler 0=linear,mip=linear,compare=less";
    let gradients = "SET_GRADIENTS_H R3.____, R2.x000\nSET_GRADIENTS_V R3.____, R2.0000\n\
                     SAMPLE_G R1.xyzw, R0.xy01 normalized=15";
    let red = |value| [value, 0.0, 0.0, 1.0];
    for (fetches, r2, expected) in [
        ("SAMPLE_L R1.xyzw, R2.xyzw normalized=15", "f32=0.5,0.5,0,0.5", red(57.5)),
        ("SAMPLE_LZ R1.xyzw, R2.xyzw offset_x=2", "f32=0.5,0.5,0,0", red(10.0)),
        ("SAMPLE_LB R1.xyzw, R0.xy01 normalized=15", "f32=0", red(100.0)),
        ("SAMPLE_C_LZ R1.xyzw, R2.xyzw normalized=15", "f32=0.5,0.5,0,25", [0.25; 4]),
        ("GATHER4 R1.yzxw, R2.xyzw normalized=15", "f32=0.5,0.5,0,0", [20.0, 30.0, 10.0, 0.0]),
        ("LD R1.xyzw, R2.xyzw", "u32=1,1,0,0", red(30.0)),
        ("GET_GRADIENTS_V R1.xyzw, R0.xy01", "u32=0", [0.0, 0.5, 0.0, 0.0]),
        (gradients, "f32=1", red(100.0)),
    ] {
        let report = run(&format!("TEX {{\n{fetches}\n}}"), &format!("{bound} --reg t2_xyzw={r2}"));
        assert_eq!(*first_pixel(&report), json!(expected), "{fetches}");
    }
}

#[test]
fn a_pair_of_slots_interpolates_a_channel() {
    let body = "ALU {
           INTERP_ZW _.x, R0.y, PARAM1.x
        || INTERP_ZW _.y, R0.x, PARAM1.x
        || INTERP_ZW R1.z, R0.y, PARAM1.x
        || INTERP_ZW R1.w, R0.x, PARAM1.x
           INTERP_LOAD_P0 R1.x, PARAM1.z
           INTERP_LOAD_P20 R1.y, PARAM1.z
        }";
    let report = run(body, "--attribute 1=f32=0,0,1,0,0,0,5,8,0,0,41,0");
    let expected =
        [[12.0, 2.0], [14.0, 6.0], [32.0, 2.0], [34.0, 6.0]].map(|[z, w]| [1.0, 40.0, z, w]);
    assert_eq!(report["exports"][0]["values"], json!(expected));
}

#[test]
fn a_paired_local_access_fills_both_queues() {
    let body = ".lds_dwords 4
        ALU {
          LDS_WRITE_REL 0, 1.0, 2.0 lds_offset=2
          LDS_READ2_RET 8, 0
          LDS_XCHG_REL_RET 0, 3.0, 4.0 lds_offset=2
          MOV R1.x, OQA_POP
          MOV R1.y, OQB_POP
          LDS_READ_REL_RET 0 lds_offset=2
          MOV R1.z, OQB_POP
          MOV R1.w, OQB_POP
        }";
    assert_eq!(*first_pixel(&run(body, "")), json!([2.0, 1.0, 2.0, 4.0]));
}

#[test]
fn any_rat_and_any_fetch_buffer_can_be_bound() {
    let body = "MEM_RAT STORE_RAW R0.x, R2 rat=3
        MEM_RAT ADD R3.x, R4 rat=5
        MEM_RAT STORE_TYPED R0.xyzw, R2 rat=7
        TEX {
          VFETCH R1.xyzw, R4.x buffer=9 format=25 number=norm fetch_type=vertex
        }";
    let options = "--reg t2_x=iota --reg t2_y=0 --reg t3_x=5 --reg t4_x=1 --resource 9=u32=0,0xc00003ff \
                   --rat 3=f32:4 --rat 5=u32:2 --rat 7=image:2x1,format=8_8_unorm";
    let report = run(body, options);
    let buffers = [0, 1, 2].map(|index| &report["buffers"][index]["values"]);
    assert_eq!(json!(buffers), json!([[0.25, 0.75, 0.25, 0.75], [0, 20], [64, 64, 191, 64]]));
    // Format 25 has ten bits for each colour, and two for alpha.
    assert_eq!(*first_pixel(&report), json!([1.0, 0.0, 0.0, 1.0]));
}
