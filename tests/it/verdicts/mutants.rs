//! Does `check` notice when one instruction of llc's code is made wrong?
//!
//! Only instructions whose results reach a store, an export, a return or a branch are changed,
//! and only in functions whose behaviour is defined. Some changes still leave the function as it was, so not every mutant can be
//! caught.
//!
//! `WAVESIM_MUTANTS` sets their number, and `WAVESIM_SUBJECTS` names a folder of `.ll` tests to take
//! the functions from in place of ours. The survivors are printed, and kept as files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use wavesim_driver::{Input, InputKind, LaunchFile, Llc, Settings, Source};
use wavesim_isa::gcn::{Form, Op, Space, Unit};
use wavesim_mir::gcn::{Field, Machine, Opcode, SiInst};
use wavesim_mir::{
    AddressSpace, Block, Function, Inst, MemFlags, MemOperand, Operand, PhysReg, Reg, RegFile,
};
use wavesim_verify::{Policy, Verdict};

use crate::common::setting;

/// Parts of names that tell two operations with the same operands apart.
const TWINS: [[&str; 2]; 12] = [
    ["ADD", "SUB"],
    ["AND", "OR"],
    ["XOR", "AND"],
    ["MIN", "MAX"],
    ["LSHR", "ASHR"],
    ["LSHL", "LSHR"],
    ["MUL", "ADD"],
    ["_LT_", "_LE_"],
    ["_GT_", "_GE_"],
    ["_EQ_", "_NE_"],
    ["UBYTE", "SBYTE"],
    ["FLOOR", "CEIL"],
];

const SOURCES: [Field; 3] = [Field::Src0, Field::Src1, Field::Src2];

type Dwords = BTreeSet<(RegFile, u16)>;

fn dwords<'a>(operands: impl Iterator<Item = &'a wavesim_mir::RegOperand>) -> Dwords {
    let registers = operands.filter_map(|operand| operand.reg.physical());
    registers.flat_map(|register| register.units().map(move |unit| (register.file, unit))).collect()
}

/// Whether the limits of accesses count among what they read.
#[derive(Clone, Copy, PartialEq)]
enum Limits {
    Count,
    Ignored,
}

/// What `inst` reads. A resource ends in its size, which a 64-bit address ignores, and its format.
/// M0 limits local memory.
fn inputs(inst: &Inst, limits: Limits) -> Dwords {
    let mut read = dwords(inst.uses().filter(|used| !used.is_undef()));
    let Some(Machine { op: Op::Memory(space, _), form, .. }) = inst.machine() else { return read };
    let base = dwords(inst.field(Field::Base).and_then(Operand::reg).into_iter());
    match (space, limits) {
        (Space::Buffer | Space::ScalarBuffer, Limits::Ignored) => {
            read = &read - &base.into_iter().skip(2).collect();
        }
        (Space::Buffer, Limits::Count) if form == Form::Addr64 => {
            read = &read - &base.into_iter().skip(2).take(1).collect();
        }
        (Space::Lds, Limits::Ignored) => read.retain(|dword| dword.0 != RegFile::M0),
        _ => {}
    }
    read
}

/// A function's own frame is observed only by its loads, and so is local memory that a kernel has
/// for itself.
fn is_observed_store(function: &Function, inst: &Inst) -> bool {
    let is_own = |space| {
        space == AddressSpace::PRIVATE
            || space == AddressSpace::LOCAL && function.info.local_bytes > Some(0)
    };
    let is_observed = |store: &MemOperand| {
        let is_load =
            |load: &MemOperand| load.space == store.space && load.flags.contains(MemFlags::LOAD);
        !is_own(store.space) || function.insts().flat_map(|inst| &inst.memory).any(is_load)
    };
    matches!(inst.op(), Some(Op::Memory(..)))
        && inst.results().is_empty()
        && inst.memory.iter().all(is_observed)
}

