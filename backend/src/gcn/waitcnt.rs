//! Inserts `s_waitcnt`: the hardware does not wait for memory by itself.
//!
//! A forward analysis follows the operations that may be in flight, each with how many later ones
//! share its counter. Where a counter's operations finish in order, that many may still be
//! outstanding once it is done; otherwise the counter must reach zero. A *soft* wait is only a
//! request, and is dropped where nothing is in flight.

use cranelift_entity::SecondaryMap;
use wavesim_isa::gcn::{Class, Counter, Flags, Op, Space, WaitCounts};

use super::asm::{Asm, MaskOp};
use super::{Field, Machine, SiInst, Special, Tags, abi, query};
use crate::{Bug, CompileError, Context};
use wavesim_mir::analysis::{Cfg, Cycles};
use wavesim_mir::tables::filled;
use wavesim_mir::{AddressSpace, Block, CompileStage, Function, Inst, MemFlags, Operand, PhysReg};

/// The counters that `s_waitcnt` itself has fields for.
const PACKED: [Counter; 3] = [Counter::Vm, Counter::Exp, Counter::Lgkm];

const SEPARATE: [(Counter, Op); 6] = [
    (Counter::Sample, Op::S_WAIT_SAMPLECNT),
    (Counter::Vm, Op::S_WAIT_LOADCNT),
    (Counter::Exp, Op::S_WAIT_EXPCNT),
    (Counter::Lgkm, Op::S_WAIT_DSCNT),
    (Counter::Vs, Op::S_WAIT_STORECNT),
    (Counter::Km, Op::S_WAIT_KMCNT),
];
const WITH_LOCAL: [(Counter, Op); 2] =
    [(Counter::Vm, Op::S_WAIT_LOADCNT_DSCNT), (Counter::Vs, Op::S_WAIT_STORECNT_DSCNT)];

/// What to insert in a block, before the instruction at each index.
type Plan = Vec<(usize, Vec<Inst>)>;

/// Asks that every earlier memory access be complete at this point.
pub(super) fn request_idle(asm: &mut Asm) {
    let mut counts = WaitCounts::default();
    (counts[Counter::Vm], counts[Counter::Lgkm]) = (Some(0), Some(0));
    counts[Counter::Vs] = asm.generation.traits().has_store_counter.then_some(0);
    counts[Counter::Km] = asm.generation.traits().has_scalar_counter.then_some(0);
    counts[Counter::Sample] = asm.has(Op::S_WAIT_SAMPLECNT).then_some(0);
    write_waits(asm, counts, Tags::SOFT);
}

fn write_waits(asm: &mut Asm, counts: WaitCounts, tags: Tags) {
    if asm.generation.traits().has_scalar_counter {
        return write_separate_waits(asm, counts, tags);
    }
    if PACKED.iter().any(|&counter| counts[counter].is_some()) {
        let packed = Operand::Imm(counts.pack(asm.generation).into());
        asm.op(Machine::from(Op::S_WAITCNT).with(tags), [packed]);
    }
    if let Some(stores) = counts[Counter::Vs] {
        let operands = [Operand::read(Special::Null), Operand::Imm(stores.into())];
        asm.op(Machine::from(Op::S_WAITCNT_VSCNT).with(tags), operands);
    }
}

/// The waits of a chip that has an instruction for each counter, and two for pairs of them.
fn write_separate_waits(asm: &mut Asm, mut counts: WaitCounts, tags: Tags) {
    for (counter, op) in WITH_LOCAL {
        if let (Some(count), Some(local)) = (counts[counter], counts[Counter::Lgkm])
            && tags.is_empty()
        {
            asm.op(op, [Operand::Imm(i64::from(count) << 8 | i64::from(local))]);
            (counts[counter], counts[Counter::Lgkm]) = (None, None);
        }
    }
    for (counter, op) in SEPARATE {
        if let Some(count) = counts[counter] {
            asm.op(Machine::from(op).with(tags), [Operand::Imm(count.into())]);
        }
    }
}

