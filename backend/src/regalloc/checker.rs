//! Confirms an assignment without the allocator's lifetimes, unit numbers or hints.
//!
//! The intuition: walk the program backwards, and remember for each physical dword which values
//! later instructions expect to find in it. A write meets the expectation for its own value. If any
//! other expectation remains, the write would destroy a value that is still needed.
//!
//! The rules, applied until the expectations at the blocks' entries stop growing:
//! - a read expects its value in the dword that was assigned to it;
//! - a write removes that expectation, and is a fault if the dword has another;
//! - `IMPLICIT_DEF`, and an `undef` write for the rest of its register, only remove expectations;
//! - a copy from a dword to itself changes nothing, so it is no fault;
//! - an early-clobber write is also a fault if the instruction reads the dword.
//!
//! It also confirms that each register lies where its class may.

use cranelift_entity::SecondaryMap;

use super::{Assignment, Registers};
use crate::CompileError;
use wavesim_mir::analysis::Cfg;
use wavesim_mir::tables::filled;
use wavesim_mir::{
    Block, Common, Function, Inst, Line, PhysReg, Reg, RegFile, RegFlags, RegOperand, SubReg, VReg,
};

/// A value, and the physical dword that should hold it. Code that names the dword itself expects
/// the value of no virtual register. It is one number, which sorts by the dword.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Expectation(u64);

impl Expectation {
    fn new(file: RegFile, dword: u16, value: Option<VReg>) -> Self {
        let value = value.map_or(0, |vreg| u64::from(vreg.as_u32()) + 1);
        Self((file as u64) << 48 | u64::from(dword) << 32 | value)
    }

    fn dword(self) -> u32 {
        (self.0 >> 32) as u32
    }
}

/// In order, and without repeats.
type Expectations = Vec<Expectation>;

pub(super) fn check(
    function: &Function,
    cfg: &Cfg,
    registers: &dyn Registers,
    assignment: &Assignment,
) -> Result<(), CompileError> {
    check_placements(function, registers, assignment)?;
    let mut is_shared = [false; RegFile::COUNT];
    assignment.values().flatten().for_each(|reg| is_shared[reg.file as usize] = true);
    let checker = Checker { function, registers, assignment, is_shared };
    let mut on_entry: SecondaryMap<Block, Option<Expectations>> = filled(function.blocks.len());
    let mut stale = SecondaryMap::with_default(true);
    while cfg.reverse_post_order().iter().any(|&block| stale[block]) {
        for &block in cfg.reverse_post_order().iter().rev() {
            if !std::mem::take(&mut stale[block]) {
                continue;
            }
            let mut expected = Expectations::new();
            for later in cfg.successors(block).iter().flat_map(|&next| &on_entry[next]) {
                expected.extend_from_slice(later);
            }
            if cfg.successors(block).len() > 1 {
                expected.sort();
                expected.dedup();
            }

            for inst in function[block].insts.iter().rev() {
                checker.step_back(inst, &mut expected)?;
            }
            if on_entry[block].as_ref() != Some(&expected) {
                on_entry[block] = Some(expected);
                cfg.predecessors(block).iter().for_each(|&before| stale[before] = true);
            }
        }
    }
    Ok(())
}

fn check_placements(
    function: &Function,
    registers: &dyn Registers,
    assignment: &Assignment,
) -> Result<(), CompileError> {
    for inst in function.insts() {
        for vreg in inst.regs().filter_map(|operand| operand.reg.virtual_reg()) {
            let class = function[vreg].class;
            let Some(placement) = registers.placement(class) else { continue };
            let is_valid = |reg: PhysReg| {
                (reg.file, reg.dwords) == (placement.file, class.dwords())
                    && reg.first % placement.stride == placement.phase
                    && reg.units().end <= registers.limit(reg.file)
            };
            if !assignment[vreg].is_some_and(is_valid) {
                return Err(fault(inst.line, format_args!("a {class} is where none may be")));
            }
        }
    }
    Ok(())
}

