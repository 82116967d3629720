//! Fits loads and stores to a chip's addressing: displacements, whole words, and wide accesses.

use std::mem;

use rustc_hash::FxHashMap;

use crate::generic::Opcode;
use crate::generic::capabilities::{AccessLimits, Capabilities};
use crate::generic::fold::{Old, Val, Vals, low_mask, split_constant};
use wavesim_mir::{AddressSpace, Function, Inst, MemFlags, MemOperand, Operand, Operands, Ty};

pub(super) fn is_access(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::LoadWords | Opcode::StoreWords)
}

/// Moves constants from an access's offset to its displacement, and does by whole words what the
/// chip cannot do by bytes.
pub(super) fn legalize<'f>(old: Old<'f, '_>, chip: Capabilities<'_>) -> Vals<'f> {
    let (memory, first) = (old.inst.memory[0], old.inst.results().len());
    let limits = chip.limits(memory);
    let base = old.inst.operands[first].vreg().map_or(Operand::Imm(0), |_| old.get(first).into());
    let (offset, displacement) = (old.get(first + 1).defined(), old.inst.number(first + 2));
    let data: Vals<'f> =
        old.sources().filter(|&source| source > first + 2).map(|source| old.get(source)).collect();
    let emit = |offset: Val<'f>, displacement: u32, data: &[Val<'f>], memory: MemOperand| {
        let (offset, displacement) = displace(offset, displacement, memory, limits);
        let address = [base, offset.into(), Operand::Imm(displacement.into())];
        let inputs: Operands =
            address.into_iter().chain(data.iter().map(|&word| word.into())).collect();
        match data {
            [] => old.folder.inst(
                Opcode::LoadWords,
                &[Ty::S32; 4][..memory.bits.div_ceil(32) as usize],
                inputs,
                Some(memory),
            ),
            _ => old.folder.inst(Opcode::StoreWords, &[], inputs, Some(memory)),
        }
    };
    if memory.bytes() >= limits.fewest_bytes {
        return emit(offset, displacement, &data, memory);
    }
    let address = offset + displacement;
    let (word_address, shift, mask) =
        (address & !3, address << 3, offset.like(low_mask(memory.bits)));
    let word = MemOperand { bits: 32, align: 4, ..memory };
    let loaded = emit(
        word_address,
        0,
        &[],
        MemOperand { flags: (memory.flags - MemFlags::STORE) | MemFlags::LOAD, ..word },
    )[0];
    match data[..] {
        [] => Vals::from((loaded >> shift) & mask),
        _ => emit(
            word_address,
            0,
            &[(loaded & !(mask << shift)) | ((data[0] & mask) << shift)],
            word,
        ),
    }
}

/// An equal offset and displacement, with as much in the displacement as the chip allows.
fn displace(
    offset: Val<'_>,
    displacement: u32,
    memory: MemOperand,
    limits: AccessLimits,
) -> (Val<'_>, u32) {
    let (rest, constant) = split_constant(offset);
    let total = (constant as u32).wrapping_add(displacement);
    // Indexed registers are addressed by the word.
    let is_aligned =
        memory.space != AddressSpace::PRIVATE || total.is_multiple_of(limits.fewest_bytes);
    if total <= limits.max_displacement && is_aligned && (limits.wraps || rest.is_non_negative()) {
        (rest, total)
    } else {
        (offset, displacement)
    }
}

/// Joins accesses of whole words that follow each other in memory, within each block. A load
/// joins an earlier one and a store a later one, if no other access to that memory is in the way.
pub(super) fn merge_neighbours(function: &mut Function, chip: Capabilities<'_>) {
    for &block in &function.layout {
        let insts = &mut function.blocks[block].insts;
        // Each round joins pairs: words, then pairs of words.
        for bytes in [4, 8] {
            if insts.iter().filter(|inst| inst.generic().is_some_and(is_access)).count() > 1 {
                *insts = merge_pairs(mem::take(insts), bytes, chip);
            }
        }
    }
}

