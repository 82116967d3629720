//! Fits loads and stores to a chip's addressing: displacements, whole words, and wide accesses.

use std::mem;

use rustc_hash::FxHashMap;

use crate::generic::capabilities::{AccessLimits, Capabilities};
use crate::generic::fold::{Old, Val, Vals, low_mask, split_constant};
use crate::generic::{Builder, Opcode};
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

/// Joins accesses that follow each other in memory, within each block: in pairs, for each of `sizes`
/// in turn. A load joins an earlier one and a store a later one, if no other access to that memory
/// is in the way.
pub(super) fn merge_neighbours(function: &mut Function, chip: Capabilities<'_>, sizes: [u32; 2]) {
    for position in 0..function.layout.len() {
        let block = function.layout[position];
        for bytes in sizes {
            let has_size = |inst: &&Inst| {
                inst.generic().is_some_and(is_access) && inst.memory[0].bytes() == bytes
            };
            if function[block].insts.iter().filter(has_size).count() > 1 {
                let insts = mem::take(&mut function[block].insts);
                function[block].insts = merge_pairs(function, insts, bytes, chip);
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
struct Pairs<'f> {
    build: Builder<'f>,
    /// What cuts a word up again, after the load of this number.
    cuts: FxHashMap<usize, Vec<Inst>>,
    insts: Vec<Option<Inst>>,
    /// The accesses that have no partner yet.
    loads: FxHashMap<Place, usize>,
    stores: FxHashMap<AddressSpace, (Place, usize)>,
    last_writes: FxHashMap<AddressSpace, usize>,
    /// No load moves to before this instruction.
    start: usize,
}

fn merge_pairs(
    function: &mut Function,
    insts: Vec<Inst>,
    bytes: u32,
    chip: Capabilities<'_>,
) -> Vec<Inst> {
    let mut pairs = Pairs {
        build: Builder::new(function),
        cuts: FxHashMap::default(),
        insts: Vec::with_capacity(insts.len()),
        loads: FxHashMap::default(),
        stores: FxHashMap::default(),
        last_writes: FxHashMap::default(),
        start: 0,
    };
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
    let mut merged = Vec::with_capacity(pairs.insts.len());
    for (index, inst) in pairs.insts.into_iter().enumerate() {
        merged.extend(inst);
        merged.extend(pairs.cuts.remove(&index).into_iter().flatten());
    }
    merged
}

/// Whether an access would still be aligned at twice its size. None needs more than a word's.
fn can_double(access: &Inst) -> bool {
    let memory = access.memory[0];
    memory.bytes() >= 4 || memory.align > memory.bytes()
}

impl Pairs<'_> {
    /// One access that does the work of two, of which `high` lies just after `low`. For parts of a
    /// word, the builder gets the code that cuts it up or puts it together.
    fn joined(&mut self, mut low: Inst, high: &Inst) -> Inst {
        let (build, bits) = (&mut self.build, low.memory[0].bits);
        build.line = low.line;
        if bits >= 32 {
            low.operands.insert_from_slice(low.results().len(), high.results());
            low.operands.extend_from_slice(&high.inputs()[3..]);
        } else if low.is(Opcode::LoadWords) {
            let word = build.function.new_value(Ty::S32);
            let lower = build.with_constant(Opcode::And, word, low_mask(bits) as i64);
            let upper = build.with_constant(Opcode::LShrMod, word, bits.into());
            build.copy(low.value(0), lower);
            build.copy(high.value(0), upper);
            low.operands[0] = Operand::def(word);
        } else {
            let lower = build.with_constant(Opcode::And, low.value(3), low_mask(bits) as i64);
            let upper = build.with_constant(Opcode::ShlMod, high.value(3), bits.into());
            low.operands[3] = build.op(Opcode::Or, Ty::S32, &[lower, upper]).into();
        }
        low.memory[0].bits *= 2;
        low.memory[0].flags &= high.memory[0].flags;
        low
    }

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
                if let Some(&index) = self.loads.get(&place.moved(distance))
                    && index >= start
                    && (distance < 0 || can_double(&load))
                    && let Some(other) =
                        self.insts[index].take_if(|it| distance > 0 || can_double(it))
                {
                    let [low, high] = if distance < 0 { [other, load] } else { [load, other] };
                    self.insts[index] = Some(self.joined(low, &high));
                    if !self.build.insts.is_empty() {
                        self.cuts.insert(index, mem::take(&mut self.build.insts));
                    }
                    self.loads.remove(&place.moved(distance));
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
                && let Some(other) = self.insts[index].take_if(|it| can_double(it))
            {
                store = self.joined(other, &store);
                self.insts.extend(self.build.insts.drain(..).map(Some));
            } else {
                self.stores.insert(place.space, (place, self.insts.len()));
            }
        }
        self.last_writes.insert(place.space, self.insts.len());
        self.insts.push(Some(store));
    }
}