fn fault(line: Line, what: std::fmt::Arguments<'_>) -> CompileError {
    CompileError::internal(line, format!("register allocation is wrong: {what}"))
}

struct Checker<'a> {
    function: &'a Function,
    registers: &'a dyn Registers,
    assignment: &'a Assignment,
    /// For each file, whether a virtual register is in it. In the others nothing can go wrong.
    is_shared: [bool; RegFile::COUNT],
}

/// Where an operand lies, and whose value it names.
type Place = (PhysReg, Option<VReg>);

fn expectations((reg, value): Place) -> impl Iterator<Item = Expectation> {
    reg.units().map(move |dword| Expectation::new(reg.file, dword, value))
}

impl Checker<'_> {
    fn place(&self, reg: Reg, sub: Option<SubReg>) -> Option<Place> {
        match reg {
            Reg::Physical(reg) if self.is_shared[reg.file as usize] => Some((reg, None)),
            Reg::Virtual(vreg) => {
                let whole = self.assignment[vreg]?;
                Some((sub.map_or(whole, |sub| whole.part(sub)), Some(vreg)))
            }
            _ => None,
        }
    }

    /// Turns the expectations after `inst` into those before it.
    fn step_back(&self, inst: &Inst, expected: &mut Expectations) -> Result<(), CompileError> {
        let check = |reg, sub, expected: &Expectations| {
            self.place(reg, sub).map_or(Ok(()), |place| self.check_write(inst, place, expected))
        };
        let end = |reg, sub, expected: &mut Expectations| {
            let Some(place) = self.place(reg, sub) else { return };
            for met in expectations(place) {
                if let Ok(position) = expected.binary_search(&met) {
                    expected.remove(position);
                }
            }
        };
        if !inst.is(Common::ImplicitDef) && !self.is_idle_copy(inst) {
            inst.defs().try_for_each(|def| check(def.reg, def.sub, expected))?;
        }
        let clobbers = self.registers.clobbers(inst);
        clobbers.iter().try_for_each(|&reg| check(reg.into(), None, expected))?;
        inst.defs().for_each(|def| end(def.reg, def.sub.filter(|_| !def.is_undef()), expected));
        clobbers.iter().for_each(|&reg| end(reg.into(), None, expected));

        let keeps_other_half = |def: &RegOperand| def.sub.and_then(SubReg::half).is_some();
        for read in inst.regs().filter(|r| !r.is_undef() && (!r.is_def() || keeps_other_half(r))) {
            let Some(place) = self.place(read.reg, read.sub) else { continue };
            for read in expectations(place) {
                if let Err(position) = expected.binary_search(&read) {
                    expected.insert(position, read);
                }
            }
        }
        let mut early = inst.defs().filter(|def| def.flags.contains(RegFlags::EARLY_CLOBBER));
        early.try_for_each(|def| check(def.reg, def.sub, expected))
    }

    fn is_idle_copy(&self, inst: &Inst) -> bool {
        let reg = |side: Option<&RegOperand>| Some(self.place(side?.reg, side?.sub)?.0);
        inst.is(Common::Copy) && reg(inst.defs().next()) == reg(inst.uses().next())
    }

    fn check_write(
        &self,
        inst: &Inst,
        (reg, value): Place,
        expected: &[Expectation],
    ) -> Result<(), CompileError> {
        let reserved = if value.is_some() { self.registers.reserved() } else { &[] };
        for (dword, write) in reg.each_dword().zip(expectations((reg, value))) {
            let later = &expected[expected.partition_point(|it| it.dword() < write.dword())..];
            let mut sharing = later.iter().take_while(|other| other.dword() == write.dword());
            if sharing.any(|&other| other != write) || reserved.iter().any(|r| r.overlaps(dword)) {
                let name = &self.function.name;
                return Err(fault(
                    inst.line,
                    format_args!("`{name}` overwrites ${dword} while it is needed"),
                ));
            }
        }
        Ok(())
    }
}
