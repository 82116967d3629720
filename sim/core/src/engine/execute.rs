//! Executes a micro-operation in a cohort. The runner and the stepper both come through here.

use wavesim_isa::gcn::object::FloatMode;

use super::context::Context;
use super::gang::{Flow, Gang};
use super::layout::{Inputs, WaveMask};
use super::micro::{Lanes, Micro, Test};
use super::placed::pairs;
use super::registers::RegisterFile;
use super::sequencer::Sequencer;
use super::slots::{EXEC, MODE, RowIndex, SCC, Slot, VCC};
use crate::meaning::{Destination, Meaning, Operands, common};
use crate::simd::{Piece, Selection, Simd, Vectors, Walk, ones, specialise};
use crate::source::Register;

const NONZERO: Meaning = Meaning::vectorised::<common::NonZero<u32>>();

impl RegisterFile {
    /// Finds the inputs of a vector operation in the lanes of `waves`. They are filled in where
    /// they are, because the host would stall on copying what it has just stored in pieces.
    #[inline(always)]
    pub(super) fn find_inputs(
        &mut self,
        vectors: impl Vectors,
        meaning: &Meaning,
        registers: &Inputs,
        waves: WaveMask,
        operands: &mut Operands,
    ) {
        self.find_input::<0>(vectors, meaning, registers, waves, operands);
        self.find_input::<1>(vectors, meaning, registers, waves, operands);
        self.find_input::<2>(vectors, meaning, registers, waves, operands);
    }

    #[inline(always)]
    fn find_input<const N: usize>(
        &mut self,
        vectors: impl Vectors,
        meaning: &Meaning,
        registers: &Inputs,
        waves: WaveMask,
        operands: &mut Operands,
    ) {
        if meaning.input_dwords[N] > 0 {
            operands.inputs[N][0] = self.strip(vectors, registers[N][0], waves, 2 * N as u32);
        }
        if meaning.input_dwords[N] > 1 {
            operands.inputs[N][1] = self.strip(vectors, registers[N][1], waves, 2 * N as u32 + 1);
        }
    }

    #[inline(always)]
    pub(super) fn rows_from(&self, first: RowIndex) -> Destination {
        self.layout.rows([first, first + 1])
    }

    #[inline(always)]
    pub(super) fn mode(&self, wave: usize) -> FloatMode {
        FloatMode(self.slot(MODE, wave))
    }

    /// The inputs of a scalar operation in one wavefront.
    #[inline(always)]
    pub(super) fn scalar_inputs(
        &self,
        meaning: &Meaning,
        slots: [Slot; 3],
        wave: usize,
    ) -> [u64; 3] {
        let [a, b, c] = meaning.input_dwords;
        [
            self.slots(slots[0], a, wave),
            self.slots(slots[1], b, wave),
            self.slots(slots[2], c, wave),
        ]
    }
}

impl Gang {
    /// Arithmetic and branches are compiled for the level of `vectors`; the rest is out of line.
    #[inline(always)]
    pub(super) fn execute(
        &mut self,
        vectors: impl Vectors,
        micro: &Micro,
        sequencer: &mut dyn Sequencer,
        cx: &mut Context<'_>,
    ) -> Flow {
        match *micro {
            Micro::Scalar { ref meaning, output, inputs } => {
                self.scalar(vectors, cx.simd, meaning, output, inputs);
            }
            Micro::Vector { ref meaning, lanes, output, ref inputs } => {
                let destination = self.registers.rows_from(output);
                self.vector(vectors, cx.simd, meaning, lanes, &pairs(inputs), destination);
            }
            Micro::Wide { ref meaning, outputs, ref inputs } => {
                self.vector(
                    vectors,
                    cx.simd,
                    meaning,
                    Lanes::Active,
                    inputs,
                    self.registers.layout.rows(outputs),
                );
            }
            Micro::Test { ref meaning, output, ref inputs, inverted } => {
                self.test(vectors, cx.simd, meaning, output, inputs, inverted);
            }
            Micro::Ballot { output, row, inverted } => {
                self.test(
                    vectors,
                    cx.simd,
                    &NONZERO,
                    output,
                    &[Register::Vector(row); 3],
                    inverted,
                );
            }
            Micro::Choose { mask, output, inputs } => self.choose(vectors, mask, output, inputs),
            Micro::Merge { output, input } => {
                self.registers.merge(vectors, output, input, &self.selected, self.cohort)
            }
            Micro::Within(lanes) => self.select(vectors, lanes),
            Micro::ExecWritten => self.load_exec(vectors, cx),
            Micro::Branch { test, target } => {
                let taken = self.passing(vectors, test);
                if taken != 0 {
                    return Flow::Jump(taken, target);
                }
            }
            Micro::Nothing => {}
            Micro::Order(ref order) => return sequencer.obey(order, self, cx),
            Micro::Memory(ref transfer) => self.transfer(transfer, cx),
            Micro::Move(ref lane_move) => self.lane_move(lane_move, cx),
            Micro::Control(ref control) => return self.control(control, sequencer, cx),
        }
        Flow::Next
    }

