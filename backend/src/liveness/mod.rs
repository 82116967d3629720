//! Where each [unit](units) of a register holds a value that may still be read.
//!
//! Each unit is followed backwards from its own reads, so the cost is the size of the answer. That
//! could grow with the square of the code's, so a virtual register that lives through very many
//! blocks is taken to live in all that lie between.

pub(crate) mod units;

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use self::units::{PHYSICAL_UNITS, Unit, Units};
use wavesim_mir::analysis::Cfg;
use wavesim_mir::{Block, Common, Function, Inst, PhysReg, RegFlags};

/// A moment in the laid-out function. An instruction reads at an even point and writes at the next.
pub(crate) type Point = u32;

/// Disjoint spans of points, in order. A span that begins at a write is never joined to the one
/// before it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Lifetime(SmallVec<[Range<Point>; 1]>);

impl Lifetime {
    /// The lifetime of `spans`, in any order.
    fn joined(mut spans: SmallVec<[Range<Point>; 1]>) -> Self {
        spans.sort_unstable_by_key(|span| span.start);
        spans.dedup_by(|next, last| {
            let continues = next.start < last.end || next.start == last.end && next.start % 2 == 0;
            if continues {
                last.end = last.end.max(next.end);
            }
            continues
        });
        Self(spans)
    }

    pub fn spans(&self) -> &[Range<Point>] {
        &self.0
    }

    fn span_at(&self, point: Point) -> Option<&Range<Point>> {
        self.0.get(self.0.partition_point(|span| span.end <= point)).filter(|s| s.start <= point)
    }

    pub fn covers(&self, point: Point) -> bool {
        self.span_at(point).is_some()
    }

    /// Whether a value from before `point` is still needed there.
    pub fn passes_through(&self, point: Point) -> bool {
        self.span_at(point).is_some_and(|span| span.start < point)
    }

    /// Adds a span, joining it with those that it overlaps.
    pub fn insert(&mut self, span: Range<Point>) {
        let first = self.0.partition_point(|other| other.end <= span.start);
        let end = self.0.partition_point(|other| other.start < span.end);
        let joined = (self.0.drain(first..end))
            .fold(span, |span, other| span.start.min(other.start)..span.end.max(other.end));
        self.0.insert(first, joined);
    }
}

/// What an instruction does to a unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
    /// Written with the value of another unit.
    CopyOf(Unit),
    /// The old value ends, but nothing is written.
    Undefine,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Event {
    pub point: Point,
    pub access: Access,
    block: Block,
}

/// The lifetimes of a function's registers.
pub(crate) struct Liveness {
    pub units: Units,
    pub lifetimes: Vec<Lifetime>,
    /// What happens to each unit, in order.
    pub events: Vec<SmallVec<[Event; 2]>>,
    blocks: SecondaryMap<Block, Range<Point>>,
}

