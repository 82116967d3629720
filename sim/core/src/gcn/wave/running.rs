//! Runs a wavefront flat out, along the [`Tape`].

use cranelift_entity::EntityRef;

use super::memory::UNLIMITED_LDS;
use super::registers::Registers;
use super::{Flow, State};
use crate::context::Context;
use crate::family::Pause;
use crate::fault::Stop;
use crate::gcn::abi::Launch;
use crate::gcn::fast::set::Task;
use crate::gcn::fast::{Access, Base, Count, Entry, OtherWork, ScalarWork, Tape, VectorWork, Work};
use crate::gcn::layout::{M0, Slot};
use crate::gcn::meaning::{Denormals, Function, KEEP_F32_DENORMALS, bits_of, on_dwords, survey};
use crate::gcn::micro::Micro;
use crate::gcn::resource::Resource;
use crate::memory::RowAccess;
use crate::program::Register;
use crate::row::LaneMask;
use crate::simd::{self, Input, Operands, RowIndex, Selection, Vectors};

/// What has been executed since the wavefront resumed, up to a place on the tape.
struct Meter {
    place: Count,
    instructions: u64,
    vector_instructions: u64,
    active_lanes: u64,
}

impl Meter {
    /// Counts the straight run up to `place`, in which the lanes of `exec` were active.
    #[inline(always)]
    fn advance(&mut self, place: Count, exec: LaneMask) {
        let vector = u64::from(place.vector - self.place.vector);
        self.instructions += u64::from(place.all - self.place.all);
        self.vector_instructions += vector;
        self.active_lanes += vector * u64::from(exec.count_ones());
        self.place = place;
    }
}

impl State {
    #[inline(always)]
    pub(super) fn run(
        &mut self,
        vectors: impl Vectors,
        launch: &Launch,
        tape: &Tape,
        cx: &mut Context<'_>,
    ) -> Result<Pause, Stop> {
        let entries = &tape.entries[..];
        let before = |at: u32| entries.get(at as usize).map_or(tape.end, |entry| entry.before);
        let first = tape.starts[self.pc.index()];
        let mut meter = Meter {
            place: before(first),
            instructions: 0,
            vector_instructions: 0,
            active_lanes: 0,
        };
        let (start, mut ahead) = (cx.steps, entries[first as usize..].iter());
        let budget = cx.options.max_steps.saturating_sub(start);
        let result = loop {
            let Some(entry) = ahead.next() else {
                meter.advance(tape.end, self.exec);
                break Ok(Pause::End);
            };
            let mut jump = None;
            let done = match &entry.work {
                Work::Vector(work) => self.vector_work(vectors, work),
                Work::Scalar(work) => {
                    jump = self.scalar_work(work, entry, &mut meter, cx);
                    true
                }
                Work::Other(work) => self.other_work(vectors, work, cx),
            };
            if !done {
                meter.advance(entry.after, self.exec);
                cx.steps = start + meter.instructions;
                match self.plain_step(launch, tape, entry, cx) {
                    Ok(Flow::Next) => {}
                    Ok(Flow::Jump(op)) => jump = Some(tape.starts[op.index()]),
                    Ok(Flow::Pause(pause)) => break Ok(self.pause(pause)),
                    Err(stop) => break Err(stop),
                }
            }
            let Some(target) = jump else { continue };
            meter.advance(entry.after, self.exec);
            if meter.instructions > budget {
                let op = tape.flat.steps[entry.step as usize].op;
                (self.pc, cx.op, cx.steps) = (op, op, start + meter.instructions);
                break cx.check_steps().map(|()| Pause::End);
            }
            (meter.place, ahead) = (before(target), entries[target as usize..].iter());
        };
        cx.steps = start + meter.instructions;
        cx.tally.counts.issue_slots += meter.instructions;
        cx.tally.counts.vector_instructions += meter.vector_instructions;
        cx.tally.counts.active_lanes += meter.active_lanes;
        result
    }

