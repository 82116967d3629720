//! The vocabulary against text worked out by hand, and against what `llc` writes.

use std::collections::BTreeSet;
use std::fmt::Write as _;
use std::io::Write as _;
use std::process::{Command, Stdio};

use wavesim_isa::gcn::{self as isa, Codec, Flags, Form, Op, Select, Unused};
use wavesim_isa::{Target, WaveSize};

use super::*;
use crate::{self as mir, Function, Inst, Operand, PhysReg, RegFile};
use crate::{CompileError, SyntaxError};

fn read(line: &str) -> Result<Function, SyntaxError> {
    let text = format!("---\nname: f\nbody: |\n  bb.0:\n    {line}\n...\n");
    Ok(mir::read(&text)?.functions.remove(0))
}

/// Lowers with every virtual register at `v100` and every symbol at zero.
fn lower_for(target: &Target, function: &Function, inst: &Inst) -> Result<isa::Inst, CompileError> {
    let mut resolve = |operand: &Operand| {
        Ok(if operand.reg().is_some() { isa::Operand::Vgpr(100) } else { isa::Operand::Literal(0) })
    };
    lower(function, inst, target.gcn().unwrap().generation, &mut resolve)
}

fn lower_line(chip: &str, line: &str) -> isa::Inst {
    let function = read(line).unwrap();
    lower_for(&Target::named(chip).unwrap(), &function, function.insts().next().unwrap()).unwrap()
}

#[test]
fn names_print_as_they_were_read() {
    for name in [
        "V_CMPX_LT_U32_nosdst_e64",
        "V_FMA_F16_gfx9_t16_e64",
        "V_ADD_NC_U16_fake16_e64_dpp",
        "S_LOAD_DWORDX2_SGPR_IMM_ec",
        "S_AND_SAVEEXEC_B32_term",
        "S_BARRIER_SIGNAL_IMM",
        "BUFFER_ATOMIC_ADD_X2_VBUFFER_OFFEN_RTN",
        "GLOBAL_ATOMIC_MIN_F64_SADDR_RTN",
        "DS_CMPSTORE_RTN_B32_gfx9",
        "SI_SPILL_WWM_V32_RESTORE",
        "SI_INDIRECT_DST_V16",
        "EXP_DONE",
    ] {
        assert_eq!(Opcode::from_name(name).map(|opcode| opcode.to_string()).as_deref(), Some(name));
    }
    for name in
        ["V_ADD_F32", "S_MOV_B32_e32", "S_LOAD_DWORD", "BUFFER_LOAD_DWORD", "SI_SPILL_S7_SAVE"]
    {
        assert_eq!(Opcode::from_name(name), None, "{name}");
    }
}

#[test]
fn every_row_builds_an_instruction_with_its_own_name() {
    for op in Op::all().filter(|&op| machine::has_layout(op)) {
        let opcode = match op {
            Op::Image(op) => {
                Machine::image(op, wavesim_isa::chip::GcnGeneration::Gfx9, 4, 2).into()
            }
            _ => Opcode::from(op),
        };
        assert_eq!(Opcode::from_name(&opcode.to_string()), Some(opcode));
        assert!(opcode.build(WaveSize::W64, []).operands.len() >= opcode.layout().len());
    }
}

#[test]
fn building_and_shrinking_give_llvms_operands() {
    let function = read("S_ENDPGM 0").unwrap();
    let vgpr = |index| PhysReg::new(RegFile::Vgpr, index, 1);
    let operands =
        [Operand::def(vgpr(0)), Operand::def(PhysReg::VCC), Operand::Imm(1), vgpr(2).into()];
    let wide = Opcode::from(Op::V_ADD_CO_U32).build(WaveSize::W64, operands);
    let short =
        Opcode::from(Machine::new(Op::V_ADD_CO_U32, Form::E32)).rebuild(WaveSize::W64, &wide);
    assert_eq!(
        [wide, short].map(|inst| function.show(&inst).to_string()),
        [
            "$vgpr0, $vcc = V_ADD_CO_U32_e64 1, $vgpr2, 0, implicit $exec",
            "$vgpr0 = V_ADD_CO_U32_e32 1, $vgpr2, implicit-def $vcc, implicit $exec",
        ]
    );
}

#[test]
fn older_operand_lists_read_as_the_newest() {
    let store = "BUFFER_STORE_DWORD_OFFSET $vgpr0, $sgpr0_sgpr1_sgpr2_sgpr3, 0, 8, 1";
    let shift = "$vgpr0 = V_LSHLREV_B16_t16_e64";
    for (older, newest) in [
        (format!("{store}, 0, 0, implicit $exec"), format!("{store}, 0, implicit $exec")),
        (format!("{shift} 8, $vgpr1"), format!("{shift} 0, 8, 0, $vgpr1, 0")),
    ] {
        let function = read(&older).unwrap();
        assert_eq!(function.show(function.insts().next().unwrap()).to_string(), newest);
    }
    let message = |line: &str| read(line).unwrap_err().message;
    assert!(message(&format!("{store}, 1, 0")).contains("`tfe` is not modelled"));
    assert!(message("$sgpr0 = S_MOV_B32 1, 2").contains("takes 2 explicit operands, not 3"));
}

