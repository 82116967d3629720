//! Where each [unit](units) of a register holds a value that may still be read.
//!
//! Each unit is followed backwards from its own reads, so the cost is the size of the answer. That
//! could grow with the square of the code's, so a virtual register that lives through very many
//! blocks is taken to live in all that lie between.

pub(crate) mod units;

use std::ops::Range;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, SecondaryMap, entity_impl};
use smallvec::SmallVec;

use self::units::{PHYSICAL_UNITS, Unit, Units};
use wavesim_mir::analysis::Cfg;
use wavesim_mir::tables::{Groups, filled};
use wavesim_mir::{Block, Common, Function, Inst, PhysReg, RegFile, RegFlags};

/// A moment in the laid-out function. An instruction reads at an even point and writes at the next.
pub(crate) type Point = u32;

/// Disjoint spans of points, in order. A span that begins at a write is never joined to the one
/// before it.
pub(crate) type Lifetime = [Range<Point>];

pub(crate) fn span_at(lifetime: &Lifetime, point: Point) -> Option<&Range<Point>> {
    lifetime.get(lifetime.partition_point(|span| span.end <= point)).filter(|s| s.start <= point)
}

pub(crate) fn covers(lifetime: &Lifetime, point: Point) -> bool {
    span_at(lifetime, point).is_some()
}

/// Whether a value from before `point` is still needed there.
pub(crate) fn passes_through(lifetime: &Lifetime, point: Point) -> bool {
    span_at(lifetime, point).is_some_and(|span| span.start < point)
}

/// A [`Lifetime`] that can grow.
pub(crate) type Spans = SmallVec<[Range<Point>; 2]>;

/// Adds a span, joining it with those that it overlaps.
pub(crate) fn add_span(spans: &mut Spans, span: Range<Point>) {
    let first = spans.partition_point(|other| other.end <= span.start);
    let end = spans.partition_point(|other| other.start < span.end);
    let joined = (spans.drain(first..end))
        .fold(span, |span, other| span.start.min(other.start)..span.end.max(other.end));
    spans.insert(first, joined);
}

/// What an instruction does to a unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
    /// Written with the value of another unit.
    CopyOf(u32),
    /// The old value ends, but nothing is written.
    Undefine,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Event {
    pub point: Point,
    pub access: Access,
    block: Block,
}

/// A [`Unit`], as the key of a table.
#[derive(Clone, Copy, PartialEq, Eq)]
struct UnitKey(u32);
entity_impl!(UnitKey);

/// The lifetimes of a function's registers.
pub(crate) struct Liveness {
    pub units: Units,
    events: Groups<UnitKey, Event>,
    /// The lifetimes of all units, one after another.
    spans: Vec<Range<Point>>,
    /// Where each starts among those, and then where the last ends.
    starts: Vec<u32>,
    blocks: SecondaryMap<Block, Range<Point>>,
}

impl Liveness {
    /// Follows only the physical registers of `files`. Calls are taken to preserve them.
    pub fn of_physical(function: &Function, cfg: &Cfg, files: &[RegFile]) -> Self {
        Self::new(Units::only_physical(files), function, cfg, |_| &[])
    }