pub(super) fn run(function: &mut Function, context: &Context<'_>) -> Result<(), CompileError> {
    function.stage.insert(CompileStage::WAITS);
    let cfg = Cfg::new(function);
    let mut inserter = Inserter {
        asm: Asm::new(context.target),
        // Code that has its waits already is only completed, never tuned.
        cycles: (!function.insts().any(is_firm_wait)).then(|| Cycles::new(&cfg)),
        slack: context.options.injects(Bug::MissingWaitcnt).into(),
        flight: Flight::default(),
        wanted: WaitCounts::default(),
    };
    let mut on_entry: SecondaryMap<Block, Flight> = filled(function.blocks.len());
    let mut plans: SecondaryMap<Block, Option<Plan>> = filled(function.blocks.len());
    if abi::is_callable(function) {
        on_entry[cfg.entry()] = Flight::from_caller(&inserter.asm);
    }
    while cfg.reverse_post_order().iter().any(|&block| plans[block].is_none()) {
        for &block in cfg.reverse_post_order() {
            if plans[block].is_none() {
                plans[block] = Some(inserter.plan(function, block, on_entry[block].clone()));
                for &next in cfg.successors(block) {
                    if on_entry[next].absorb(&inserter.flight) {
                        plans[next] = None;
                    }
                }
            }
        }
    }
    for (block, plan) in plans.iter_mut() {
        let Some(plan) = plan.take() else { continue };
        let insts = &mut function[block].insts;
        if plan.is_empty() {
            insts.retain(|inst| !is_soft(inst));
            continue;
        }
        let added: usize = plan.iter().map(|(_, waits)| waits.len()).sum();
        let old = std::mem::replace(insts, Vec::with_capacity(insts.len() + added));
        let mut plan = plan.into_iter().peekable();

        for (index, inst) in old.into_iter().enumerate() {
            if let Some((_, waits)) = plan.next_if(|(at, _)| *at == index) {
                insts.extend(waits);
            }
            if !is_soft(&inst) {
                insts.push(inst);
            }
        }

        insts.extend(plan.flat_map(|(_, waits)| waits));
    }
    Ok(())
}

fn is_soft(inst: &Inst) -> bool {
    query::is_tagged(inst, Tags::SOFT)
}

fn is_firm_wait(inst: &Inst) -> bool {
    is_wait(inst) && inst.op() != Some(Op::S_WAITCNT_VSCNT) && !is_soft(inst)
}

fn is_wait(inst: &Inst) -> bool {
    inst.op().is_some_and(|op| op.row().class == Class::Control && op.is_wait())
}

/// What an operation in flight keeps other instructions from doing.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Claim {
    /// It has yet to write the register.
    Result(PhysReg),
    /// It has yet to read the register.
    Data(PhysReg),
    /// Nothing, but barriers and fences wait for it.
    Memory,
    /// Anything: it is the caller's.
    Everything,
}

#[derive(Clone, Copy)]
struct Pending {
    counter: Counter,
    claim: Claim,
    class: Class,
    /// How many operations on its counter were certainly issued after it.
    later: u8,
}

impl Pending {
    /// Whether barriers and fences wait for it. A load has a claim of this kind besides that on its
    /// result, unless nothing writes its memory.
    fn is_ordered(&self) -> bool {
        !matches!(self.claim, Claim::Result(_))
    }
}

/// The operations that may be in flight.
#[derive(Clone, Default)]
struct Flight {
    pending: Vec<Pending>,
    /// On gfx6 a scalar load can spoil the `vccz` bit until VCC is written again.
    vccz_is_stale: bool,
}

impl Flight {
    fn from_caller(asm: &Asm) -> Self {
        let any =
            |counter| Pending { counter, claim: Claim::Everything, class: Class::Smem, later: 0 };
        let scalar = asm.generation.traits().has_scalar_counter.then_some(Counter::Km);
        Self { pending: PACKED.into_iter().chain(scalar).map(any).collect(), vccz_is_stale: false }
    }

    /// Notes that `new` may be in flight; says whether that is news.
    fn add(&mut self, new: Pending) -> bool {
        let key = |pending: &Pending| (pending.counter, pending.claim, pending.class);
        match self.pending.iter_mut().find(|known| key(known) == key(&new)) {
            Some(known) if known.later <= new.later => return false,
            Some(known) => known.later = new.later,
            None => self.pending.push(new),
        }
        true
    }

    /// Joins another path's state; says whether that changed anything.
    fn absorb(&mut self, other: &Self) -> bool {
        let spoils = other.vccz_is_stale && !std::mem::replace(&mut self.vccz_is_stale, true);
        other.pending.iter().fold(spoils, |changed, &pending| self.add(pending) | changed)
    }