    /// The same in a function of its own, which keeps the runner's loop small.
    #[inline(never)]
    pub(super) fn execute_apart(
        &mut self,
        micro: &Micro,
        sequencer: &mut dyn Sequencer,
        cx: &mut Context<'_>,
    ) -> Flow {
        specialise!(cx.simd, vectors => self.execute(vectors, micro, sequencer, cx))
    }

    /// Whether the cohort's wavefronts are in different modes, and so cannot share a kernel.
    #[inline(always)]
    pub(super) fn modes_differ(&self, vectors: impl Vectors) -> bool {
        self.modes_vary
            && self.cohort & !self.registers.waves_like(vectors, MODE, self.leader()) != 0
    }

    #[inline(always)]
    fn scalar(
        &mut self,
        vectors: impl Vectors,
        simd: Simd,
        meaning: &Meaning,
        output: Slot,
        inputs: [Slot; 3],
    ) {
        if self.alone().is_some() || self.modes_differ(vectors) {
            return self.scalar_by_wave(meaning, output, inputs);
        }
        let (operands, mode) = (
            self.registers.layout.scalar_operands(output, inputs),
            self.registers.mode(self.leader()),
        );
        meaning.apply(simd, &mut self.registers.pieces, &operands, &self.members, mode);
    }

    #[inline(never)]
    fn scalar_by_wave(&mut self, meaning: &Meaning, output: Slot, inputs: [Slot; 3]) {
        let file = &mut self.registers;
        for wave in ones(self.cohort) {
            let result =
                meaning.evaluate(file.scalar_inputs(meaning, inputs, wave), file.mode(wave));
            file.set_slots(output, meaning.output_dwords, wave, result);
        }
    }

    #[inline(always)]
    pub(super) fn vector(
        &mut self,
        vectors: impl Vectors,
        simd: Simd,
        meaning: &Meaning,
        lanes: Lanes,
        inputs: &Inputs,
        destination: Destination,
    ) {
        if self.modes_differ(vectors) {
            return self.vector_by_wave(simd, meaning, lanes, inputs, destination);
        }
        let narrowed;
        let selection = if lanes == Lanes::Active {
            &self.selected
        } else {
            narrowed = self.selection(vectors, lanes);
            &narrowed
        };
        if selection.pieces != 0 {
            let mut operands = Operands::to(destination);
            self.registers.find_inputs(vectors, meaning, inputs, self.cohort, &mut operands);
            let mode = self.registers.mode(self.leader());
            meaning.apply(simd, &mut self.registers.pieces, &operands, selection, mode);
        }
    }

    #[cold]
    fn vector_by_wave(
        &mut self,
        simd: Simd,
        meaning: &Meaning,
        lanes: Lanes,
        inputs: &Inputs,
        destination: Destination,
    ) {
        for wave in ones(self.cohort) {
            let selection = self.shape.selection(wave, self.lanes_in(wave, lanes));
            let mut operands = Operands::to(destination);
            self.registers.find_inputs(simd, meaning, inputs, 1 << wave, &mut operands);
            let mode = self.registers.mode(wave);
            meaning.apply(simd, &mut self.registers.pieces, &operands, &selection, mode);
        }
    }

    #[inline(always)]
    fn test(
        &mut self,
        vectors: impl Vectors,
        simd: Simd,
        meaning: &Meaning,
        output: Slot,
        inputs: &[Register; 3],
        inverted: bool,
    ) {
        let truths = Destination::Masks(self.registers.layout.truths());
        self.vector(vectors, simd, meaning, Lanes::Active, &pairs(inputs), truths);
        self.take_truths(vectors, output, inverted);
    }

