//! The runner at every SIMD level against the stepper, lane by lane, on random programs made of
//! what the runner has short cuts for.
//!
//! Wavefronts that run in lock step may settle a race differently from the stepper, so each has a
//! part of the buffer to itself. They share only the counters of atomic operations, and under the
//! sanitizers, which keep the stepper's order there, local memory.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use wavesim_core::gcn::{Action, Builder, Cost, Interface, Preload};
use wavesim_core::{
    Argument, Dispatch, Event, Level, LiveIn, Machine, Memory, Options, OutOfBounds, Outcome,
    Program, Provenance, Sanitize, Simd, gcn, r600, run,
};
use wavesim_isa::gcn::object::{EntryKind, FloatMode, Object};
use wavesim_isa::gcn::{Codec, Operand};
use wavesim_isa::{Target, WaveSize};

use crate::case::bytes_of;

const PROGRAMS: u64 = 150;
const STATEMENTS: usize = 24;

/// The size of local memory, and of the last wavefront's part of the buffer. Some addresses lie
/// beyond it.
const BYTES: u32 = 1000;

/// A wavefront's part starts this many bytes into the buffer for each work-item before it, with
/// work-groups counting as 128 of those, and after one work-group's share for the counters.
const ITEM_BYTES: u32 = 128;

/// Small numbers, the ends of the integers, denormal floats, and other floats with a NaN.
const CORNERS: [u32; 12] = [
    0,
    1,
    31,
    u32::MAX,
    1 << 31,
    0x7f_ffff,
    0x8000_0001,
    0x80_0000,
    0x3f00_0000,
    0xbf80_0000,
    0x7f80_0000,
    0x7fc0_0001,
];