#[test]
fn offsets_become_bytes() {
    let load = "$sgpr0 = S_LOAD_DWORD_IMM $sgpr2_sgpr3, 9, 0";
    assert_eq!(lower_line("tahiti", load).address.offset, 36);
    assert_eq!(lower_line("fiji", load).address.offset, 9);
    let pair = lower_line("tahiti", "$vgpr0_vgpr1 = DS_READ2ST64_B32 $vgpr2, 1, 3, 0").address;
    assert_eq!((pair.offset, pair.second_offset), (256, 768));
    let signed = lower_line("fiji", "$vgpr0_vgpr1 = DS_READ2_B32 $vgpr2, -123, -122, 0").address;
    assert_eq!((signed.offset, signed.second_offset), (4 * 133, 4 * 134));
}

#[test]
fn a_negative_addend_of_a_wide_multiply_add_is_encoded_as_llc_does() {
    let words = |addend| {
        let line = format!("$vgpr0_vgpr1, $sgpr_null = V_MAD_U64_U32_e64 $vgpr2, 5, {addend}, 0");
        let codec = Codec::new(&Target::named("gfx1031").unwrap()).unwrap();
        codec.encode(&lower_line("gfx1031", &line)).unwrap()
    };
    assert_eq!(words(-384490387)[2..], [0xe915_246d]);
    assert_eq!(words(-3).len(), 2);
}

#[test]
fn halves_of_registers_become_selects() {
    let add = lower_line(
        "gfx1100",
        "$vgpr0_hi16 = V_ADD_F16_t16_e64 1, $vgpr1_lo16, 0, $vgpr2_hi16, 0, 0, 0",
    );
    assert_eq!((add.output.select, add.output.unused), (Select::Word1, Unused::Preserve));
    assert_eq!([add.src[0].select, add.src[1].select], [Select::Word0, Select::Word1]);
    assert_eq!(add.src[0].modifiers, isa::Modifiers::NEG);
    let load = lower_line("gfx1100", "$vgpr0_hi16 = DS_READ_U8_t16 $vgpr1, 0, 0");
    assert_eq!(load.op.to_string(), "DS_READ_U8_D16_HI");
}

#[test]
fn gfx11_compares_and_stores_in_the_other_order() {
    let sources = |name| lower_line("gfx1100", &format!("{name} $vgpr0, $vgpr1, $vgpr2, 0, 0")).src;
    let [compared, data, ..] = sources("DS_CMPST_B32");
    assert_eq!(sources("DS_CMPSTORE_B32")[..2], [data, compared]);
}

#[test]
fn sixteen_bit_fields_read_with_either_sign() {
    assert_eq!(lower_line("gfx1031", "S_SETREG_B32 $sgpr6, -2028").immediate, 0xf814);
    let constant = lower_line("tahiti", "$sgpr0 = S_MOVK_I32 65535").src[0].operand;
    assert_eq!(constant, isa::Operand::Constant(0xffff_ffff));
}

#[test]
fn a_dual_instruction_reads_before_it_writes() {
    let dual = "$vgpr0, $vgpr1 = V_DUAL_MOV_B32_e32_X_AND_B32_e32_gfx11 7, 15, $vgpr0";
    let function = read(dual).unwrap();
    assert_eq!(
        function.insts().map(|inst| function.show(inst).to_string()).collect::<Vec<_>>(),
        [
            "$vgpr1 = V_AND_B32_e32 15, $vgpr0, implicit $exec",
            "$vgpr0 = V_MOV_B32_e32 7, implicit $exec"
        ]
    );
}

