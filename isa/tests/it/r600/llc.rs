//! llc's objects against llc's own listings of them, as LLVM cannot disassemble this family.

use std::process::Command;

use object::LittleEndian as Le;
use object::elf::FileHeader32;
use object::read::elf::{FileHeader, SectionHeader};
use wavesim_isa::Chip;
use wavesim_isa::chip::R600Generation;
use wavesim_isa::r600::*;

use super::relist;

fn llc(chip: &str, ir: &str, file_type: &str) -> Vec<u8> {
    let input = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&input, ir).unwrap();
    let mut command = Command::new("llc-19");
    command.args(["-mtriple=r600", "-mcpu", chip, "-filetype", file_type, "-o", "-"]);
    let output = command.arg(input.path()).output().unwrap();
    assert!(output.status.success(), "{chip}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

fn section<'a>(file: &'a [u8], name: &str) -> &'a [u8] {
    let sections = FileHeader32::<Le>::parse(file).unwrap().sections(Le, file).unwrap();
    sections.section_by_name(Le, name.as_bytes()).unwrap().1.data(Le, file).unwrap()
}

/// An ALU instruction's name and the registers that it names, in llc's spelling.
fn summary(inst: &AluInst) -> Vec<String> {
    let name = match inst.op {
        AluOp::MulhiUint => "MULHI",
        AluOp::LdsXchgRet => "LDS_WRXCHG_RET",
        AluOp::LdsCmpXchgRet => "LDS_CMPST_RET",
        op => op.name(),
    };
    let register = |index, chan: Chan| format!("T{index}.{}", chan.letter().to_ascii_uppercase());
    let dest = (inst.writes_gpr() && !inst.dest.gpr.relative)
        .then(|| register(inst.dest.gpr.index, inst.dest.chan));
    let sources = inst.sources().iter().filter_map(|source| match source.select {
        Select::Gpr(index) if !source.relative => Some(register(index, source.chan)),
        _ => None,
    });
    [name.to_owned()].into_iter().chain(dest).chain(sources).collect()
}

/// The instruction lines of the ALU clauses in llc's listing.
fn alu_lines(listing: &str) -> Vec<&str> {
    let clauses = listing.split("ALU clause starting").skip(1);
    let lines =
        clauses.flat_map(|clause| clause.lines().skip(1).take_while(|l| l.starts_with('\t')));
    lines.filter(|line| line.starts_with("\t  ")).collect()
}

fn compare(chip: &str, ir: &str) {
    let file = llc(chip, ir, "obj");
    let object = Object::from_elf(&file).unwrap();
    let generation = object.generation().unwrap();
    assert_eq!(object.chip.name, chip);
    relist(&object);
    let written = object.to_elf().unwrap();
    for name in [".text", ".AMDGPU.config"] {
        assert!(section(&written, name) == section(&file, name), "{chip}: {name} differs");
    }

    let listing = String::from_utf8(llc(chip, ir, "asm")).unwrap();
    let mut lines = alu_lines(&listing).into_iter();
    for kernel in &object.kernels {
        let code = Code::decode(&kernel.words, generation).unwrap();
        assert_eq!(code.stray, [], "{chip}: {}", object.to_listing().unwrap());
        for inst in &code.cf {
            match &inst.operands {
                CfOperands::Fetch(clause) => clause.check(object.chip.r600().unwrap()).unwrap(),
                CfOperands::Alu(clause) => {
                    clause.check(generation).unwrap_or_else(|e| panic!("{chip}: {e} in {listing}"));
                    for group in &clause.groups {
                        compare_group(group, &mut lines);
                    }
                }
                _ => {}
            }
        }
    }
    assert_eq!(lines.next(), None);
}

fn compare_group<'a>(group: &AluGroup, lines: &mut impl Iterator<Item = &'a str>) {
    for (index, inst) in group.insts.iter().enumerate() {
        let line = lines.next().unwrap();
        assert_eq!(
            line.contains('*') || inst.op == AluOp::GroupBarrier,
            index + 1 == group.insts.len(),
            "{line}"
        );
        let mut rest = line;
        for part in summary(inst) {
            rest = rest.split_once(&part).unwrap_or_else(|| panic!("no {part} in {line}")).1;
        }
    }
}

#[test]
#[ignore = "needs LLVM"]
fn shaders_agree_on_every_chip() {
    for chip in Chip::all().iter().filter(|chip| chip.r600().is_some()) {
        compare(&chip.name, include_str!("shaders.ll"));
    }
}

#[test]
#[ignore = "needs LLVM"]
fn kernels_agree_from_evergreen_on() {
    let has_stores =
        |chip: &Chip| chip.r600().is_some_and(|c| c.generation >= R600Generation::Evergreen);
    for chip in Chip::all().iter().filter(|chip| has_stores(chip)) {
        compare(&chip.name, include_str!("kernels.ll"));
    }
}