    fn is_in_order(&self, counter: Counter) -> bool {
        let mut classes = self.pending.iter().filter(|p| p.counter == counter).map(|p| p.class);
        classes
            .next()
            .is_none_or(|first| first != Class::Smem && classes.all(|class| class == first))
    }

    fn complete(&mut self, counts: WaitCounts) {
        for (counter, count) in Counter::ALL.into_iter().filter_map(|c| Some((c, counts[c]?))) {
            if count == 0 || self.is_in_order(counter) {
                self.pending.retain(|pending| pending.counter != counter || pending.later < count);
            }
        }
    }
}

struct Inserter {
    asm: Asm,
    /// Present if results should arrive before a cycle is entered, rather than be waited for in it.
    cycles: Option<Cycles>,
    /// How much too lenient each count is.
    slack: u8,
    flight: Flight,
    /// The wait that must come before the next instruction.
    wanted: WaitCounts,
}

impl Inserter {
    /// What to insert before which instructions of `block`.
    fn plan(&mut self, function: &Function, block: Block, on_entry: Flight) -> Plan {
        self.flight = on_entry;
        let data = &function[block];
        let enters_cycle = self.cycles.as_ref().is_some_and(|cycles| {
            data.successors.iter().any(|&next| cycles.left(next, block).next().is_some())
        });
        let (mut plan, terminators) = (Vec::new(), data.first_terminator());
        for index in 0..=data.insts.len() {
            if enters_cycle && index == terminators {
                self.want(|pending| matches!(pending.claim, Claim::Result(_) | Claim::Data(_)));
            }
            let inst = data.insts.get(index);
            match inst {
                Some(inst) if is_soft(inst) => {
                    let counts = self.counts(inst);
                    self.want(|pending| counts[pending.counter].is_some() && pending.is_ordered());
                    continue;
                }
                Some(inst) if is_wait(inst) => {
                    self.flight.complete(self.counts(inst));
                    continue;
                }
                // Nothing may come between the instructions of a bundle, so the first waits for all.
                Some(inst) if !inst.is_bundled() => {
                    self.asm.line = inst.line;
                    let rest = data.insts[index + 1..].iter().take_while(|next| next.is_bundled());
                    let holds_address = inst.op() == Some(Op::S_GETPC_B64);
                    rest.filter(|_| holds_address)
                        .chain([inst])
                        .for_each(|inst| self.require(inst));
                }
                Some(inst) => self.require(inst),
                None => {}
            }
            self.flush(inst);
            if !self.asm.insts.is_empty() {
                plan.push((index.min(terminators), self.asm.finish()));
            }
            if let Some(inst) = inst {
                self.issue(inst);
            }
        }
        plan.dedup_by(|next, last| {
            next.0 == last.0 && {
                last.1.append(&mut next.1);
                true
            }
        });
        plan
    }

    fn counts(&self, wait: &Inst) -> WaitCounts {
        let immediate = wait.setting(Field::Imm);
        let wait = wait.op().map(|op| wavesim_isa::gcn::Inst::with_immediate(op, immediate as i32));
        wait.and_then(|wait| wait.wait_counts(self.asm.generation)).unwrap_or_default()
    }

    /// Asks for the completion of each operation that `matters`.
    fn want(&mut self, matters: impl Fn(&Pending) -> bool) {
        for pending in self.flight.pending.iter().filter(|pending| matters(pending)) {
            let later = if self.flight.is_in_order(pending.counter) { pending.later } else { 0 };
            let wanted = &mut self.wanted[pending.counter];
            *wanted = Some(wanted.map_or(later, |count| count.min(later)));
        }
    }

    fn require(&mut self, inst: &Inst) {
        if self.flight.pending.is_empty() || query::is_lifetime_mark(inst) {
            return;
        }
        let leaves = inst.si().is_some_and(|o| o.is_return() && !o.is_call())
            && inst.op() != Some(Op::S_ENDPGM);
        let is_barrier = matches!(inst.op(), Some(Op::S_BARRIER | Op::S_BARRIER_SIGNAL_IMM));
        let needs_vccz = self.flight.vccz_is_stale && reads_vccz(inst);
        self.want(|pending| match pending.claim {
            Claim::Everything => true,
            _ if leaves => pending.counter != Counter::Vs,
            _ if is_barrier && pending.is_ordered() => true,
            _ if needs_vccz && pending.class == Class::Smem => true,
            Claim::Result(reg) => query::reads(inst, reg) || query::writes(inst, reg),
            Claim::Data(reg) => query::writes(inst, reg),
            Claim::Memory => false,
        });
    }

