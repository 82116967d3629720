//! Sets of physical registers, and where each holds a value that may still be read.
//!
//! Calls are taken to preserve every register. Exec is not followed: it always matters.

use std::ops::Range;

use bitvec::BitArr;
use cranelift_entity::SecondaryMap;

use super::query::Site;
use crate::analysis::Cfg;
use crate::mir::{Block, Function, Inst, PhysReg, RegFile, RegOperand, SubReg};

/// The files that a set can hold, each with its first bit.
const FILES: [(RegFile, usize); 7] = [
    (RegFile::Sgpr, 0),
    (RegFile::Ttmp, 106),
    (RegFile::Vcc, 122),
    (RegFile::FlatScratch, 124),
    (RegFile::M0, 126),
    (RegFile::Scc, 127),
    (RegFile::Vgpr, 128),
];

/// A set of physical dwords.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct RegSet(BitArr!(for 384, in u64));

impl RegSet {
    fn bits(reg: PhysReg) -> Range<usize> {
        let clamp = |dword: u16| usize::from(dword.min(reg.file.dwords()));
        let start = FILES.iter().find(|(file, _)| *file == reg.file);
        start.map_or(0..0, |(_, start)| start + clamp(reg.first)..start + clamp(reg.units().end))
    }

    pub fn insert(&mut self, reg: PhysReg) {
        Self::bits(reg).for_each(|bit| self.0.data[bit / 64] |= 1 << (bit % 64));
    }

    fn remove(&mut self, reg: PhysReg) {
        Self::bits(reg).for_each(|bit| self.0.data[bit / 64] &= !(1 << (bit % 64)));
    }

    pub fn overlaps(&self, reg: PhysReg) -> bool {
        Self::bits(reg).any(|bit| self.0.data[bit / 64] >> (bit % 64) & 1 == 1)
    }

    /// Every dword in the set, by file and in order.
    pub fn iter(&self) -> impl Iterator<Item = PhysReg> {
        self.0.iter_ones().filter_map(|bit| {
            let &(file, start) = FILES.iter().rfind(|(_, start)| *start <= bit)?;
            Some(PhysReg::new(file, (bit - start) as u16, 1))
        })
    }

    /// The dwords of `file` in the set, in order.
    pub fn dwords(&self, file: RegFile) -> impl Iterator<Item = PhysReg> {
        self.iter().filter(move |reg| reg.file == file)
    }

    /// One past the last dword of `file` in the set.
    pub fn end(&self, file: RegFile) -> u16 {
        self.dwords(file).last().map_or(0, |reg| reg.first + 1)
    }

    /// Turns the registers that are live after `inst` into those before it.
    fn step_back(&mut self, inst: &Inst) {
        overwritten(inst).for_each(|reg| self.remove(reg));
        needed(inst).for_each(|reg| self.insert(reg));
    }
}

impl FromIterator<PhysReg> for RegSet {
    fn from_iter<I: IntoIterator<Item = PhysReg>>(regs: I) -> Self {
        let mut set = Self::default();
        regs.into_iter().for_each(|reg| set.insert(reg));
        set
    }
}

fn overwritten(inst: &Inst) -> impl Iterator<Item = PhysReg> {
    inst.defs().filter_map(|def| def.reg.physical())
}

/// A write to half a dword needs the other half.
fn needed(inst: &Inst) -> impl Iterator<Item = PhysReg> {
    let reads = |r: &&RegOperand| !r.is_def() || r.sub.and_then(SubReg::half).is_some();
    inst.regs().filter(reads).filter(|r| !r.is_undef()).filter_map(|r| r.reg.physical())
}

/// The physical registers that are live at the two ends of each block.
pub(super) struct Liveness {
    pub on_entry: SecondaryMap<Block, RegSet>,
    on_exit: SecondaryMap<Block, RegSet>,
}

impl Liveness {
    pub fn new(function: &Function, cfg: &Cfg) -> Self {
        let table = || SecondaryMap::<Block, RegSet>::with_capacity(function.blocks.len());
        let (mut on_entry, mut on_exit, mut written) = (table(), table(), table());
        for &block in &function.layout {
            let insts = &function[block].insts;
            insts.iter().rev().for_each(|inst| on_entry[block].step_back(inst));
            written[block] = insts.iter().flat_map(overwritten).collect();
        }
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in cfg.reverse_post_order().iter().rev() {
                let before = on_entry[block];
                cfg.successors(block).iter().for_each(|&next| on_exit[block].0 |= on_entry[next].0);
                on_entry[block].0 |= on_exit[block].0 & !written[block].0;
                changed |= on_entry[block] != before;
            }
        }
        Self { on_entry, on_exit }
    }

    /// What is needed just before `site`, or at its block's end if it is past the last instruction.
    pub fn before(&self, function: &Function, site: Site) -> RegSet {
        let mut live = self.on_exit[site.block];
        function[site.block].insts[site.index..].iter().rev().for_each(|inst| live.step_back(inst));
        live
    }

    /// Whether any of `reg` is needed [`before`](Self::before) `site`. This looks only as far as
    /// the register's next use or write.
    pub fn is_live_before(&self, function: &Function, reg: PhysReg, site: Site) -> bool {
        reg.units().map(|first| PhysReg { first, dwords: 1, ..reg }).any(|dword| {
            let decides = |inst: &Inst| {
                let is_read = needed(inst).any(|other| other.overlaps(dword));
                (is_read || overwritten(inst).any(|other| other.overlaps(dword))).then_some(is_read)
            };
            let later = function[site.block].insts[site.index..].iter().find_map(decides);
            later.unwrap_or_else(|| self.on_exit[site.block].overlaps(dword))
        })
    }
}