/// A kernel for each type that applies many operations, both to values that differ by lane and
/// to uniform ones, and moves the results through every address space.
fn kernels() -> String {
    const INTEGER: &str =
        "add sub mul udiv srem shl ashr and xor llvm.smin llvm.umax llvm.uadd.sat";
    const FLOAT: &str = "fadd fsub fmul fdiv llvm.minnum llvm.copysign";
    let mut ir = String::from(include_str!("tests.ll"));
    for ty in [
        "i8",
        "i16",
        "i32",
        "i64",
        "<2 x i16>",
        "half",
        "float",
        "double",
        "<2 x half>",
        "<2 x float>",
    ] {
        let (operations, compare) =
            if ty.contains('i') { (INTEGER, "icmp slt") } else { (FLOAT, "fcmp ult") };
        let mut body = String::new();
        for (index, (operation, [a, b])) in
            operations.split(' ').flat_map(|o| [(o, ["%a", "%b"]), (o, ["%s", "%t"])]).enumerate()
        {
            let value = match operation.strip_prefix("llvm.") {
                Some(_) => format!("call {ty} @{operation}({ty} {a}, {ty} {b})"),
                None => format!("{operation} {ty} {a}, {b}"),
            };
            writeln!(
                body,
                "%v{index} = {value}\nstore volatile {ty} %v{index}, ptr addrspace(1) %at"
            )
            .unwrap();
        }
        let kernel = format!(
            "define amdgpu_kernel void @\"{ty}\"(ptr addrspace(1) %p, ptr addrspace(3) %l, T %s, T %t) {{
            %array = alloca [40 x T], addrspace(5)
            %id = call i32 @llvm.amdgcn.workitem.id.x()
            %at = getelementptr T, ptr addrspace(1) %p, i32 %id
            %private = getelementptr T, ptr addrspace(5) %array, i32 %id
            %a = load volatile T, ptr addrspace(1) %at
            %b = load volatile T, ptr addrspace(3) %l
            {body}
            %less = {compare} T %a, %b
            %pick = select {mask} %less, T %v0, T %v4
            store volatile T %pick, ptr addrspace(5) %private
            %back = load volatile T, ptr addrspace(5) %array
            store volatile T %back, ptr addrspace(3) %l
            ret void\n}}\n",
            mask = if ty.starts_with('<') { "<2 x i1>" } else { "i1" },
        );
        ir += &kernel.replace('T', ty);
    }
    ir
}

fn llc(version: u32, chip: &str, options: &[&str]) -> String {
    let mut child = Command::new(format!("llc-{version}"))
        .args(["-mtriple=amdgcn-amd-amdpal", &format!("-mcpu={chip}")])
        .args(options)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(kernels().as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "llc-{version} failed for {chip}");
    String::from_utf8(output.stdout).unwrap()
}

const LAST_PASS: &str = "-stop-after=branch-relaxation";

#[test]
#[ignore = "needs LLVM"]
fn every_opcode_of_llc_is_known() {
    let chips = [
        "tahiti", "fiji", "gfx900", "gfx90a", "gfx942", "gfx1010", "gfx1031", "gfx1100", "gfx1200",
    ];
    let stages =
        [&["-stop-after=amdgpu-isel"][..], &["-O0", "-stop-before=prologepilog"], &[LAST_PASS]];
    for (chip, version) in chips.into_iter().flat_map(|chip| [(chip, 19), (chip, 22)]) {
        let target = Target::named(chip).unwrap();
        for options in stages {
            for function in mir::read(&llc(version, chip, options)).unwrap().functions {
                mir::verify(&function).unwrap();
                for inst in function.insts() {
                    let unknown = matches!(inst.opcode, mir::Opcode::Unknown(_))
                        || inst.regs().any(|reg| matches!(reg.reg, mir::Reg::Unknown(_)));
                    assert!(!unknown, "llc-{version}, {chip}: {}", function.show(inst));
                    if inst.si().is_some_and(|opcode| opcode.equivalent().is_some()) {
                        lower_for(&target, &function, inst).unwrap();
                    }
                }
            }
        }
    }
}

#[test]
#[ignore = "needs LLVM"]
fn final_mir_lowers_to_the_instructions_of_llc() {
    for (chip, version) in [("tahiti", 19), ("tahiti", 22), ("gfx1031", 19), ("gfx1031", 22)] {
        let target = Target::named(chip).unwrap();
        let codec = Codec::new(&target).unwrap();
        let listing = llc(version, chip, &["-asm-verbose=false"]);
        let parsed = listing.lines().filter_map(|line| codec.parse(line).ok());
        let theirs: BTreeSet<_> =
            parsed.map(|parsed| codec.encode(&parsed.inst).unwrap()).collect();
        let mut compared = 0;
        // Stopping llc early changes which registers it saves around a call.
        let functions = mir::read(&llc(version, chip, &[LAST_PASS])).unwrap().functions;
        for function in functions.into_iter().filter(|f| !["flow", "callee"].contains(&&*f.name)) {
            for inst in function.insts().filter(|inst| inst.op().is_some()) {
                let lowered = lower_for(&target, &function, inst).unwrap();
                let words = codec.encode(&lowered).unwrap();
                assert!(theirs.contains(&words), "llc-{version}, {chip}: {}", function.show(inst));
                compared += usize::from(!lowered.op.row().has(Flags::HINT));
            }
        }
        assert!(compared > 1000);
    }
}
