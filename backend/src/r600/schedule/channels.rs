//! Chooses the channel of each scalar, and estimates how many values each channel holds.
//!
//! A result's channel decides its slot, and a group can read only three registers of one channel,
//! so the choice belongs to the scheduler. The registers that a function needs are those of its
//! fullest channel.

use cranelift_entity::SecondaryMap;
use wavesim_isa::r600::Chan;

use crate::r600::edit::channel;
use crate::r600::frame::hidden_channels;
use wavesim_mir::tables::filled;
use wavesim_mir::{Function, Inst, Opcode, RegClass, RegOperand, VReg};

/// No slot or clause is worth a channel that holds this many more values than another.
const IMBALANCE: u32 = 6;

/// A value is taken to be live from its first write to the last read in scheduling order.
pub(super) struct Channels {
    live: [u32; 4],
    reads_left: SecondaryMap<VReg, u32>,
    is_live: SecondaryMap<VReg, bool>,
    /// The channel for the addresses and results of this block's fetches, if it has several.
    for_fetches: Option<Chan>,
}

impl Channels {
    /// Also pins the scalars that are copied to or from a physical register, so that the copy can go.
    pub fn new(function: &mut Function) -> Self {
        let mut this = Self {
            live: [0; 4],
            reads_left: filled(function.vregs.len()),
            is_live: filled(function.vregs.len()),
            for_fetches: None,
        };
        hidden_channels(function)
            .into_iter()
            .for_each(|hidden| this.live[hidden.chan.index()] += 1);
        let mut pins = Vec::new();
        for inst in function.insts() {
            inst.uses()
                .filter_map(|read| read.reg.virtual_reg())
                .for_each(|vreg| this.reads_left[vreg] += 1);
            if inst.is(Opcode::COPY) {
                let physical = inst.regs().find(|side| side.reg.physical().is_some());
                let chan = physical.and_then(|side| channel(function, side));
                pins.extend(inst.regs().find_map(|side| unpinned(function, side)).zip(chan));
            }
        }
        pins.into_iter().for_each(|(vreg, chan)| pin(function, vreg, Some(chan)));
        this
    }

    /// The channels, emptiest first. Of equals x is last, since stores and tests need it.
    pub fn by_room(&self) -> [Chan; 4] {
        let mut chans = [Chan::W, Chan::Z, Chan::Y, Chan::X];
        chans.sort_by_key(|chan| self.live[chan.index()]);
        chans
    }

    /// Whether a channel is not much fuller than the emptiest.
    pub fn has_room(&self, chan: Chan) -> bool {
        self.live.iter().all(|&other| self.live[chan.index()] <= other + IMBALANCE)
    }

    /// A fetch clause ends before a fetch whose address shares a register with an earlier result.
    /// In one channel the two cannot share a register, so a block's fetches all use the same.
    pub fn begin_block(&mut self, function: &mut Function, insts: &[Inst]) {
        let fetches = || insts.iter().filter(|inst| is_fetch(inst));
        self.for_fetches = fetches().nth(1).map(|_| self.by_room()[0]);
        for address in fetches().flat_map(Inst::uses) {
            if let Some(vreg) =
                unpinned(function, address).filter(|&vreg| self.reads_left[vreg] == 1)
            {
                pin(function, vreg, self.for_fetches);
            }
        }
    }

    /// The registers that the live values need.
    pub fn registers(&self) -> u32 {
        self.live.into_iter().fold(0, u32::max)
    }

    /// Accounts for an instruction that has been scheduled, giving its result a channel if it has none.
    pub fn issue(&mut self, function: &mut Function, inst: &Inst) {
        for operand in inst.defs() {
            if let Some(vreg) =
                unpinned(function, operand).filter(|_| !inst.is(Opcode::IMPLICIT_DEF))
            {
                let shared = self.for_fetches.filter(|&chan| is_fetch(inst) && self.has_room(chan));
                pin(function, vreg, shared.or(Some(self.by_room()[0])));
            }
        }
        for operand in inst.regs() {
            let Some(vreg) = operand.reg.virtual_reg() else { continue };
            self.reads_left[vreg] -= u32::from(!operand.is_def());
            let chans = match function[vreg].class {
                RegClass::GprChannel(chan) => usize::from(chan)..usize::from(chan) + 1,
                RegClass::Gpr(dwords @ 2..=4) => 0..dwords.into(),
                _ => continue,
            };
            let is_live = self.reads_left[vreg] > 0;
            if std::mem::replace(&mut self.is_live[vreg], is_live) != is_live {
                self.live[chans]
                    .iter_mut()
                    .for_each(|n| *n = if is_live { *n + 1 } else { *n - 1 });
            }
        }
    }
}

/// The scalar that `operand` names, if its channel is still open.
pub(super) fn unpinned(function: &Function, operand: &RegOperand) -> Option<VReg> {
    operand.reg.virtual_reg().filter(|&vreg| function[vreg].class == RegClass::Gpr(1))
}

pub(super) fn pin(function: &mut Function, vreg: VReg, chan: Option<Chan>) {
    function[vreg].class = chan.map_or(RegClass::Gpr(1), |chan| RegClass::GprChannel(chan as u8));
}

fn is_fetch(inst: &Inst) -> bool {
    matches!(inst.opcode, Opcode::R600(crate::r600::Opcode::Load(_)))
}
