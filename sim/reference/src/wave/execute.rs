//! Executes one step for the lanes that are at it.

use smallvec::SmallVec;

use super::{Halt, Wave, lanes, quads_of};
use crate::amdgpu::{AcrossLanes, Rows};
use crate::float::FloatOp;
use crate::integer::{self, IntegerOp};
use crate::memory::{Accessor, Action, MemoryOp, PRIVATE, Terms};
use crate::rearrange::{self, Call, Rearrangement};
use crate::run::{Expected, Run, Stop};
use crate::step::{Op, Parts, Query, Reach, Slot, Step};
use crate::value::{Bits, Scalar, Why, low_bits};
use crate::{AccessKind, Drift, Shown, View};

/// The most sources of an operation on single elements.
const MAX_SOURCES: usize = 4;

impl<'a> Wave<'a> {
    pub(super) fn execute(
        &mut self,
        run: &mut Run<'a>,
        step: &'a Step,
    ) -> Result<Option<Halt>, Stop> {
        let everyone = low_bits(self.stride as u32);
        let mask = if step.reach == Reach::WholeWave { everyone } else { self.active };
        let is_narrow =
            || step.results.iter().chain(&step.sources).all(|slot| slot.parts_per_element() == 1);
        match &step.op {
            &Op::Control(control) => return self.control(run, step, control),
            Op::Constant(parts) => self.broadcast(&step.results, mask, parts),
            &Op::Integer(op) if is_narrow() => {
                self.each_element(step, mask, |widths, sources| {
                    integer::narrow(op, step.flags, widths, sources)
                })?
            }
            Op::Float(op) if is_narrow() => {
                let floats = self.floats(run, step);
                self.each_element(step, mask, |widths, sources| {
                    floats.evaluate(op, widths, sources)
                })?
            }
            &Op::Integer(op) => {
                self.each_lane(run, step, mask, |call| wide_integers(op, step, call))?
            }
            Op::Float(op) => self.each_lane(run, step, mask, |call| wide_floats(op, call))?,
            Op::Rearrange(Rearrangement::Copy) if keeps_parts(step) => self.copy(step, mask),
            Op::Rearrange(op @ (Rearrangement::Select | Rearrangement::Within(_)))
                if is_narrow() =>
            {
                let floats = self.floats(run, step);
                self.each_element(step, mask, |_, sources| {
                    Some([rearrange::element(op, floats, sources)?, Scalar::exact(0, 0)])
                })?
            }
            Op::Rearrange(op) => {
                self.each_lane(run, step, mask, |call| rearrange::evaluate(op, call))?
            }
            Op::Special(op) => self.each_lane(run, step, mask, |call| op.evaluate(call))?,
            &Op::Across(op) => {
                self.across(run, step, op)?;
                return Ok(None);
            }
            &Op::Quad(op) => self.quad_operation(run, step, op)?,
            &Op::Query(query @ (Query::LocalId(_) | Query::PackedLocalIds)) => lanes(mask)
                .for_each(|lane| {
                    self.write(&step.results, lane, &self.query(run, query, lane, 32))
                }),
            &Op::Query(query) => {
                let bits = step.results.first().expected()?.bits();
                self.broadcast(&step.results, mask, &self.query(run, query, 0, bits));
            }
            &Op::Memory(MemoryOp::Plain { action, bits, terms })
                if moves_whole_parts(step, action, bits) =>
            {
                self.move_parts(run, step, terms)?
            }
            Op::Memory(op) => {
                let mut sources = Vec::new();
                for lane in lanes(mask) {
                    self.read_all(&step.sources, lane, &mut sources);
                    let results = Accessor { run, wave: self, step, lane }.execute(op, &sources)?;
                    self.write(&step.results, lane, &results);
                }
            }
            Op::Assembly(assembly) => {
                let sources = self.rows(step, mask);
                let results =
                    assembly.execute(run, self.frame().routine.floats.mode(), &sources, mask)?;
                lanes(mask)
                    .zip(results)
                    .for_each(|(lane, parts)| self.write(&step.results, lane, &parts));
            }
            &Op::ReadRegister(register) => lanes(mask).for_each(|lane| {
                self.write(&step.results, lane, &self.read_register(run, register, lane))
            }),
            &Op::WriteRegister(register) => {
                let source = *step.sources.first().expected()?;
                lanes(mask).for_each(|lane| {
                    self.write_register(run, register, lane, &self.read(source, lane))
                });
            }
            &Op::Parameter(member) => self.parameter(run, step, member),
            &Op::StackObject(index) => {
                self.point_to(run, step, self.frame().first_variable + index, mask)?
            }
            Op::Allocate => self.allocate_dynamically(run, step)?,
            Op::Export => self.export(run, step)?,
            Op::Point => self.show_point(run, step),
            Op::NotModelled(what) => return Err(Stop::NotModelled(what.to_string())),
        }
        if step.reach == Reach::WholeWaveFromActive {
            let open: Parts =
                step.results.iter().flat_map(|slot| slot.widths()).map(inactive).collect();
            self.broadcast(&step.results, everyone & !self.active, &open);
        }
        Ok(None)
    }

