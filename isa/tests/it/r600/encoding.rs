//! Words to instructions and back.

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use wavesim_isa::chip::R600Generation;
use wavesim_isa::r600::*;
use wavesim_isa::{Chip, Stage};

use super::{assemble, first_code, relist};

const CHIPS: [&str; 4] = ["rv670", "rv770", "cypress", "cayman"];

fn bare(words: &[u32], chip: &str) -> Object {
    let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    Object::from_words(&bytes, Chip::named(chip).unwrap(), Stage::Compute).unwrap()
}

fn generation(chip: &str) -> R600Generation {
    Chip::named(chip).unwrap().r600().unwrap().generation
}

/// The words are llc 19's for `out[0] = (int)x`.
#[test]
fn a_listing_assembles_to_the_words_of_llc() {
    let text = "
        ALU {
            TRUNC      R0.w, CB0[2].z
            FLT_TO_INT R0.x, PV.w
         || LSHR       R1.x, CB0[2].y, 2
        }
        MEM_RAT_CACHELESS STORE_RAW R0.x, R1 end_of_program
        END";
    let expected = [
        [0x8000_0004, 0xA00C_0000, 0x0080_2020, 0x95E0_1000, 0, 0x8020_0000, 0, 0],
        [0x8000_0882, 0x6000_0890, 0x0000_0CFE, 0x0000_2810, 0x801F_A482, 0x0020_0B10, 2, 0],
    ];
    assert_eq!(assemble("cypress", text).kernels[0].words, expected.concat());
}

/// A program with each operation that the generation has.
fn every_operation(generation: R600Generation) -> impl Iterator<Item = Code> {
    let alu = |op| {
        let sources = [Source::gpr(1, Chan::Y), Source::gpr(2, Chan::Z), Source::gpr(3, Chan::W)];
        let dest = if AluOp::is_lds(op) { Dest::masked(Chan::X) } else { Dest::gpr(4, Chan::X) };
        let insts = [AluInst::new(op, dest, &sources[..op.source_count()])].into_iter().collect();
        let groups = vec![AluGroup { insts, ..AluGroup::default() }];
        CfOperands::Alu(AluClause { groups, ..AluClause::default() })
    };
    let fetch = |op| {
        let insts = vec![FetchInst::new(op, Gpr::new(0), Gpr::new(0))];
        CfOperands::Fetch(FetchClause { address: None, insts })
    };
    let mut insts = Vec::new();
    insts.extend(
        AluOp::ALL.iter().map(|&op| (op.opcode(generation), CfInst::with(CfOp::Alu, alu(op)))),
    );
    insts.extend(
        FetchOp::ALL.iter().map(|&op| (op.opcode(generation), CfInst::with(CfOp::Tex, fetch(op)))),
    );
    insts.extend(RatOp::ALL.iter().map(|&op| {
        (op.opcode(generation), CfInst::with(CfOp::MemRat, CfOperands::Rat(RatWrite::new(op))))
    }));
    insts.extend(CfOp::ALL.iter().map(|&op| match op.format() {
        CfFormat::Alu => (op.opcode(generation), CfInst::with(op, alu(AluOp::Mov))),
        CfFormat::Fetch => (op.opcode(generation), CfInst::with(op, fetch(FetchOp::Vfetch))),
        _ => (op.opcode(generation), CfInst::new(op)),
    }));
    let present = insts.into_iter().filter(|(opcode, _)| opcode.is_some());
    present.map(|(_, inst)| Code::new(vec![inst, CfInst::padding()]))
}

#[test]
fn every_row_decodes_as_itself() {
    for chip in CHIPS {
        for mut code in every_operation(generation(chip)) {
            code.place_clauses();
            let words = code.encode(generation(chip)).unwrap();
            assert_eq!(Code::decode(&words, generation(chip)).unwrap(), code, "{chip}");
        }
    }
}

#[test]
fn any_words_survive_a_listing() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let (mut decoded, mut tried) = (0, 0);
    for chip in CHIPS {
        for code in every_operation(generation(chip)) {
            let mut words = code.encode(generation(chip)).unwrap();
            words.extend([0; 4].map(|_: u32| rng.random::<u32>()));
            for _ in 0..8 {
                let index = rng.random_range(0..words.len() - 4);
                words[index] ^= 1 << rng.random_range(0..32) | 1 << rng.random_range(0..32);
                if let Ok(code) = Code::decode(&words, generation(chip)) {
                    assert_eq!(code.encode(generation(chip)).unwrap(), words);
                    decoded += 1;
                }
                relist(&bare(&words, chip));
                tried += 1;
            }
        }
    }
    assert!(decoded * 4 > tried, "only {decoded} of {tried} mutants decode");
}

#[test]
fn a_clause_too_long_for_its_count_is_found_whole() {
    let text = format!("ALU {{\n{}}}\nEND", "MOV R0.x, R1.x\n".repeat(143));
    let object = assemble("cayman", &text);
    assert_eq!(object.kernels[0].words[1] >> 18 & 0x7F, 14);
    let CfOperands::Alu(clause) = &first_code(&object).cf[0].operands else { panic!() };
    assert_eq!(clause.check(R600Generation::Cayman).unwrap_err().cause, Cause::LongAluClause(143));
}

#[test]
fn malformed_words_are_refused_by_address() {
    let message =
        |words: &[u32]| Code::decode(words, generation("cypress")).unwrap_err().to_string();
    assert!(message(&[9, 0xA000_0000]).contains("address 0 lies outside"));
    assert!(message(&[1, 0xA000_0000, 0, 0xC90]).contains("middle of the group at address 1"));
    assert!(
        message(&[0, 0, 0, 0x8300_0000]).contains("address 1: evergreen has no CF instruction")
    );
}

const TWO_KERNELS: &str = r#"
    .kernel first
    .stack_size 3
    .lds_dwords 64
        ALU {
            MOV R0.x, @"odd name"+4
         || MOV R0.y, @shared
        }
        END
    .kernel second
    .stage ps
    .stack_size 0
        END
    .data "odd name"
    .align 8
        .bytes 1, 2, 3, 4, 5
    .data shared
    .align 16
    .exported
        .words 7, @"odd name"
"#;

#[test]
fn symbols_resolve_to_offsets_in_the_text() {
    // The second kernel starts at 256 and is one instruction long.
    let image = assemble("cypress", TWO_KERNELS).link().unwrap();
    assert_eq!(image.kernels[0][8..], [264 + 4, 272]);
    assert_eq!(image.bytes[264..269], [1, 2, 3, 4, 5]);
    assert_eq!(image.bytes[272..], [7, 0, 0, 0, 8, 1, 0, 0]);
}

#[test]
fn an_object_survives_elf_and_a_listing() {
    for chip in CHIPS {
        let object = assemble(chip, TWO_KERNELS);
        assert_eq!(Object::from_elf(&object.to_elf().unwrap()).unwrap(), object);
        relist(&object);
    }
}

#[test]
fn a_damaged_file_never_panics() {
    let file = assemble("cypress", TWO_KERNELS).to_elf().unwrap();
    let mut refused = 0;
    for index in 0..file.len() {
        for byte in [0, 0x7F, 0xFF] {
            let mut damaged = file.clone();
            damaged[index] = byte;
            let used = Object::from_elf(&damaged)
                .and_then(|o| o.to_listing().and(o.to_elf()).and(o.link()));
            refused += usize::from(used.is_err());
        }
    }
    assert!(refused > 100);
}