/// Where an access lies, and which of the accesses there it may join.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Place {
    space: AddressSpace,
    address: [Operand; 2],
    displacement: i64,
    is_invariant: bool,
}

impl Place {
    fn of(access: &Inst) -> Self {
        let memory = access.memory[0];
        let inputs = access.inputs();
        Self {
            space: memory.space,
            address: [inputs[0], inputs[1]],
            displacement: inputs[2].imm().unwrap_or(0),
            is_invariant: memory.flags.contains(MemFlags::INVARIANT),
        }
    }

    fn moved(self, bytes: i64) -> Self {
        Self { displacement: self.displacement + bytes, ..self }
    }
}

/// Joins accesses of one size in pairs.
#[derive(Default)]
struct Pairs {
    insts: Vec<Option<Inst>>,
    /// The accesses that have no partner yet.
    loads: FxHashMap<Place, usize>,
    stores: FxHashMap<AddressSpace, (Place, usize)>,
    last_writes: FxHashMap<AddressSpace, usize>,
    /// No load moves to before this instruction.
    start: usize,
}

fn merge_pairs(insts: Vec<Inst>, bytes: u32, chip: Capabilities<'_>) -> Vec<Inst> {
    let mut pairs = Pairs { insts: Vec::with_capacity(insts.len()), ..Pairs::default() };
    for inst in insts {
        match inst.generic() {
            Some(opcode) if is_access(opcode) && !inst.memory[0].is_ordered() => {
                let memory = inst.memory[0];
                let may_join = memory.bytes() == bytes && chip.limits(memory).most_bytes > bytes;
                if opcode == Opcode::LoadWords {
                    pairs.load(inst, may_join);
                } else {
                    pairs.store(inst, may_join);
                }
                continue;
            }
            Some(opcode) if !opcode.is_pure() => {
                pairs.start = pairs.insts.len();
                pairs.stores.clear();
            }
            _ => {}
        }
        pairs.insts.push(Some(inst));
    }
    pairs.insts.into_iter().flatten().collect()
}

/// One access that does the work of two, of which `high` lies just after `low`.
fn joined(mut low: Inst, high: &Inst) -> Inst {
    low.operands.insert_from_slice(low.results().len(), high.results());
    low.operands.extend_from_slice(&high.inputs()[3..]);
    low.memory[0].bits *= 2;
    low.memory[0].flags &= high.memory[0].flags;
    low
}

impl Pairs {
    fn load(&mut self, load: Inst, may_join: bool) {
        let place = Place::of(&load);
        let mut start = self.start;
        if !place.is_invariant {
            self.stores.remove(&place.space);
            start = start.max(self.last_writes.get(&place.space).copied().unwrap_or(0));
        }
        if may_join {
            let bytes = i64::from(load.memory[0].bytes());
            for distance in [-bytes, bytes] {
                if let Some(index) = self.loads.remove(&place.moved(distance))
                    && index >= start
                    && let Some(other) = self.insts[index].take()
                {
                    self.insts[index] = Some(if distance < 0 {
                        joined(other, &load)
                    } else {
                        joined(load, &other)
                    });
                    return;
                }
            }
            self.loads.insert(place, self.insts.len());
        }
        self.insts.push(Some(load));
    }

    fn store(&mut self, mut store: Inst, may_join: bool) {
        let place = Place::of(&store);
        let previous = self.stores.remove(&place.space);
        if may_join {
            let below = place.moved(-i64::from(store.memory[0].bytes()));
            if let Some((other, index)) = previous
                && other == below
                && let Some(other) = self.insts[index].take()
            {
                store = joined(other, &store);
            } else {
                self.stores.insert(place.space, (place, self.insts.len()));
            }
        }
        self.last_writes.insert(place.space, self.insts.len());
        self.insts.push(Some(store));
    }
}