impl Liveness {
    /// Follows every register of a function that has no `PHI`. `clobbers` gives what an
    /// instruction overwrites besides its operands.
    pub fn new<'a>(
        function: &Function,
        cfg: &Cfg,
        clobbers: impl Fn(&Inst) -> &'a [PhysReg],
    ) -> Self {
        Self::of_units(Units::new(function), function, cfg, clobbers)
    }

    /// Follows only the physical registers other than exec. Calls are taken to preserve them.
    pub fn of_physical(function: &Function, cfg: &Cfg) -> Self {
        Self::of_units(Units::only_physical(), function, cfg, |_| &[])
    }

    fn of_units<'a>(
        units: Units,
        function: &Function,
        cfg: &Cfg,
        clobbers: impl Fn(&Inst) -> &'a [PhysReg],
    ) -> Self {
        let events = (0..units.count()).map(|_| SmallVec::new()).collect();
        let mut this = Self { units, lifetimes: Vec::new(), events, blocks: SecondaryMap::new() };
        let mut point = 0;
        for &block in &function.layout {
            let start = point;
            for inst in &function[block].insts {
                point += 2;
                this.record(inst, block, point, clobbers(inst));
            }
            // The block's start and end have points of their own, like empty instructions.
            point += 4;
            this.blocks[block] = start..point;
        }
        let loops = loops(&function.layout, cfg, &this.blocks);
        let mut walk = Walk { cfg, blocks: &this.blocks, loops, marks: SecondaryMap::new() };
        let units = this.events.iter().enumerate();
        this.lifetimes = units.map(|(unit, events)| walk.lifetime(unit, events)).collect();
        this
    }

    fn record(&mut self, inst: &Inst, block: Block, read: Point, clobbers: &[PhysReg]) {
        let mut note = |unit: Unit, point, access| {
            self.events[unit].push(Event { point, access, block });
        };
        for operand in inst.regs() {
            if !operand.is_undef() && (!operand.is_def() || units::is_half(operand)) {
                self.units.of(operand).for_each(|unit| note(unit, read, Access::Read));
            }
        }
        let copied = self.units.plain_copy(inst).map(|(_, from)| self.units.of(from).start);
        for (index, operand) in inst.defs().enumerate() {
            let written = self.units.of(operand);
            for unit in written.clone() {
                let access = match copied {
                    Some(from) if index == 0 => Access::CopyOf(from + unit - written.start),
                    _ if inst.is(Common::ImplicitDef) => Access::Undefine,
                    _ => Access::Write,
                };
                if operand.flags.contains(RegFlags::EARLY_CLOBBER) {
                    note(unit, read, Access::Write);
                    note(unit, read + 1, Access::Read);
                } else {
                    note(unit, read + 1, access);
                }
            }
            if let Some(vreg) = operand.reg.virtual_reg().filter(|_| operand.is_undef()) {
                let rest = self.units.of_vreg(vreg).filter(|unit| !written.contains(unit));
                rest.for_each(|unit| note(unit, read + 1, Access::Undefine));
            }
        }
        for unit in clobbers.iter().flat_map(|&reg| units::physical(reg)) {
            note(unit, read + 1, Access::Write);
        }
    }

    /// The point at which instruction `index` of `block` writes.
    pub fn write_point(&self, block: Block, index: usize) -> Point {
        self.blocks[block].start + 2 * index as Point + 3
    }

    fn covers(&self, reg: PhysReg, point: Point) -> bool {
        units::physical(reg).any(|unit| self.lifetimes[unit].covers(point))
    }

    /// Whether any of `reg` is needed just before instruction `index` of `block`, or at the block's
    /// end if that is past its last.
    pub fn is_live_before(&self, reg: PhysReg, block: Block, index: usize) -> bool {
        self.covers(reg, self.write_point(block, index) - 1)
    }

    /// Whether any of `reg` is needed when `block` is entered.
    pub fn is_live_in(&self, reg: PhysReg, block: Block) -> bool {
        self.covers(reg, self.blocks[block].start)
    }

    /// The physical dwords that are needed when each block is entered.
    pub fn live_ins(&self, layout: &[Block]) -> SecondaryMap<Block, Vec<PhysReg>> {
        let mut live_ins = SecondaryMap::<Block, Vec<PhysReg>>::new();
        let first_from = |point| layout.partition_point(|&block| self.blocks[block].start < point);
        for (unit, lifetime) in self.lifetimes[..PHYSICAL_UNITS].iter().enumerate() {
            for span in lifetime.spans() {
                for &block in &layout[first_from(span.start)..first_from(span.end)] {
                    live_ins[block].push(units::register(unit));
                }
            }
        }
        live_ins
    }
}

/// For each block, the last unit for which it had each property.
#[derive(Clone, Copy, Default)]
struct Marks {
    touches: Option<Unit>,
    writes: Option<Unit>,
    live_out: Option<Unit>,
}

struct Walk<'a> {
    cfg: &'a Cfg,
    blocks: &'a SecondaryMap<Block, Range<Point>>,
    loops: Lifetime,
    marks: SecondaryMap<Block, Marks>,
}