/// Whether the IR of function `name` names an address that is undefined or null, or takes a private
/// one from a launch. After an access there, any code would be right.
fn is_undefined(text: &str, name: &str) -> bool {
    let definition = text
        .split("\ndefine ")
        .skip(1)
        .find(|rest| rest.lines().next().is_some_and(|line| line.contains(&format!("@{name}("))));
    let own = definition.and_then(|rest| rest.split("\n}").next()).unwrap_or_default();
    let (header, body) = own.split_once('{').unwrap_or_default();
    let is_nowhere = |line: &str| {
        let pointers = [") undef", ") poison", ") null", "ptr undef", "ptr poison", "ptr null"];
        line.contains("store ") && pointers.iter().any(|pointer| line.contains(pointer))
    };
    body.lines().any(is_nowhere)
        || header.contains("amdgpu_kernel") && header.contains("addrspace(5)")
}

/// The instructions whose results reach something that is observed, as a fixed point backwards.
fn telling(function: &Function, limits: Limits) -> BTreeSet<(Block, usize)> {
    let mut needed_on_entry = vec![Dwords::new(); function.blocks.len()];
    let mut found = BTreeSet::new();
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in function.layout.iter().rev() {
            let successors = function[block].successors.iter();
            let mut needed: Dwords = successors
                .flat_map(|next| &needed_on_entry[next.as_u32() as usize])
                .copied()
                .collect();
            for (index, inst) in function[block].insts.iter().enumerate().rev() {
                let written = dwords(inst.defs());
                let is_export = inst.op().is_some_and(|op| op.row().class.unit() == Unit::Export);
                if inst.opcode.is_terminator()
                    || is_observed_store(function, inst)
                    || is_export
                    || !written.is_disjoint(&needed)
                {
                    found.insert((block, index));
                    needed = &(&needed - &written) | &inputs(inst, limits);
                }
            }
            let known = &mut needed_on_entry[block.as_u32() as usize];
            changed |= *known != needed;
            *known = needed;
        }
    }
    found
}

fn with_twin_operation(inst: &Inst, random: &mut Xoshiro256PlusPlus) -> Option<Inst> {
    let machine = inst.machine()?;
    let name = machine.op.to_string().to_ascii_uppercase();
    let swaps =
        TWINS.iter().flat_map(|&[a, b]| [(a, b), (b, a)]).filter(|(from, _)| name.contains(from));
    let twins =
        swaps.filter_map(|(from, to)| Op::named(&name.replacen(from, to, 1).to_ascii_lowercase()));
    let twins = twins.map(|op| Opcode::from(Machine { op, ..machine }));
    let fitting: Vec<_> =
        twins.filter(|twin| twin.layout() == Opcode::from(machine).layout()).collect();
    Some(Inst { opcode: (*fitting.choose(random)?).into(), ..inst.clone() })
}

fn with_other_operand(inst: &Inst, random: &mut Xoshiro256PlusPlus) -> Option<Inst> {
    let mut mutant = inst.clone();
    let field = *[Field::Offset, SOURCES[0], SOURCES[1], SOURCES[2]].choose(random)?;
    match mutant.field_mut(field)? {
        Operand::Imm(offset) if field == Field::Offset => *offset += 4,
        Operand::Imm(value) => *value ^= 1,
        Operand::Reg(operand) => {
            let register = operand
                .reg
                .physical()
                .filter(|own| matches!(own.file, RegFile::Vgpr | RegFile::Sgpr))?;
            let step = u16::from(register.dwords);
            let first = register.first.checked_sub(step).unwrap_or(register.first + step);
            operand.reg = Reg::Physical(PhysReg { first, ..register });
        }
        _ => return None,
    }
    Some(mutant)
}

/// A limit that is off by one stops nothing, so it becomes zero.
fn with_no_limit(inst: &Inst) -> Option<Inst> {
    let mut mutant = inst.clone();
    let old = std::mem::replace(mutant.field_mut(Field::Src0)?, Operand::Imm(0));
    (old != Operand::Imm(0)).then_some(mutant)
}

