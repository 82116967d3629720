//! One numbering for every dword of every register, physical or virtual.

use std::ops::Range;

use cranelift_entity::EntityRef;

use wavesim_mir::{Common, Function, Inst, PhysReg, Reg, RegFile, RegOperand, VReg};

/// One dword of a register. The physical ones come first.
pub(crate) type Unit = usize;

pub(crate) const FILES: [RegFile; RegFile::COUNT] = {
    use RegFile::*;
    [Gpr, Sgpr, Vgpr, Agpr, Ttmp, Vcc, Exec, FlatScratch, M0, Scc]
};

/// The first unit of each file, and then the number of physical units.
const FILE_STARTS: [Unit; FILES.len() + 1] = {
    let mut starts = [0; FILES.len() + 1];
    let mut index = 0;
    while index < FILES.len() {
        assert!(FILES[index] as usize == index);
        starts[index + 1] = starts[index] + FILES[index].dwords() as usize;
        index += 1;
    }
    starts
};

/// How many units are physical.
pub(crate) const PHYSICAL_UNITS: usize = FILE_STARTS[FILES.len()];

/// The units of a physical register.
pub(crate) fn physical(reg: PhysReg) -> Range<Unit> {
    let (start, end) = (FILE_STARTS[reg.file as usize], FILE_STARTS[reg.file as usize + 1]);
    (start + usize::from(reg.first)).min(end)..(start + usize::from(reg.units().end)).min(end)
}

/// The dword that a physical unit is.
pub(crate) fn register(unit: Unit) -> PhysReg {
    let file = FILE_STARTS.partition_point(|&start| start <= unit) - 1;
    PhysReg::new(FILES[file], (unit - FILE_STARTS[file]) as u16, 1)
}

/// The units of one function.
pub(crate) struct Units {
    /// Where the units of each virtual register start, and then where the last end.
    starts: Vec<u32>,
    /// The physical registers that are followed, by file.
    files: [bool; RegFile::COUNT],
}

impl Units {
    /// A numbering for following the physical registers of `files`, and the virtual ones that are
    /// `wanted`. Other virtual registers have no units.
    pub fn new(function: &Function, files: &[RegFile], wanted: impl Fn(VReg) -> bool) -> Self {
        let mut this = Self::only_physical(files);
        let mut end = PHYSICAL_UNITS as u32;
        this.starts.extend(function.vregs.iter().map(|(vreg, data)| {
            end += if wanted(vreg) { data.class.dwords().into() } else { 0 };
            end
        }));
        this
    }

    pub fn only_physical(files: &[RegFile]) -> Self {
        Self { starts: vec![PHYSICAL_UNITS as u32], files: FILES.map(|file| files.contains(&file)) }
    }

    pub fn count(&self) -> usize {
        self.starts[self.starts.len() - 1] as usize
    }

    pub fn of_vreg(&self, vreg: VReg) -> Range<Unit> {
        match self.starts.get(vreg.index()..) {
            Some(&[start, end, ..]) => start as Unit..end as Unit,
            _ => 0..0,
        }
    }

    /// The units that an operand names; none for a register outside the files.
    #[inline]
    pub fn of(&self, operand: &RegOperand) -> Range<Unit> {
        match (operand.reg, operand.sub) {
            (Reg::Physical(reg), _) => physical(reg),
            (Reg::Virtual(vreg), None) => self.of_vreg(vreg),
            (Reg::Virtual(vreg), Some(sub)) => {
                let whole = self.of_vreg(vreg);
                let start = (whole.start + usize::from(sub.first_dword())).min(whole.end);
                start..(start + usize::from(sub.dwords())).min(whole.end)
            }
            _ => 0..0,
        }
    }

    #[inline]
    pub fn follows(&self, reg: Reg) -> bool {
        match reg {
            Reg::Physical(reg) => self.files[reg.file as usize],
            Reg::Virtual(vreg) => !self.of_vreg(vreg).is_empty(),
            _ => false,
        }
    }

    /// The destination and source of a copy that moves whole units one for one.
    pub fn plain_copy<'a>(&self, inst: &'a Inst) -> Option<(&'a RegOperand, &'a RegOperand)> {
        copy_sides(inst).filter(|(to, from)| {
            let sizes = (self.of(to).len(), self.of(from).len());
            sizes.0 == sizes.1 && sizes.0 > 0 && !from.is_undef() && !is_half(to) && !is_half(from)
        })
    }
}

/// The destination and source of a copy between registers.
pub(crate) fn copy_sides(inst: &Inst) -> Option<(&RegOperand, &RegOperand)> {
    let [to, from, ..] = &inst.operands[..] else { return None };
    inst.is(Common::Copy).then_some((to.reg()?, from.reg()?))
}

/// Whether an operand names only 16 bits of a unit.
pub(crate) fn is_half(operand: &RegOperand) -> bool {
    operand.sub.is_some_and(|sub| sub.half().is_some())
}