    /// Executes the step that an entry stands for.
    #[inline(never)]
    fn plain_step(
        &mut self,
        launch: &Launch,
        tape: &Tape,
        entry: &Entry,
        cx: &mut Context<'_>,
    ) -> Result<Flow, Stop> {
        let steps = &tape.flat.steps[entry.step as usize..];
        let micro = &steps[0].micro;
        if let Micro::Scalar { .. } | Micro::Vector { .. } | Micro::Ballot { .. } = micro {
            self.compute(micro, cx);
            if let Work::Vector(VectorWork::Test { .. }) = entry.work {
                self.compute(&steps[1].micro, cx);
            }
            return Ok(Flow::Next);
        }
        (self.pc, cx.op) = (steps[0].op, steps[0].op);
        self.act(launch, micro, cx)
    }

    /// Returns the entry to jump to, if any.
    #[inline(always)]
    fn scalar_work(
        &mut self,
        work: &ScalarWork,
        entry: &Entry,
        meter: &mut Meter,
        cx: &mut Context<'_>,
    ) -> Option<u32> {
        match *work {
            ScalarWork::Compute { ref function, sets_exec, output, ref inputs } => {
                function.run(OnScalars { registers: &mut self.registers, output, inputs });
                if !sets_exec {
                    return None;
                }
            }
            ScalarWork::Branch { slots, any, target } => {
                let slot = |slot| self.registers.slot(slot);
                return slots
                    .is_none_or(|[a, b]| (slot(a) | slot(b) != 0) == any)
                    .then_some(target);
            }
            ScalarWork::ExecWritten => {}
        }
        meter.advance(entry.after, self.exec);
        self.load_exec(cx);
        None
    }

    /// Returns whether it could do the work.
    #[inline(always)]
    fn vector_work(&mut self, vectors: impl Vectors, work: &VectorWork) -> bool {
        let (selection, full) = (Selection::within(self.full, self.exec), self.full);
        let (registers, mut done) = (&mut self.registers, true);
        match *work {
            VectorWork::Compute { ref function, denormals, output, ref inputs } => {
                let lanes =
                    InLanes { vectors, registers, selection, denormals, inputs, done: &mut done };
                function.run(IntoRow { lanes, output });
            }
            VectorWork::Test { ref function, denormals, inverted, output, ref inputs } => {
                let lanes =
                    InLanes { vectors, registers, selection, denormals, inputs, done: &mut done };
                function.run(IntoMask { lanes, inverted, output, full });
            }
            VectorWork::Choose { mask, output, inputs: [clear, set] } => {
                let inputs = [registers.input(clear), registers.input(set), Input::Splat(0)];
                let (operands, condition) =
                    (Operands { output, inputs }, registers.mask(mask, full));
                simd::choose(vectors, &mut registers.rows, &operands, selection, condition);
            }
        }
        done
    }

    /// Returns whether it could do the work.
    #[inline(always)]
    fn other_work(&mut self, vectors: impl Vectors, work: &OtherWork, cx: &Context<'_>) -> bool {
        match *work {
            OtherWork::Access(ref access) => self.direct_access(vectors, access, cx),
            OtherWork::LoadScalars { base, index, offset, output, dwords } => {
                let registers = &mut self.registers;
                let address = registers.pair(base).wrapping_add(registers.slot(index).into());
                let values = cx.dwords_at(address.wrapping_add_signed(offset.into()), dwords);
                let Some(values) = values else { return false };
                let outputs = registers.scalars[output as usize..].iter_mut();
                outputs.zip(values).for_each(|(slot, value)| *slot = value);
                true
            }
            OtherWork::Step => false,
        }
    }

    #[inline(always)]
    fn direct_access(&mut self, vectors: impl Vectors, access: &Access, cx: &Context<'_>) -> bool {
        let registers = &mut self.registers;
        let base = match access.base {
            Base::Zero { limited: true } if registers.slot(M0) < UNLIMITED_LDS => return false,
            Base::Zero { .. } => 0,
            Base::Pointer(slot) => registers.pair(slot),
            Base::Resource { resource, scalar_offset } => {
                let resource =
                    Resource([registers.slot(resource), registers.slot(resource + 1), 0, 0]);
                resource.base() + u64::from(registers.slot(scalar_offset))
            }
        };
        let rows = RowAccess { base: base.wrapping_add(access.rows.base), ..access.rows };
        let selection = Selection::within(self.full, self.exec);
        if access.stores {
            cx.store_rows(vectors, &registers.rows, &rows, selection)
        } else {
            cx.load_rows(vectors, &mut registers.rows, &rows, selection)
        }
    }
}

