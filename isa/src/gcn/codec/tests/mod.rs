//! Every form of every row, with random operands: against itself, and against `llvm-mc`.

mod llvm;

use std::sync::Arc;

use rand::{Rng, RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::*;
use crate::Chip;
use crate::gcn::ParseErrorKind;

/// A chip of each instruction set, at each of its wavefront sizes.
fn targets() -> impl Iterator<Item = (&'static str, WaveSize)> {
    InstructionSet::all().flat_map(|set| {
        // LLVM 22 has dropped gfx940 and gfx941.
        let has_it = |chip: &&Arc<Chip>| {
            chip.gcn().is_some_and(|gcn| gcn.instruction_set() == Some(set))
                && !["gfx940", "gfx941"].contains(&chip.name.as_str())
        };
        let chip = Chip::all().iter().find(has_it).unwrap();
        let narrow = set.generation().traits().has_wave32.then_some(WaveSize::W32);
        narrow.into_iter().chain([WaveSize::W64]).map(|wave| (chip.name.as_str(), wave))
    })
}

fn codec(chip: &str, wave: WaveSize) -> Codec {
    Codec::new(&Target::named(chip).unwrap().with_wave(wave).unwrap()).unwrap()
}

fn cases(default: usize) -> usize {
    std::env::var("WAVESIM_CASES").map_or(default, |cases| cases.parse().unwrap())
}

/// A word whose bits are often mostly clear or mostly set, which reaches the special codes.
fn random_word(rng: &mut impl Rng) -> u32 {
    let [a, b, c] = [(); 3].map(|()| rng.next_u32());
    [a, a, a & b, a | b, a | b | c][rng.random_range(0..5)]
}

type Filter = fn(Codec, &Inst) -> bool;

/// Random words, with `value` in `place`.
fn random_words(place: Place, value: Place, rng: &mut impl Rng) -> [u32; 5] {
    let piece = |bits: Place, index: usize| bits.checked_shr(32 * index as u32).unwrap_or(0) as u32;
    std::array::from_fn(|index| random_word(rng) & !piece(place, index) | piece(value, index))
}

/// The bits that an encoding fixes, and what it fixes them to.
fn header_bits(codec: Codec, op: Op, encoding: Encoding) -> (Place, Place) {
    let mut header = Coder::writing(codec, op, 4);
    format::header(&mut header, encoding).unwrap();
    (header.explained(), coder::head_of(&header.into_words()))
}

/// A random instruction of one form: random words under its opcode, until some are legal.
fn sample(codec: Codec, op: Op, form: Form, keep: Filter, rng: &mut impl Rng) -> Inst {
    let encoding = codec.encoding(op, form).unwrap();
    let (place, header) = header_bits(codec, op, encoding);
    for _ in 0..200_000 {
        let dpp = [0xfa, 0xfa, 0xe9, 0xea][rng.random_range(0..4)];
        // What few random words would get right.
        let (hinted, hint) = match (form, encoding.format) {
            (Form::Sdwa, _) => (0x1ff, 0xf9),
            (Form::Dpp, _) => (0x1ff, dpp),
            (Form::WideDpp, _) => (0x1ff << 32, dpp << 32),
            (_, Format::Flat) => {
                let fields = &codec.dialect.flat;
                (fields.base, Place::from(fields.flat_base) << fields.base.trailing_zeros())
            }
            (_, Format::ScaledMatrix) => (0xf << 75, 1 << 75),
            _ => (0, 0),
        };
        let words = random_words(place | hinted, header | hint, rng);
        match codec.read_as(op, form, &words) {
            Ok((inst, _)) if keep(codec, &inst) => return inst,
            _ => {}
        }
    }
    panic!("no words decode as {op} in the {form:?} form on {}", codec.set);
}

/// This many instructions for each form of each row.
fn samples(codec: Codec, each: usize, keep: Filter) -> Vec<Inst> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(codec.wave.lanes().into());
    let forms = Op::all().flat_map(|op| op.forms(codec.set).map(move |form| (op, form)));
    let can_lead_pair = |op: Op| codec.wave == WaveSize::W32 && op.dual_opcode() < Some(16);
    let forms = forms.filter(|&(op, form)| form != Form::Dual || can_lead_pair(op));
    let repeated = forms.flat_map(|form| std::iter::repeat_n(form, each));
    repeated.map(|(op, form)| sample(codec, op, form, keep, &mut rng)).collect()
}

#[test]
fn every_form_survives_words_and_text() {
    let mut faults = String::new();
    for (chip, wave) in targets() {
        let codec = codec(chip, wave);
        for inst in samples(codec, cases(1), |_, _| true) {
            let text = codec.display(&inst);
            let decoded = codec.encode(&inst).and_then(|w| Ok((codec.decode(&w)?, w.len())));
            if !decoded.as_ref().is_ok_and(|((again, used), all)| *again == inst && used == all) {
                faults += &format!("{chip}: {text} decodes as {decoded:?}\n");
            }
            let parsed = codec.parse(&text).map(|parsed| parsed.inst);
            if parsed.as_ref() != Ok(&inst) {
                faults += &format!("{chip}: {text} parses as {parsed:?}\n");
            }
        }
    }
    assert!(faults.is_empty(), "{faults}");
}