    fn broadcast(&mut self, slots: &[Slot], mask: u64, parts: &[Scalar]) {
        let mut bits = Bits::of(parts);
        for &slot in slots {
            for (part, width) in slot.widths().enumerate() {
                let (row, value) = (self.position(slot, 0) + part * self.stride, bits.take(width));
                lanes(mask).for_each(|lane| self.values[row + lane as usize] = value);
            }
        }
    }

    fn copy(&mut self, step: &Step, mask: u64) {
        for (to, from) in self.rows_of(&step.results).into_iter().zip(self.rows_of(&step.sources)) {
            for lane in lanes(mask) {
                self.values[to + lane as usize] = self.values[from + lane as usize];
            }
        }
    }

    /// The usual load or store, which needs no bits to be cut or joined.
    fn move_parts(&mut self, run: &mut Run<'a>, step: &'a Step, terms: Terms) -> Result<(), Stop> {
        let is_load = step.sources.len() == 1;
        let pointer = step.sources[0];
        let data = if is_load { step.results[0] } else { step.sources[1] };
        let width = data.ty.element_bits();
        let addresses = self.position(pointer, 0);
        let rows = self.rows_of(&[data]);
        // The lane that last read constant memory, of which no observer is told.
        let mut reader: Option<usize> = None;
        for lane in lanes(self.active) {
            let own = lane as usize;
            let address = self.values[addresses + own];
            if let Some(other) = reader.filter(|other| self.values[addresses + other] == address) {
                rows.iter().for_each(|row| self.values[row + own] = self.values[row + other]);
                continue;
            }
            let mut accessor = Accessor { run, wave: self, step, lane };
            let mut at = accessor.pointer(&[address], pointer, terms, data.ty.bytes())?;
            for row in &rows {
                if is_load {
                    accessor.wave.values[row + own] = accessor.load(at, width)?;
                } else {
                    accessor.store(AccessKind::Store, at, accessor.wave.values[row + own])?;
                }
                at = at.plus(width / 8);
            }
            if is_load && accessor.is_constant(at) && self.adrift[own].is_none() {
                reader = Some(own);
            }
        }
        Ok(())
    }

    /// Applies `operation` to each element of at most 64 bits. A scalar source goes to every one.
    fn each_element(
        &mut self,
        step: &Step,
        mask: u64,
        operation: impl Fn([u32; 2], &[Scalar]) -> Option<[Scalar; 2]>,
    ) -> Result<(), Stop> {
        let (elements, count) = (step.results.first().expected()?.elements(), step.sources.len());
        let fits = step.results.iter().all(|slot| slot.elements() == elements)
            && step.sources.iter().all(|slot| slot.elements() == elements || slot.elements() == 1);
        (fits && count <= MAX_SOURCES && step.results.len() <= 2).then_some(()).expected()?;
        let widths = [0, 1].map(|n| step.results.get(n).map_or(0, |slot| slot.ty.element_bits()));
        let mut sources = [Scalar::exact(0, 0); MAX_SOURCES];
        for element in 0..elements as usize {
            let row = |&slot: &Slot| {
                self.position(slot, 0)
                    + if slot.elements() == 1 { 0 } else { element * self.stride }
            };
            let [from, to]: [SmallVec<[usize; MAX_SOURCES]>; 2] =
                [&step.sources[..], &step.results].map(|slots| slots.iter().map(row).collect());
            let mut results = None;
            for lane in lanes(mask) {
                // Many values are the same in every lane, and are then computed once.
                for (source, row) in sources.iter_mut().zip(&from) {
                    let own = &self.values[row + lane as usize];
                    if source != own {
                        *source = *own;
                        results = None;
                    }
                }
                if results.is_none() {
                    results = operation(widths, &sources[..count]);
                }
                for (row, result) in to.iter().zip(results.as_ref().expected()?) {
                    self.values[row + lane as usize] = *result;
                }
            }
        }
        Ok(())
    }