struct OnScalars<'a> {
    registers: &'a mut Registers,
    output: Slot,
    inputs: &'a [Slot; 3],
}

impl Task for OnScalars<'_> {
    #[inline(always)]
    fn run<F: Function>(self) {
        let input = |index: usize| match F::INPUTS.get(index).map(|&ty| bits_of(ty)) {
            Some(64) => self.registers.pair(self.inputs[index]),
            Some(_) => self.registers.slot(self.inputs[index]).into(),
            None => 0,
        };
        let result = F::apply([input(0), input(1), input(2)]);
        if bits_of(F::OUTPUT) == 64 {
            self.registers.set_pair(self.output, result);
        } else {
            self.registers.scalars[self.output as usize] = result as u32;
        }
    }
}

/// What a function needs to run in the active lanes.
struct InLanes<'a, V> {
    vectors: V,
    registers: &'a mut Registers,
    selection: Selection,
    denormals: Denormals,
    inputs: &'a [Register; 3],
    /// Is cleared if MODE flushes only inputs or only results.
    done: &'a mut bool,
}

impl<V> InLanes<'_, V> {
    #[inline(always)]
    fn inputs<F: Function>(&self) -> [Input; 3] {
        let input = |index: usize| match index < F::INPUTS.len() {
            true => self.registers.input(self.inputs[index]),
            false => Input::Splat(0),
        };
        [input(0), input(1), input(2)]
    }

    /// Whether denormals are flushed, if that is the same for inputs and results.
    #[inline(always)]
    fn flushes(&self) -> Option<bool> {
        let kept = self.denormals.bits(self.registers.mode()) & KEEP_F32_DENORMALS;
        (kept == 0 || kept == KEEP_F32_DENORMALS).then_some(kept == 0)
    }
}

struct IntoRow<'a, V> {
    lanes: InLanes<'a, V>,
    output: RowIndex,
}

impl<V: Vectors> Task for IntoRow<'_, V> {
    #[inline(always)]
    fn run<F: Function>(self) {
        let IntoRow { lanes, output } = self;
        let (operands, arity) = (Operands { output, inputs: lanes.inputs::<F>() }, F::INPUTS.len());
        let InLanes { vectors, selection, .. } = lanes;
        if const { survey::<F>().0 } {
            let Some(flushes) = lanes.flushes() else { return *lanes.done = false };
            if flushes {
                let rows = &mut lanes.registers.rows;
                return simd::apply(
                    vectors,
                    rows,
                    &operands,
                    selection,
                    arity,
                    on_dwords::<F, true>,
                );
            }
        }
        let rows = &mut lanes.registers.rows;
        simd::apply(vectors, rows, &operands, selection, arity, on_dwords::<F, false>);
    }
}

struct IntoMask<'a, V> {
    lanes: InLanes<'a, V>,
    inverted: bool,
    output: Slot,
    full: LaneMask,
}

impl<V: Vectors> Task for IntoMask<'_, V> {
    #[inline(always)]
    fn run<F: Function>(self) {
        let IntoMask { lanes, inverted, output, full } = self;
        let (inputs, arity, rows) = (lanes.inputs::<F>(), F::INPUTS.len(), &lanes.registers.rows);
        let InLanes { vectors, selection, .. } = lanes;
        let holds = 'test: {
            if const { survey::<F>().0 } {
                let Some(flushes) = lanes.flushes() else { return *lanes.done = false };
                if flushes {
                    break 'test simd::test(
                        vectors,
                        rows,
                        &inputs,
                        selection,
                        arity,
                        on_dwords::<F, true>,
                    );
                }
            }
            simd::test(vectors, rows, &inputs, selection, arity, on_dwords::<F, false>)
        };
        lanes.registers.set_mask(
            output,
            full,
            if inverted { selection.mask & !holds } else { holds },
        );
    }
}