#[test]
fn any_words_decode_or_are_refused() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    for (chip, wave) in targets() {
        let codec = codec(chip, wave);
        let mut decoded = 0;
        for _ in 0..cases(1) * 10_000 {
            let words = [(); 5].map(|()| random_word(&mut rng));
            let Ok((inst, length)) = codec.decode(&words[..rng.random_range(0..=5)]) else {
                continue;
            };
            assert_eq!(codec.decode(&words[..length - 1]), Err(CodecError::Truncated));
            assert_eq!(codec.decode(&codec.encode(&inst).unwrap()).unwrap().0, inst);
            decoded += 1;
        }
        assert!(decoded > 300, "only {decoded} random instructions on {chip}");
    }
}

#[test]
fn damaged_text_is_read_or_refused_at_a_column() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(2);
    let codec = codec("gfx1100", WaveSize::W32);
    let pieces =
        ["", "[", ")", "-", "|", ":", ",", "é", "99999999999999999999", "65535", "0x", "."];
    for inst in samples(codec, 1, |_, _| true) {
        let mut text = codec.display(&inst);
        let start = rng.random_range(0..text.len());
        let end = (start + rng.random_range(0..3)).min(text.len());
        text.replace_range(start..end, pieces[rng.random_range(0..pieces.len())]);
        match codec.parse(&text) {
            Ok(parsed) => assert!(codec.encode(&parsed.inst).is_ok(), "{text}"),
            Err(error) => assert!((1..=text.len() + 1).contains(&error.column), "{text}"),
        }
    }
}

/// The words are `llvm-mc`'s.
#[test]
fn text_as_a_person_writes_it() {
    let codec = codec("gfx1031", WaveSize::W32);
    for (text, words) in [
        ("V_MOV_B32 V0, 1.5", &[0x7e00_02ff, 0x3fc0_0000][..]),
        ("v_add_f32 v0, v1, s2", &[0xd503_0000, 0x0000_0501]),
        ("s_waitcnt lgkmcnt(2) & vmcnt(5)", &[0xbf8c_0275]),
        ("s_waitcnt 0", &[0xbf8c_0000]),
        ("s_movk_i32 s0, -5", &[0xb000_fffb]),
        ("s_load_dword s0, s[2:3], 0", &[0xf400_0001, 0xfa00_0000]),
        ("global_atomic_add v0, v1, v2, s[0:1] glc offset:-4", &[0xdcc9_8ffc, 0x0000_0201]),
    ] {
        assert_eq!(&codec.encode(&codec.parse(text).unwrap().inst).unwrap()[..], words, "{text}");
    }
}

#[test]
fn a_symbol_stands_for_a_target_or_a_literal() {
    let codec = codec("tahiti", WaveSize::W64);
    for (text, symbol, length) in [
        ("s_cbranch_execz .LBB0_2", ".LBB0_2", 1),
        ("s_add_u32 s0, s0, Table@rel32@lo+4", "Table@rel32@lo+4", 2),
    ] {
        let parsed = codec.parse(text).unwrap();
        assert_eq!(parsed.symbol, Some(symbol));
        assert_eq!(codec.encode(&parsed.inst).unwrap().len(), length);
        assert_eq!(codec.display_with(&parsed.inst, symbol), text);
    }
}

#[test]
fn faults_name_their_column_and_cause() {
    let codec = codec("tahiti", WaveSize::W64);
    for (text, column, message) in [
        ("  v_ad_f32 v0, v1, v2", 3, "gfx6 has no instruction `v_ad_f32`"),
        ("v_fmac_f32 v0, v1, v2", 1, "gfx6 has no instruction `v_fmac_f32`"),
        ("s_mov_b64 s[0:1], s2", 19, "expected an operand of 64 bits"),
        ("v_mov_b32 v0", 13, "expected an operand of 32 bits"),
        ("ds_read_b32 v0, v1 glc", 20, "unexpected `glc`"),
        ("s_mov_b64 s[1:2], 0", 1, "S_MOV_B64 cannot have this destination"),
        ("v_add_f32_e64 v0, s1, s2", 1, "V_ADD_F32 reads more than 1 scalar"),
        ("v_fma_f32 v0, v1, v2, 1.5", 1, "V_FMA_F32 cannot have this source"),
        ("s_add_u32 s0, 100, 200", 1, "S_ADD_U32 cannot have this second literal"),
        ("ds_read_b32 v0, v1 offset:65536", 1, "DS_READ_B32 cannot have this offset"),
    ] {
        let error = codec.parse(text).unwrap_err();
        assert!(error.to_string().starts_with(message), "{text}: {error}");
        assert_eq!(error.column, column, "{text}");
    }
    assert!(matches!(codec.parse(" ").unwrap_err().kind, ParseErrorKind::Expected(_)));
}

#[test]
fn bits_that_llvm_15_sets_to_no_purpose_are_passed_over() {
    for (chip, words, text) in [
        ("gfx90a", [0xe0a0_c000, 0], "buffer_wbl2"),
        ("gfx1030", [0xd778_1205, 0x4000_0505], "v_permlanex16_b32 v5, v5, s2, s0 op_sel:[0,1]"),
    ] {
        let codec = codec(chip, WaveSize::W64);
        assert_eq!(codec.display(&codec.decode(&words).unwrap().0).to_string(), text);
    }
}