    /// Makes a lane mask of what a test has found.
    #[inline(always)]
    pub(super) fn take_truths(&mut self, vectors: impl Vectors, output: Slot, inverted: bool) {
        let truths = self.registers.layout.truths();
        let (truths, flip) =
            (&self.registers.pieces[truths as usize], u32::from(inverted).wrapping_neg());
        if let Some(wave) = self.alone() {
            let holds = self.shape.lanes(truths, wave);
            let mask = if inverted { !holds } else { holds } & self.selected_in(wave);
            return self.registers.set_mask(output, wave, mask);
        }
        let masks = Piece::from_fn(|piece| (truths[piece] ^ flip) & self.selected.masks[piece]);
        self.registers.set_masks(vectors, output, self.cohort, &masks);
    }

    #[inline(always)]
    fn choose(
        &mut self,
        vectors: impl Vectors,
        mask: Slot,
        output: RowIndex,
        inputs: [Register; 2],
    ) {
        let file = &mut self.registers;
        let clear = file.strip(vectors, inputs[0], self.cohort, 0);
        let set = file.strip(vectors, inputs[1], self.cohort, 1);
        let (masks, output) = (file.masks(mask), file.first_piece(output));
        let mut rows = Walk::new(&mut file.pieces, [clear, set], [output]);
        for piece in ones(self.selected.pieces) {
            let mut chosen = *rows.input(0, piece);
            vectors.blend(&mut chosen, rows.input(1, piece), masks[piece]);
            self.selected.write(vectors, piece, rows.output(0, piece), &chosen);
        }
    }

    #[inline(always)]
    pub(super) fn load_exec(&mut self, vectors: impl Vectors, cx: &mut Context<'_>) {
        self.count_lanes(vectors);
        match self.alone() {
            Some(wave) => {
                self.shape.set_lanes(&mut self.exec, wave, self.registers.mask(EXEC, wave))
            }
            None => {
                let pieces = self.shape.pieces_of(self.cohort);
                vectors.blend(&mut self.exec, &self.registers.masks(EXEC), pieces);
            }
        }
        self.select(vectors, Lanes::Active);
        if !cx.tally.diverged {
            cx.tally.diverged = self.diverges(vectors);
        }
    }

    /// Whether some of a wavefront's lanes that are alive execute, and some do not.
    #[inline(always)]
    fn diverges(&self, vectors: impl Vectors) -> bool {
        if let Some(wave) = self.alone() {
            let (exec, alive) = (self.exec_of(wave), self.present_in(wave) & !self.killed_in(wave));
            return exec & alive != 0 && !exec & alive != 0;
        }
        let alive = self.present & !self.killed;
        let running = self.waves_with_lanes(vectors, &(alive & self.exec));
        let waiting = self.waves_with_lanes(vectors, &(alive & !self.exec));
        running & waiting != 0
    }

    /// The wavefronts of the cohort that have some lane of `masks`.
    #[inline(always)]
    pub(crate) fn waves_with_lanes(&self, vectors: impl Vectors, masks: &Piece) -> WaveMask {
        self.shape.waves_of(!vectors.equal(masks, 0) & self.shape.pieces_of(self.cohort))
    }

    /// The wavefronts of the cohort that take a branch.
    #[inline(always)]
    pub(super) fn passing(&self, vectors: impl Vectors, test: Test) -> WaveMask {
        let file = &self.registers;
        let (clear, wanted) = match test {
            Test::Always => return self.cohort,
            Test::Scc(wanted) => (file.waves_with(vectors, SCC, 0), wanted),
            Test::Vcc(wanted) => {
                let high = VCC + u32::from(self.shape.is_wide);
                (file.waves_with(vectors, VCC, 0) & file.waves_with(vectors, high, 0), wanted)
            }
            Test::Exec(wanted) => (!self.shape.waves_of(self.selected.pieces), wanted),
        };
        self.cohort & if wanted { !clear } else { clear }
    }
}

impl RegisterFile {
    /// Copies the selected lanes' bits from one mask to another.
    #[inline(always)]
    pub(super) fn merge(
        &mut self,
        vectors: impl Vectors,
        output: Slot,
        input: Slot,
        selected: &Selection,
        waves: WaveMask,
    ) {
        let (old, new, lanes) = (self.masks(output), self.masks(input), selected.masks);
        let merged = old & !lanes | new & lanes;
        self.set_masks(vectors, output, waves, &merged);
    }
}