/// The most blocks through which a virtual register is followed.
const MAX_FOLLOWED: usize = 256;

/// The stretches of the layout within which control can go backwards.
fn loops(layout: &[Block], cfg: &Cfg, blocks: &SecondaryMap<Block, Range<Point>>) -> Lifetime {
    let mut loops = Lifetime::default();
    for &block in layout {
        for &next in
            cfg.successors(block).iter().filter(|&&next| blocks[next].start < blocks[block].end)
        {
            loops.insert(blocks[next].start..blocks[block].end);
        }
    }
    loops
}

impl Walk<'_> {
    fn lifetime(&mut self, unit: Unit, events: &[Event]) -> Lifetime {
        if events.is_empty() {
            return Lifetime::default();
        }
        // Most values are written and read in one block.
        let first = events[0];
        if first.access != Access::Read && first.block == events[events.len() - 1].block {
            let mut spans = SmallVec::new();
            self.local_spans(unit, events, &mut spans);
            return Lifetime::joined(spans);
        }
        let by_block = || events.chunk_by(|a, b| a.block == b.block);
        let mut live_in = SmallVec::<[Block; 8]>::new();
        for local in by_block() {
            let marks = &mut self.marks[local[0].block];
            marks.touches = Some(unit);
            marks.writes = local.iter().any(|e| e.access != Access::Read).then_some(unit);
            if local[0].access == Access::Read {
                live_in.push(local[0].block);
            }
        }
        let mut spans: SmallVec<[Range<Point>; 1]> = SmallVec::new();
        let mut followed = 0;
        while let Some(block) = live_in.pop() {
            if followed > MAX_FOLLOWED && unit >= PHYSICAL_UNITS {
                return self.hull(events);
            }
            for &before in self.cfg.predecessors(block) {
                let marks = &mut self.marks[before];
                if marks.live_out.replace(unit) != Some(unit) && marks.writes != Some(unit) {
                    live_in.push(before);
                    if marks.touches != Some(unit) {
                        followed += 1;
                        // Blocks are mostly met from the last to the first.
                        let span = self.blocks[before].clone();
                        match spans.last_mut() {
                            Some(later) if later.start == span.end => later.start = span.start,
                            _ => spans.push(span),
                        }
                    }
                }
            }
        }
        by_block().for_each(|local| self.local_spans(unit, local, &mut spans));
        Lifetime::joined(spans)
    }

    /// All from the first event to the last, with the loops that those are in. No path from a write
    /// to a read can leave that.
    fn hull(&self, events: &[Event]) -> Lifetime {
        let [first, last] = [events[0].point, events[events.len() - 1].point];
        let start = self.loops.span_at(first).map_or(first, |span| span.start);
        let end = self.loops.span_at(last).map_or(last + 1, |span| span.end);
        let writes =
            events.iter().filter(|event| event.access != Access::Read).map(|event| event.point);
        let mut cuts: Vec<Point> = [start].into_iter().chain(writes).chain([end]).collect();
        cuts.dedup();
        Lifetime(cuts.windows(2).map(|ends| ends[0]..ends[1]).collect())
    }

    /// Adds the spans of one block in which the unit is read or written.
    fn local_spans(&self, unit: Unit, events: &[Event], spans: &mut SmallVec<[Range<Point>; 1]>) {
        let block = events[0].block;
        let Range { start, end } = self.blocks[block];
        let mut needed_until = (self.marks[block].live_out == Some(unit)).then_some(end);
        for &Event { point, access, .. } in events.iter().rev() {
            match access {
                Access::Read => needed_until = needed_until.or(Some(point + 1)),
                Access::Undefine => spans.extend(needed_until.take().map(|end| point..end)),
                _ => spans.push(point..needed_until.take().unwrap_or(point + 1)),
            }
        }
        spans.extend(needed_until.map(|end| start..end));
    }
}