/// Expands templates, in which `<a|b>` is either and `$x` is the template of that name.
struct Writer {
    random: Xoshiro256PlusPlus,
    rules: Vec<(char, &'static str)>,
}

impl Writer {
    fn new(seed: u64, rules: &[&[(char, &'static str)]]) -> Writer {
        Writer { random: SeedableRng::seed_from_u64(seed), rules: rules.concat() }
    }

    fn expand(&mut self, template: &str) -> String {
        let Some(start) = template.find(['<', '$']) else { return template.to_owned() };
        let (chosen, rest) = match template[start..].strip_prefix('$') {
            Some(name) => {
                let rule = self.rules.iter().find(|rule| name.starts_with(rule.0));
                (rule.unwrap().1, &name[1..])
            }
            None => {
                let (choices, rest) = template[start + 1..].split_once('>').unwrap();
                (*choices.split('|').collect::<Vec<_>>().choose(&mut self.random).unwrap(), rest)
            }
        };
        template[..start].to_owned() + &self.expand(chosen) + &self.expand(rest)
    }

    fn statements(&mut self, templates: &[&[&str]]) -> Vec<String> {
        let templates = templates.concat();
        let statement = |_| {
            let template = *templates.choose(&mut self.random).unwrap();
            self.expand(template)
        };
        (0..STATEMENTS).map(statement).collect()
    }

    fn values(&mut self, count: u32) -> Vec<u32> {
        let value = |_| match self.random.random_bool(0.6) {
            true => *CORNERS.choose(&mut self.random).unwrap(),
            false => self.random.random(),
        };
        (0..count).map(value).collect()
    }

    /// Runs `program` on random `registers`, and compares those, memory, warnings and counts.
    fn compare(&mut self, program: &Program, registers: &[String], listing: &str) {
        let lanes = program.target().wave().lanes();
        let sanitize = *[Sanitize::Off, Sanitize::Off, Sanitize::Warn, Sanitize::Fault]
            .choose(&mut self.random)
            .unwrap();
        let sizes = if sanitize == Sanitize::Off { [lanes, lanes - 7] } else { [128, 100] };
        let items = *sizes.choose(&mut self.random).unwrap();
        let groups = *[1, 2, 5, 17].choose(&mut self.random).unwrap();
        let last_part = (groups * 128 + (items - 1) / lanes * lanes) * ITEM_BYTES;
        let mut memory = Memory::new();
        let contents = self.values(251).into_iter().cycle().take((last_part + BYTES) as usize / 4);
        let buffer = memory.add("buffer", &bytes_of(&contents.collect::<Vec<_>>())).unwrap();
        let mut dispatch = Dispatch::linear(groups * items, items, vec![Argument::buffer(buffer)]);
        // With no register asked for, the runner may drop more results.
        if self.random.random() {
            dispatch.live_outs = registers.to_vec();
        }
        for register in registers.iter().cloned() {
            // Some stay undefined.
            if self.random.random_bool(0.9) {
                dispatch.live_ins.push(LiveIn { register, values: self.values(211) });
            }
        }
        let oob = if self.random.random_bool(0.8) { OutOfBounds::Warn } else { OutOfBounds::Fault };
        let options = |simd| Options { simd, oob, sanitize, ..Options::default() };
        let mut machine =
            Machine::new(program, &dispatch, memory.clone(), &options(Simd::PLAIN)).unwrap();
        let mut event = Event::default();
        while let Ok(true) = machine.advance(&mut event) {}
        let stepped = machine.outcome().expect(listing);
        for (level, simd) in Simd::available() {
            let mut memory = memory.clone();
            let outcome = run(program, &dispatch, &mut memory, &options(simd)).unwrap();
            let context =
                format!("{level}, {sanitize:?}, {groups} work-groups of {items} on\n{listing}");
            let summary = |outcome: &Outcome| {
                (outcome.fault.clone(), outcome.warnings.clone(), outcome.counts)
            };
            assert_eq!(summary(&outcome), summary(&stepped), "{context}");
            // Later wavefronts may have run on past a fault.
            if stepped.fault.is_none() {
                assert!(outcome == stepped, "the outcome differs: {context}");
                assert!(
                    memory.dwords(buffer) == machine.memory().dwords(buffer),
                    "memory differs: {context}"
                );
            }
        }
    }
}

const GCN_RULES: &[(char, &str)] = &[
    ('v', "v<1|2|3|4|5|6>"),
    ('V', "v[<1:2|2:3|3:4|4:5>]"),
    ('s', "s<8|9|10|11>"),
    ('S', "s[<8:9|10:11>]"),
    ('x', "<$v|$v|$s|3|-1|1.0>"),
    ('c', "<eq|lt|le|gt|ge>"),
    // An offset in v10: the same in all lanes, consecutive, strided, repeating, or scattered.
    (
        'a',
        "v_and_b32 v10, <63|63|15|48>, <v0|v0|v0|$v>; v_mul_u32_u24 v10, <0|4|4|4|8|16|2>, v10;
         v_xor_b32 v10, <0|0|0|4|0x100|0x300|1>, v10",
    ),
    ('o', "offset:<0|0|4|64|744|748|936>"),
];
const WAVE_64: &[(char, &str)] = &[
    ('m', "<vcc|s[8:9]|s[10:11]>"),
    ('b', "b64"),
    ('e', "exec"),
    ('k', "s[12:13]"),
    ('n', "s[20:21]"),
];
const WAVE_32: &[(char, &str)] =
    &[('m', "<vcc_lo|s8|s10>"), ('b', "b32"), ('e', "exec_lo"), ('k', "s12"), ('n', "s20")];

/// `SKIP` is the label of the next statement but one, and `BACK` that of an earlier one.
const GCN: &[&str] = &[
    "v_mov_b32 $v, $x",
    // A result with one use, which may overwrite it.
    "v_<and_b32|xor_b32|lshlrev_b32|lshrrev_b32|mul_lo_u32> v1, $x, $v; v_mov_b32 $v, $x;
     v_<or_b32|xor_b32|lshlrev_b32|mul_lo_u32> <v1|v1|v2>, <v1, $v|$x, v1>; v_mov_b32 <v1|$v>, $v",
    "v_xor_b32 v2, $x, $v; v_alignbit_b32 $v, v2, v2, <7|$v>",
    // Several loads by one row of addresses, which may change between them.
    "$a; ds_read_b32 $v, v10 $o; v_xor_b32 <v10|$v|$v>, 8, v10; ds_read_<b32 $v|u16 $v>, v10 $o",
    "v_<and_b32|or_b32|xor_b32|lshlrev_b32|lshrrev_b32|ashrrev_i32|mul_lo_u32|min_u32> $v, $x, $v",
    "v_<alignbit_b32|bfe_u32|fma_f32> $v, $v, $x, $v",
    "v_<add|sub|mul>_f32 $v, $x, <$v|-$v>",
    "v_cmp_$c_<u32|i32|f32> $m, $x, $v",
    "v_cmp_<ne_u32|nlt_f32|neq_f32> $m, $x, $v",
    "v_cmp_$c_u64 $m, $V, $V",
    "v_cndmask_b32 $v, <$v|7>, <$v|0>, $m",
    "s_<and|or|xor|andn2|orn2|cselect|lshl>_b32 $s, $s, <$s|5>",
    "s_<and|or|xor|andn2|orn2|cselect>_b64 $S, $S, $S",
    "s_lshl_b64 $S, $S, $s",
    "s_<add_u32|addc_u32|add_i32|sub_i32|mul_i32|lshr_b32|ashr_i32> $s, $s, <$s|5>",
    "s_cmp_<$c|lg>_<u32|i32> $s, <$s|1>",
    "s_cbranch_<scc0|scc1|vccz|vccnz|execz|execnz> SKIP",
    "s_branch SKIP",
    "s_add_u32 s14, s14, 1; s_cmp_lt_u32 s14, 4; s_cbranch_scc1 BACK",
    "s_<and|andn2|xor>_$b $e, $k, $m",
    "s_<and|andn2>_saveexec_$b $m, $m",
    "s_mov_$b $e, $k",
    "s_mov_$b $e, $k",
    "s_load_dwordx2 $S, s[4:5], <0|2|248>",
    "$a; ds_read_<b32|b32|b32|u8|i16> <$v|v10>, v10 $o; v_xor_b32 v6, v6, v10",
    "v_readfirstlane_b32 $s, $v",
    "s_barrier",
    "$a; ds_<add_u32|max_u32|add_rtn_u32 $v,|wrxchg_rtn_b32 $v,> v10, $v $o",
    "$a; ds_read_b64 $V, v10 $o",
    "$a; ds_write_<b32|b32|b16> v10, $v $o",
];
const GFX6: &[&str] = &[
    "v_<add|sub>_i32 $v, $m, $x, $v",
    "v_addc_u32 $v, $m, $v, $v, $m",
    "v_mac_f32 $v, $x, $v",
    "v_lshl_b64 v[1:2], $V, <2|31>; v_add_i32 <v1|v3>, vcc, $x, v1; v_addc_u32 <v2|v4>, vcc, v2, $v, vcc;
     v_cmp_eq_u32 vcc, $v, $v",
    "v_<lshl_b64|lshl_b64|lshr_b64> $V, <$V|$S>, <0|2|31|32|40|$v>",
    "v_cmpx_$c_u32 $m, $x, $v",
    "v_and_b32 v10, 12, $v; buffer_atomic_<add|add|swap> $v, v[10:11], s[16:19], 0 addr64 <glc|>",
    "s_mov_b32 m0, <-1|-1|0x200>",
    "$a; buffer_<load|store>_<dword $v|dword $v|dwordx2 $V>, v[10:11], s[4:7], <0|8> addr64 $o",
    "$a; buffer_<load_ubyte|load_sshort|store_byte> $v, v[10:11], s[4:7], 0 addr64 $o",
];
const GFX10: &[&str] = &[
    "v_<add|sub>_nc_u32 $v, $x, $v",
    "v_<add3|lshl_add>_u32 $v, $v, $x, $v",
    "v_add_co_u32 $v, $m, $x, $v",
    "v_add_co_ci_u32 $v, $m, $v, $v, $m",
    "v_mad_u64_u32 $V, null, $v, $x, $V",
    "v_lshlrev_b64 v[1:2], <2|31>, $V; v_add_co_u32 <v1|v3>, $n, $x, v1;
     v_add_co_ci_u32 v2, null, v2, $v, $n",
    "v_<lshlrev|lshrrev>_b64 $V, <0|2|31|32|40|$v>, <$V|$S>",
    "v_cmpx_$c_u32 $x, $v",
    "$a; scratch_store_<dword v10, $v|dwordx2 v10, $V>, off; scratch_load_dword $v, v10, off offset:<0|4>",
    "v_and_b32 v10, 12, $v; global_atomic_<add v10, $v, s[16:17]|add $v, v10, $v, s[16:17] glc>",
    "s_denorm_mode <0|1|2|3>",
    "$a; global_load_<dword $v|dword $v|dwordx2 $V|ushort $v>, v10, s[4:5] $o",
    "$a; global_store_<dword v10, $v|dwordx2 v10, $V>, s[4:5] $o",
    "$a; v_add_nc_u32 v10, s4, v10; <global_load_dword $v, v[10:11], off|flat_load_dword $v, v[10:11]>",
];

fn gcn_program(
    target: &Target,
    statements: &[String],
    mode: FloatMode,
    has_waits: bool,
) -> Program {
    let (codec, mut builder) = (Codec::new(target).unwrap(), Builder::new(target));
    let labels: Vec<_> = (0..statements.len() + 2).map(|_| builder.label()).collect();
    for (index, statement) in statements.iter().enumerate() {
        builder.place(labels[index]);
        for line in statement.split(';').map(str::trim) {
            let parsed = codec.parse(line).unwrap_or_else(|error| panic!("{line}: {error}"));
            let action = match parsed.symbol {
                Some("BACK") => Action::Branch(parsed.inst, labels[index.saturating_sub(5).max(1)]),
                Some(_) => {
                    Action::Branch(parsed.inst, labels[(index + 2).min(statements.len() - 1)])
                }
                None => Action::Machine(parsed.inst),
            };
            builder.push(Provenance::default(), Cost::Plain, [action]);
        }
    }
    let preloads = vec![
        (Operand::Sgpr(0), Preload::Arguments),
        (Operand::Sgpr(2), Preload::GroupId(0)),
        (Operand::Vgpr(0), Preload::ItemId(0)),
    ];
    let mut interface =
        Interface { kind: Some(EntryKind::Kernel), preloads, has_waits, ..Interface::default() };
    (interface.config.lds_bytes, interface.config.mode) = (BYTES, mode);
    interface.config.scratch_bytes = BYTES;
    let image = gcn::link(&Object::new(target.clone(), Default::default()), BYTES).unwrap();
    builder.finish("random", Level::Wave, interface, image)
}

fn gcn_levels_agree(chip: &str, wave: WaveSize, generation: &[&str], store: &str) {
    const START: &str = "s_load_dwordx2 s[16:17], s[0:1], 0; s_mov_b64 s[18:19], 0; s_mov_b64 s[6:7], 0;
                         v_readfirstlane_b32 s3, v0; s_add_u32 s2, s2, 1; s_lshl_b32 s2, s2, 7;
                         s_add_u32 s2, s2, s3; s_lshl_b32 s2, s2, 7; s_add_u32 s4, s16, s2; s_mov_b32 s5, s17;
                         s_mov_b32 m0, -1; s_mov_$b $k, $e;
                         v_mov_b32 v11, 0; s_mov_b32 s14, 0";
    const END: &str = "s_mov_$b $e, $k; v_mov_b32 v10, 0; ds_read_b32 v7, v10 offset:64;
                       v_xor_b32 v7, $s, v7; v_xor_b32 v7, $v, v7; v_xor_b32 v7, $v, v7; v_xor_b32 v7, $v, v7;
                       v_lshlrev_b32 v10, 2, v0;";
    let target = Target::named(chip).unwrap().with_wave(wave).unwrap();
    let vectors = (1..8).map(|number| format!("vgpr{number}"));
    let scalars = ["sgpr8", "sgpr9", "sgpr10", "sgpr11", "vcc_lo"].map(String::from);
    let registers: Vec<_> = vectors.chain(scalars).collect();
    for seed in 0..PROGRAMS {
        let masks = if wave == WaveSize::W64 { WAVE_64 } else { WAVE_32 };
        let mut writer = Writer::new(seed, &[GCN_RULES, masks]);
        let (start, end) = (writer.expand(START), writer.expand(END) + store + "; s_endpgm");
        let statements = [vec![start], writer.statements(&[GCN, generation]), vec![end]].concat();
        let kept = [FloatMode::F32_DENORMAL_INPUTS, FloatMode::F32_DENORMAL_OUTPUTS];
        let mode = [0, kept[0] | kept[1], kept[0], kept[1]][seed as usize % 4];
        let program = gcn_program(&target, &statements, FloatMode(mode), false);
        writer.compare(&program, &registers, &statements.join("\n"));
    }
}

#[test]
fn every_level_agrees_with_the_stepper_on_gfx6() {
    gcn_levels_agree(
        "tahiti",
        WaveSize::W64,
        GFX6,
        "buffer_store_dword v7, v[10:11], s[4:7], 0 addr64",
    );
}

#[test]
fn every_level_agrees_with_the_stepper_on_gfx10_at_both_wave_sizes() {
    const STORE: &str = "global_store_dword v10, v7, s[4:5]";
    gcn_levels_agree("gfx1031", WaveSize::W32, GFX10, STORE);
    gcn_levels_agree("gfx1031", WaveSize::W64, GFX10, STORE);
}

/// The runner leaves waits unwatched only where it can prove them right.
#[test]
fn every_level_finds_the_missing_waits_that_the_stepper_does() {
    const START: &str = "s_load_dwordx2 s[4:5], s[0:1], 0; v_mov_b32 v10, 0; s_mov_b32 s14, 0; s_waitcnt lgkmcnt(0);
                         v_mov_b32 v12, s4; v_mov_b32 v13, s5";
    const WAIT: &str = "s_waitcnt vmcnt(<0|0|1|2>) lgkmcnt(<0|0|1|2>)";
    const STATEMENTS: &[&str] = &[
        "<global_load_dword $v, v10, s[4:5]|flat_load_dword $v, v[12:13]|ds_swizzle_b32 $v, v0|s_load_dword $s, s[4:5], 0>",
        "v_xor_b32 v7, $s, $v",
        "s_cmp_eq_u32 s14, <0|1>; s_cbranch_scc1 SKIP",
        "s_add_u32 s14, s14, 1; s_cmp_lt_u32 s14, 4; s_cbranch_scc1 BACK",
        WAIT,
        WAIT,
    ];
    let target = Target::named("gfx1031").unwrap();
    for seed in 0..2 * PROGRAMS {
        let mut writer = Writer::new(seed, &[GCN_RULES]);
        let body = &writer.statements(&[STATEMENTS])[..10];
        let statements = [&[START.to_owned()], body, &["s_endpgm".to_owned()]].concat();
        writer.compare(
            &gcn_program(&target, &statements, FloatMode::KERNEL, true),
            &[],
            &statements.join("\n"),
        );
    }
}

const R600_RULES: &[(char, &str)] = &[
    ('r', "R<2|3>.<x|y|z|w>"),
    ('x', "<$r|$r|$r|1|0|20|CB0[2].y>"),
    ('c', "<E_INT|NE_INT|GT_INT|GE_INT|GT_UINT|GE_UINT>"),
    ('i', "<$j|$j|$j|MOV $r, $x|$t>"),
    ('t', "<CNDE_INT|BIT_ALIGN_INT|BFI_INT|MULADD_IEEE> $r, $r, $x, $r"),
    ('p', "PRED_SET<$c|$c|GT|NE> <_.x|_.x|$r>, $r, $x"),
    ('j', "<ADD_INT|SUB_INT|AND_INT|XOR_INT|LSHL|ASHR|MULLO_INT|SET$c|ADD|MIN_INT> $r, $r, $x"),
    // A byte offset in R4.x, as for GCN.
    (
        'a',
        "AND_INT R4.x, <R0.x|R0.x|R0.x|$r>, <63|63|15|48>; MULLO_INT R4.x, R4.x, <0|4|4|4|8|16>;
         ADD_INT R4.x, R4.x, <0|0|4|64|744|748|936>",
    ),
    ('m', "ALU {; $a; LDS_READ_RET _.x, R4.x; MOV $r, OQA_POP; LDS_WRITE _.x, R4.x, $r; }"),
];

/// `@` stands for the statement's number, and `&` joins a group.
const R600: &[&str] = &[
    "ALU {; $i; $i; $i; }",
    "ALU {; ADD_INT R2.x, R3.y, 1; & XOR_INT R3.y, R2.x, 5; SUB_INT $r, PV.x, PV.y; }",
    "ALU {; $p update_pred; $i pred=zero; $i pred=one; $p update_pred pred=one; $i pred=one; }",
    "ALU {; SET$c R3.w, $r, $x; PRED_SET<E|NE>_INT _.x, R3.w, 0 update_pred; $i pred=one; }",
    "ALU_PUSH_BEFORE {; $i; $p update_exec; }; JUMP done@ pop_count=1; $m; ALU_POP_AFTER {; $i; };
     done@: NOP",
    "ALU_PUSH_BEFORE {; $p update_exec; }; JUMP else@; ALU {; $i; }; else@: ELSE done@ pop_count=1;
     ALU {; $i; }; POP; done@: NOP",
    "ALU {; AND_INT R5.x, <$r|R1.x>, 3; }; LOOP_START_DX10 done@;
     top@: ALU_PUSH_BEFORE {; $i; SUB_INT R5.x, R5.x, 1; PRED_SETGT_INT _.x, 0, R5.x update_exec; };
     JUMP stay@ pop_count=1; LOOP_BREAK end@; POP;
     stay@: ALU_PUSH_BEFORE {; $p update_exec; }; JUMP on@ pop_count=1; LOOP_CONTINUE end@; POP;
     on@: ALU {; $i; }; end@: LOOP_END top@; done@: NOP",
    "$m",
    "ALU {; $i; GROUP_BARRIER; $i; }",
    "ALU {; $a; LDS_<ADD|XCHG>_RET _.x, R4.x, $r; MOV $r, OQA_POP; }",
    "ALU {; $a; ADD_INT R4.x, R4.x, R6.x; }; TEX {; VFETCH <R2.x|R3.x|R2.xy>, R4.x buffer=1
     format=<i32|i32|i8|i32x2>; }",
    "ALU {; $a; ADD_INT R4.x, R4.x, R6.x; LSHR R4.x, R4.x, 2; };
     MEM_RAT_CACHELESS STORE_RAW R<2|3>.<x___|x___|xy__>, R4",
];

#[test]
fn every_level_agrees_with_the_stepper_on_evergreen_at_both_wave_sizes() {
    for (seed, chip) in (0..PROGRAMS).zip(["cypress", "cedar"].into_iter().cycle()) {
        let mut writer = Writer::new(seed, &[R600_RULES]);
        let target = Target::named(chip).unwrap();
        let first_lane = -target.wave().lanes().cast_signed();
        let mut listing = format!(
            ".lds_dwords {}\nALU {{\nAND_INT R6.x, R0.x, {first_lane}\nADD_INT R6.y, R1.x, 1\n\
             MULADD_UINT24 R6.x, R6.y, 128, R6.x\nLSHL R6.x, R6.x, 7\nADD_INT R6.x, R6.x, CB0[2].y\n}}\n",
            BYTES / 4
        );
        for (index, statement) in writer.statements(&[R600]).iter().enumerate() {
            let line = statement.replace('\n', "").replace('@', &index.to_string());
            listing += &(line.replace(';', "\n").replace('&', "||") + "\n");
        }
        listing += "END\n";
        let object = wavesim_isa::r600::Object::from_listing(&listing, Some(target.chip()));
        let object = object.unwrap_or_else(|error| panic!("{error} in\n{listing}"));
        let registers = ["t2_xyzw", "t3_xyzw"].map(String::from);
        writer.compare(&r600::load(&object, 0, &target).unwrap(), &registers, &listing);
    }
}