    /// Writes the wait that is wanted before `next`.
    fn flush(&mut self, next: Option<&Inst>) {
        let mut wanted = std::mem::take(&mut self.wanted);
        if wanted != WaitCounts::default() {
            self.flight.complete(wanted);
            wanted[Counter::Vm] = wanted[Counter::Vm].map(|count| count + self.slack);
            write_waits(&mut self.asm, wanted, Tags::empty());
        }
        if self.flight.vccz_is_stale && next.is_some_and(reads_vccz) {
            let vcc = self.asm.vcc();
            self.asm.mask(MaskOp::Move, [Operand::def(vcc), vcc.into()]);
            self.flight.vccz_is_stale = false;
        }
    }

    fn issue(&mut self, inst: &Inst) {
        if query::is_call(inst) {
            // The callee waits for everything but stores, on entry and before it returns.
            return self.flight.pending.retain(|pending| pending.counter == Counter::Vs);
        }
        let generation = self.asm.generation;
        if self.flight.vccz_is_stale
            && query::writes(inst, PhysReg::VCC)
            && self.flight.is_in_order(Counter::Lgkm)
        {
            self.flight.vccz_is_stale = false;
        }
        let Some(op) = inst.op() else { return };
        match op {
            Op::BUFFER_WBL2 => return self.claim(Counter::Vm, Class::Vmem, Claim::Memory),
            Op::GLOBAL_WB => return self.claim(Counter::Vs, Class::Vmem, Claim::Memory),
            _ => {}
        }
        let (mut class, mut counters) = (op.row().class, Counter::of(op, generation));
        if counters.is_empty() {
            return;
        }
        if matches!(op, Op::Memory(Space::Flat, _)) {
            match inst.memory[..] {
                [only] if matches!(only.space, AddressSpace::GLOBAL | AddressSpace::CONSTANT) => {
                    counters = &counters[..1];
                }
                // It may go to either kind of memory, so like a scalar load it finishes out of order.
                _ => class = Class::Smem,
            }
        }
        let physical = |operand: &Operand| operand.reg()?.reg.physical();
        let is_invariant = !inst.results().is_empty()
            && matches!(inst.memory[..], [only] if only.flags.contains(MemFlags::INVARIANT));
        for &counter in counters {
            let results = inst.results().iter().filter_map(physical).map(Claim::Result);
            self.count(counter, class, results.chain((!is_invariant).then_some(Claim::Memory)));
        }
        let traits = generation.traits();
        let data = Field::SOURCES.into_iter().filter_map(|field| physical(inst.field(field)?));
        if class == Class::Export {
            data.chain([PhysReg::EXEC])
                .for_each(|reg| self.claim(Counter::Exp, class, Claim::Data(reg)));
        } else if traits.stores_count_as_exports
            && class == Class::Vmem
            && query::has(inst, Flags::STORES)
        {
            self.count(Counter::Exp, class, data.map(Claim::Data));
        }
        self.flight.vccz_is_stale |= traits.has_vccz_bug && class == Class::Smem;
    }

    /// Notes one more operation on `counter`.
    fn count(&mut self, counter: Counter, class: Class, claims: impl Iterator<Item = Claim>) {
        let most = counter.max(self.asm.generation) - 1;
        for pending in self.flight.pending.iter_mut().filter(|pending| pending.counter == counter) {
            pending.later = most.min(pending.later + 1);
        }
        claims.for_each(|claim| self.claim(counter, class, claim));
    }

    fn claim(&mut self, counter: Counter, class: Class, claim: Claim) {
        self.flight.add(Pending { counter, claim, class, later: 0 });
    }
}

fn reads_vccz(inst: &Inst) -> bool {
    matches!(inst.op(), Some(Op::S_CBRANCH_VCCZ | Op::S_CBRANCH_VCCNZ))
}