/// Changes or deletes one instruction, and says how.
fn mutate(function: &mut Function, random: &mut Xoshiro256PlusPlus) -> Option<String> {
    let is_work = |inst: &Inst| inst.machine().is_some() && !inst.opcode.is_terminator();
    let mut places = Vec::from_iter(telling(function, Limits::Count));
    places.retain(|&(block, index)| is_work(&function[block].insts[index]));
    let &(block, index) = places.choose(random)?;
    let inst = function[block].insts[index].clone();
    let mutant = match random.random_range(0..5) {
        0 => None,
        _ if !telling(function, Limits::Ignored).contains(&(block, index)) => {
            Some(with_no_limit(&inst)?)
        }
        1 | 2 => Some(with_twin_operation(&inst, random)?),
        _ => Some(with_other_operand(&inst, random)?),
    };
    let after =
        mutant.as_ref().map_or("nothing".into(), |mutant| function.show(mutant).to_string());
    let change = format!("{}\n  became {after}", function.show(&inst));
    function[block].insts.splice(index..=index, mutant);
    Some(change)
}

/// The verdict on a mutant of some function of `path` that agrees, and what the mutant was.
fn try_mutant(path: &Path, random: &mut Xoshiro256PlusPlus) -> Option<(Verdict, String)> {
    let mut settings = Settings::default();
    settings.compile.compiler = Some("llc-19".into());
    settings.stop_after = Some(Llc::LAST_MIR_PASS.into());
    let input = Input::open(path).ok()?;
    let compiled = Source::load(&input, &settings).ok()?;
    let (target, mut module) = (compiled.target(), compiled.module()?.clone());
    target.gcn()?;

    let mut launch = LaunchFile::default();
    let chosen = random.random_range(0..module.functions.len().max(1));
    let name = launch.launch.kernel.insert(module.functions.get(chosen)?.name.clone());
    if is_undefined(&std::fs::read_to_string(path).ok()?, name) {
        return None;
    }
    let mut settings = Settings::for_chip(&target.name);
    settings.target.wave = Some(target.wave());
    let verdict = |text: String| {
        let later = Input::new("later.mir", InputKind::Mir, text);
        wavesim_verify::check_pair(&input, &later, &settings, &launch, &Policy::default()).ok()
    };
    if verdict(module.to_string())?.verdict() != Verdict::Agree {
        return None;
    }
    let function = &mut module.functions[chosen];
    let change = (0..20).find_map(|_| mutate(function, random))?;
    let (name, text) = (function.name.clone(), module.to_string());
    let verdict = verdict(text.clone())?.verdict();
    let kept = Path::new(env!("CARGO_TARGET_TMPDIR"))
        .join(format!("{}.mir", crc32fast::hash(text.as_bytes())));
    if verdict < Verdict::Fault {
        std::fs::write(&kept, text).unwrap();
    }
    let (path, kept, chip, wave) =
        (path.display(), kept.display(), &target.name, target.wave().lanes());
    Some((
        verdict,
        format!("sim check {path} {kept} --chip {chip} --wave {wave} --kernel {name}\n  {change}"),
    ))
}

#[test]
#[ignore = "needs LLVM"]
fn nearly_every_wrong_instruction_is_noticed() {
    let own = PathBuf::from(super::CASES);
    let folder = std::env::var_os("WAVESIM_SUBJECTS").map_or(own, PathBuf::from);
    let mut paths = wavesim_verify::tests_in(&folder).unwrap();
    paths.retain(|path| InputKind::of_path(path) == Some(InputKind::Ir));
    let mut random = Xoshiro256PlusPlus::seed_from_u64(setting("WAVESIM_SEED").unwrap_or(0));
    paths.shuffle(&mut random);

    let wanted = setting("WAVESIM_MUTANTS").unwrap_or(40) as usize;
    let tries = paths.iter().cycle().take(20 * wanted);
    let mutants: Vec<_> =
        tries.filter_map(|path| try_mutant(path, &mut random)).take(wanted).collect();
    let survivors: Vec<_> = mutants.iter().filter(|mutant| mutant.0 < Verdict::Fault).collect();
    survivors.iter().for_each(|(verdict, description)| println!("{verdict:?}: {description}"));
    println!("{} of {} mutants are caught", mutants.len() - survivors.len(), mutants.len());
    assert_eq!(mutants.len(), wanted);
    assert!(4 * survivors.len() <= wanted);
}