    /// Follows registers through a function that has no `PHI` of them. `clobbers` gives what an
    /// instruction overwrites besides its operands.
    pub fn new<'a>(
        units: Units,
        function: &Function,
        cfg: &Cfg,
        clobbers: impl Fn(&Inst) -> &'a [PhysReg],
    ) -> Self {
        let mut events = Vec::with_capacity(3 * (units.count() - PHYSICAL_UNITS));
        let mut blocks = filled(function.blocks.len());
        let mut point = 0;
        for &block in &function.layout {
            let start = point;
            for inst in &function[block].insts {
                point += 2;
                let mut note = |unit: Unit, point, access| {
                    events.push((UnitKey::new(unit), Event { point, access, block }));
                };
                if inst.regs().any(|operand| units.follows(operand.reg)) {
                    record(&units, inst, point, &mut note);
                }
                for unit in clobbers(inst).iter().flat_map(|&reg| units::physical(reg)) {
                    note(unit, point + 1, Access::Write);
                }
            }
            // The block's start and end have points of their own, like empty instructions.
            point += 4;
            blocks[block] = start..point;
        }
        let events = Groups::new(&events);

        let mut walk = Walk {
            cfg,
            blocks: &blocks,
            loops: loops(&function.layout, cfg, &blocks),
            marks: filled(function.blocks.len()),
            live_in: Vec::new(),
            spans: Vec::new(),
        };
        let mut spans = Vec::with_capacity(units.count() - PHYSICAL_UNITS);
        let mut starts = Vec::with_capacity(units.count() + 1);
        for (unit, own) in events.iter() {
            starts.resize(unit.index() + 1, spans.len() as u32);
            spans.extend_from_slice(walk.lifetime(unit, own));
        }
        starts.resize(units.count() + 1, spans.len() as u32);
        Self { units, events, spans, starts, blocks }
    }

    pub fn lifetime(&self, unit: Unit) -> &Lifetime {
        &self.spans[self.starts[unit] as usize..self.starts[unit + 1] as usize]
    }

    /// What happens to a unit, in order.
    pub fn events(&self, unit: Unit) -> &[Event] {
        &self.events[UnitKey::new(unit)]
    }

    /// The point at which instruction `index` of `block` writes.
    pub fn write_point(&self, block: Block, index: usize) -> Point {
        self.blocks[block].start + 2 * index as Point + 3
    }

    fn covers(&self, reg: PhysReg, point: Point) -> bool {
        debug_assert!(self.units.follows(reg.into()));
        units::physical(reg).any(|unit| covers(self.lifetime(unit), point))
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
        for unit in 0..PHYSICAL_UNITS {
            for span in self.lifetime(unit) {
                for &block in &layout[first_from(span.start)..first_from(span.end)] {
                    live_ins[block].push(units::register(unit));
                }
            }
        }
        live_ins
    }
}

/// Notes what `inst`, which reads at the point `read`, does to each unit that is followed.
fn record(units: &Units, inst: &Inst, read: Point, note: &mut impl FnMut(Unit, Point, Access)) {
    for operand in inst.regs().filter(|operand| units.follows(operand.reg)) {
        if !operand.is_undef() && (!operand.is_def() || units::is_half(operand)) {
            units.of(operand).for_each(|unit| note(unit, read, Access::Read));
        }
    }
    let mut copied = units.plain_copy(inst).map(|(_, from)| units.of(from).start);
    for operand in inst.defs() {
        let copied = copied.take();
        if !units.follows(operand.reg) {
            continue;
        }
        let written = units.of(operand);
        for unit in written.clone() {
            let access = match copied {
                Some(from) => Access::CopyOf((from + unit - written.start) as u32),
                None if inst.is(Common::ImplicitDef) => Access::Undefine,
                None => Access::Write,
            };
            if operand.flags.contains(RegFlags::EARLY_CLOBBER) {
                note(unit, read, Access::Write);
                note(unit, read + 1, Access::Read);
            } else {
                note(unit, read + 1, access);
            }
        }
        if operand.is_undef()
            && let Some(vreg) = operand.reg.virtual_reg()
        {
            let rest = units.of_vreg(vreg).filter(|unit| !written.contains(unit));
            rest.for_each(|unit| note(unit, read + 1, Access::Undefine));
        }
    }
}

/// For each block, the last unit for which it had each property.
#[derive(Clone, Copy, Default)]
struct Marks {
    touches: PackedOption<UnitKey>,
    writes: PackedOption<UnitKey>,
    live_out: PackedOption<UnitKey>,
}

struct Walk<'a> {
    cfg: &'a Cfg,
    blocks: &'a SecondaryMap<Block, Range<Point>>,
    loops: Spans,
    marks: SecondaryMap<Block, Marks>,
    /// The blocks that need the current unit on entry, and have yet to be followed.
    live_in: Vec<Block>,
    /// What has been found of its lifetime.
    spans: Vec<Range<Point>>,
}

/// The most blocks through which a virtual register is followed.
const MAX_FOLLOWED: usize = 256;