    fn each_lane(
        &mut self,
        run: &mut Run<'a>,
        step: &Step,
        mask: u64,
        operation: impl Fn(&Call<'_>) -> Option<Parts>,
    ) -> Result<(), Stop> {
        let floats = self.floats(run, step);
        let mut sources = Vec::new();
        for lane in lanes(mask) {
            self.read_all(&step.sources, lane, &mut sources);
            let serial = run.serial;
            let call = Call {
                sources: &sources,
                source_slots: &step.sources,
                results: &step.results,
                floats,
                lane,
                serial,
            };
            let results = operation(&call).expected()?;
            run.serial = serial.wrapping_add(results.len() as u32);
            self.write(&step.results, lane, &results);
        }
        Ok(())
    }

    /// The sources of each lane; none for a lane outside `mask`.
    fn rows(&self, step: &Step, mask: u64) -> Vec<Vec<Parts>> {
        let sources = |lane: u32| match mask >> lane & 1 {
            0 => Vec::new(),
            _ => step.sources.iter().map(|&slot| self.read(slot, lane)).collect(),
        };
        (0..self.stride as u32).map(sources).collect()
    }

    fn across(&mut self, run: &mut Run<'a>, step: &Step, op: AcrossLanes) -> Result<(), Stop> {
        let mask = if matches!(step.reach, Reach::Active | Reach::Quads) {
            self.active
        } else {
            low_bits(self.stride as u32)
        };
        let mut sources = self.rows(step, mask);
        if step.reach == Reach::WholeWaveFromActive {
            let absent = lanes(mask & !self.active).collect::<Vec<_>>();
            for lane in absent {
                sources[lane as usize]
                    .iter_mut()
                    .flatten()
                    .for_each(|part| *part = inactive(part.width));
            }
        }
        let (target, floats) = (&run.prepared.target, self.floats(run, step));
        let rows = Rows {
            sources: &sources,
            lanes: mask,
            active: self.active,
            target,
            floats,
            factors: Default::default(),
        };
        let bits = step.results.first().expected()?.bits();
        // Where nothing needs the helper lanes, a compiler may run them or not.
        let certain =
            if step.reach == Reach::Quads { self.active } else { self.active & self.alive };
        let is_doubtful = run.launch.view == View::Bounded
            && (self.has_doubtful_lanes
                || (step.meets_by_chance && self.unfinished().count_ones() > 1)
                || (run.prepared.uses.whole_quads && quads_of(self.active) != certain));
        let mut results = Parts::new();
        for lane in lanes(mask) {
            if results.is_empty() || !op.is_uniform() {
                results = op.evaluate(&rows, lane, bits).expected()?;
                results
                    .iter_mut()
                    .filter(|_| is_doubtful)
                    .for_each(|part| *part = part.unreliable(Why::Lanes));
            }
            self.write(&step.results, lane, &results);
        }
        run.report.crossed_lanes = true;
        Ok(())
    }

    fn parameter(&mut self, run: &Run<'a>, step: &Step, member: usize) {
        let pieces = &run.prepared.convention.parameters;
        let pieces = &pieces[pieces.partition_point(|piece| piece.member < member)
            ..pieces.partition_point(|piece| piece.member <= member)];
        for lane in lanes(self.active) {
            let value = match self.frame().call {
                Some(call) => call
                    .sources
                    .get(1 + member)
                    .map_or_else(Parts::new, |&slot| self.read_in(1, slot, lane)),
                None => self.fetch_pieces(pieces, lane, run),
            };
            self.write(&step.results, lane, &value);
        }
    }

    /// Gives the address of a variable on the stack.
    fn point_to(
        &mut self,
        run: &Run<'a>,
        step: &Step,
        index: usize,
        mask: u64,
    ) -> Result<(), Stop> {
        let (extent, width) =
            (self.stack.get(index).expected()?.extent, step.results.first().expected()?.bits());
        let pointer =
            extent.pointer(PRIVATE | index as u32, 0, width.min(u64::BITS), run.launch.view);
        self.broadcast(&step.results, mask, &[pointer]);
        Ok(())
    }

    /// The lanes share one variable, of the largest size that any asks for.
    fn allocate_dynamically(&mut self, run: &mut Run<'a>, step: &Step) -> Result<(), Stop> {
        let (mut most, mut align) = (0, 1);
        let mut sources = Vec::new();
        for lane in lanes(self.active) {
            self.read_all(&step.sources, lane, &mut sources);
            let [size, alignment] = &sources[..] else {
                return Err(Stop::Malformed);
            };
            if let Some(why) = size[0].why() {
                self.drift(run, lane, Drift::Branch, why)?;
            }
            (most, align) = (most.max(size[0].bits), alignment[0].bits as u32);
        }
        self.allocate(most.min(1 << 32), align.max(1))?;
        self.point_to(run, step, self.stack.len() - 1, self.active)
    }

    fn export(&mut self, run: &mut Run<'a>, step: &Step) -> Result<(), Stop> {
        let mut sources = Vec::new();
        for lane in lanes(self.active) {
            self.read_all(&step.sources, lane, &mut sources);
            let [target, mask, channels @ ..] = &sources[..] else { return Err(Stop::Malformed) };
            for (channel, &value) in (0..4).zip(channels.iter().flatten()) {
                if mask[0].bits >> channel & 1 == 1 {
                    let shown = Shown::Export { target: target[0].bits as u32, channel };
                    run.observer.show(self.site(run, lane), shown, value);
                }
            }
        }
        Ok(())
    }

    fn show_point(&mut self, run: &mut Run<'a>, step: &Step) {
        for lane in lanes(self.active) {
            let (nth, mut dword) = (self.points[lane as usize], 0);
            self.points[lane as usize] += 1;
            for &slot in &step.sources {
                let parts = self.read(slot, lane);
                let mut bits = Bits::of(&parts);
                for _ in 0..slot.bits().div_ceil(32) {
                    run.observer.show(
                        self.site(run, lane),
                        Shown::Point { nth, dword },
                        bits.take(32),
                    );
                    dword += 1;
                }
            }
        }
    }
}

/// Whether each part of the results is one of the sources, as it stands.
fn keeps_parts(step: &Step) -> bool {
    let widths = |slot: &Slot| slot.widths();
    step.results.iter().flat_map(widths).eq(step.sources.iter().flat_map(widths))
}

/// Whether a step loads or stores just the parts of its value, through a pointer of one part.
fn moves_whole_parts(step: &Step, action: Action, bits: u32) -> bool {
    match (action, &step.results[..], &step.sources[..]) {
        (Action::Load(_), [data], [pointer]) | (Action::Store, [], [pointer, data]) => {
            pointer.parts() == 1
                && data.bits() == bits
                && matches!(data.ty.element_bits(), 8 | 16 | 32 | 64)
        }
        _ => false,
    }
}

/// What a lane has of a value that it has not computed.
fn inactive(width: u32) -> Scalar {
    Scalar::exact(width, 0).unreliable(Why::Lanes)
}

fn wide_integers(op: IntegerOp, step: &Step, call: &Call<'_>) -> Option<Parts> {
    let widths = [0, 1].map(|n| step.results.get(n).map_or(0, |slot| slot.ty.element_bits()));
    let (mut first, mut second) = (Parts::new(), Parts::new());
    for element in 0..step.results.first()?.elements() {
        let sources = (0..call.sources.len()).map(|source| call.element(source, element));
        let results =
            integer::wide(op, step.flags, widths, &sources.collect::<Option<SmallVec<[_; 3]>>>()?)?;
        let (own, other) = results.split_at(step.results[0].parts_per_element() as usize);
        first.extend_from_slice(own);
        second.extend_from_slice(other);
    }
    first.extend(second);
    Some(first)
}

fn wide_floats(op: &FloatOp, call: &Call<'_>) -> Option<Parts> {
    let (&FloatOp::Convert(conversion), &[result]) = (op, call.results) else { return None };
    let mut parts = Parts::new();
    for element in 0..result.elements() {
        parts.extend(call.floats.convert(
            conversion,
            result.ty.element_bits(),
            call.element(0, element)?,
        )?);
    }
    Some(parts)
}