/// The stretches of the layout within which control can go backwards.
fn loops(layout: &[Block], cfg: &Cfg, blocks: &SecondaryMap<Block, Range<Point>>) -> Spans {
    let mut loops = Spans::new();
    for &block in layout {
        for &next in
            cfg.successors(block).iter().filter(|&&next| blocks[next].start < blocks[block].end)
        {
            add_span(&mut loops, blocks[next].start..blocks[block].end);
        }
    }
    loops
}

impl Walk<'_> {
    /// The lifetime of a unit that has some `events`.
    fn lifetime(&mut self, unit: UnitKey, events: &[Event]) -> &Lifetime {
        self.spans.clear();
        // Most values are written and read in one block.
        let first = events[0];
        if first.access != Access::Read && first.block == events[events.len() - 1].block {
            self.local_spans(unit, events);
        } else if self.follow(unit, events) {
            let by_block = events.chunk_by(|a, b| a.block == b.block);
            by_block.rev().for_each(|local| self.local_spans(unit, local));
        } else {
            self.hull(events);
            return &self.spans;
        }
        if self.spans.len() > 1 {
            // They come in a few falling runs, which this sort finds.
            self.spans.sort_by_key(|span| span.start);
            self.spans.dedup_by(|next, last| {
                let continues =
                    next.start < last.end || next.start == last.end && next.start % 2 == 0;
                if continues {
                    last.end = last.end.max(next.end);
                }
                continues
            });
        }
        &self.spans
    }

    /// Marks the blocks at whose ends the unit is needed, and adds the spans of those that it only
    /// passes through. False if they are too many.
    fn follow(&mut self, unit: UnitKey, events: &[Event]) -> bool {
        let mark = PackedOption::from(unit);
        self.live_in.clear();
        for local in events.chunk_by(|a, b| a.block == b.block) {
            let marks = &mut self.marks[local[0].block];
            marks.touches = mark;
            marks.writes = local.iter().any(|e| e.access != Access::Read).then_some(unit).into();
            if local[0].access == Access::Read {
                self.live_in.push(local[0].block);
            }
        }
        let mut followed = 0;
        while let Some(block) = self.live_in.pop() {
            if followed > MAX_FOLLOWED && unit.index() >= PHYSICAL_UNITS {
                return false;
            }
            for &before in self.cfg.predecessors(block) {
                let marks = &mut self.marks[before];
                if std::mem::replace(&mut marks.live_out, mark) == mark || marks.writes == mark {
                    continue;
                }
                self.live_in.push(before);
                if marks.touches != mark {
                    followed += 1;
                    // Blocks are mostly met from the last to the first.
                    let span = self.blocks[before].clone();
                    match self.spans.last_mut() {
                        Some(later) if later.start == span.end => later.start = span.start,
                        _ => self.spans.push(span),
                    }
                }
            }
        }
        true
    }

    /// Takes all from the first event to the last, with the loops that those are in. No path from a
    /// write to a read can leave that.
    fn hull(&mut self, events: &[Event]) {
        let [first, last] = [events[0].point, events[events.len() - 1].point];
        let mut start = span_at(&self.loops, first).map_or(first, |span| span.start);
        let end = span_at(&self.loops, last).map_or(last + 1, |span| span.end);
        let writes =
            events.iter().filter(|event| event.access != Access::Read).map(|event| event.point);
        self.spans.clear();
        for cut in writes.chain([end]) {
            if cut != start {
                self.spans.push(start..cut);
            }
            start = cut;
        }
    }

    /// Adds the spans of one block in which the unit is read or written, from the last to the first.
    fn local_spans(&mut self, unit: UnitKey, events: &[Event]) {
        let block = events[0].block;
        let Range { start, end } = self.blocks[block];
        let mut needed_until = (self.marks[block].live_out == unit.into()).then_some(end);
        for &Event { point, access, .. } in events.iter().rev() {
            match access {
                Access::Read => needed_until = needed_until.or(Some(point + 1)),
                Access::Undefine => self.spans.extend(needed_until.take().map(|end| point..end)),
                _ => self.spans.push(point..needed_until.take().unwrap_or(point + 1)),
            }
        }
        self.spans.extend(needed_until.map(|end| start..end));
    }
}
