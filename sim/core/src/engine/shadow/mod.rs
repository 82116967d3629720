//! Keeps the shadow of the registers: which of their bits are undefined.
//!
//! Nearly all operands are wholly defined, which takes one look at each piece. Only the lanes that
//! are not go through their operation's rule.

mod watch;

pub(super) use watch::Watch;

use super::context::Context;
use super::gang::Gang;
use super::layout::WaveMask;
use super::micro::{Lanes, Micro, Test};
use super::placed::pairs;
use super::registers::RegisterFile;
use super::slots::{EXEC, RowIndex, SCC, Slot, VCC};
use crate::meaning::{Bench, Doubts, Meaning, Operands};
use crate::simd::{Piece, Selection, Simd, Vectors, ones, specialise};
use crate::source::Register;

impl RegisterFile {
    /// Of a shadow: the wavefronts in which some bit of these slots is undefined.
    #[inline(always)]
    pub(super) fn doubting_waves(
        &self,
        vectors: impl Vectors,
        first: Slot,
        dwords: u32,
    ) -> WaveMask {
        let mut waves = 0;
        for slot in first..first + dwords {
            waves |= !self.waves_with(vectors, slot, 0);
        }
        waves
    }

    /// Of a shadow: the lanes of a piece in which some bit of these rows is undefined.
    #[inline(always)]
    pub(super) fn doubting_lanes(
        &self,
        vectors: impl Vectors,
        first: RowIndex,
        dwords: u32,
        piece: usize,
    ) -> u32 {
        let mut lanes = 0;
        for row in first..first + dwords {
            lanes |= !vectors.equal(self.piece(row, piece), 0);
        }
        lanes
    }

    /// Sets some lanes of a piece of each of some rows.
    #[inline(always)]
    pub(super) fn fill(
        &mut self,
        vectors: impl Vectors,
        first: RowIndex,
        dwords: u32,
        piece: usize,
        lanes: u32,
        value: u32,
    ) {
        for row in first..first + dwords {
            vectors.blend(self.piece_mut(row, piece), &Piece::splat(value), lanes);
        }
    }
}

impl Gang {
    /// Does to the shadow what `micro` is about to do to the registers, and reports a branch or
    /// a change of EXEC that depends on undefined bits. What is executed out of line keeps the
    /// shadow itself.
    #[inline(never)]
    pub(super) fn track(&mut self, micro: &Micro, cx: &mut Context<'_>) {
        specialise!(cx.simd, vectors => self.track_with(vectors, micro, cx));
    }

    #[inline(always)]
    fn track_with(&mut self, vectors: impl Vectors, micro: &Micro, cx: &mut Context<'_>) {
        let Some(shadow) = &mut self.shadow else { return };
        let mask_dwords = 1 + u32::from(self.shape.is_wide);
        let doubting = match *micro {
            Micro::Scalar { ref meaning, output, inputs } => {
                return self.track_scalar(vectors, cx.simd, meaning, output, inputs);
            }
            Micro::Vector { ref meaning, lanes, output, ref inputs } => {
                return self.track_vector(vectors, cx.simd, meaning, lanes, output, inputs);
            }
            Micro::Ballot { output, row, .. } => {
                let mut masks = Piece::ZERO;
                for piece in ones(self.selected.pieces) {
                    masks[piece] =
                        shadow.doubting_lanes(vectors, row, 1, piece) & self.selected.masks[piece];
                }
                return shadow.set_masks(vectors, output, self.cohort, &masks);
            }
            Micro::Merge { output, input } => {
                return shadow.merge(vectors, output, input, &self.selected, self.cohort);
            }
            Micro::ExecWritten => shadow.doubting_waves(vectors, EXEC, mask_dwords),
            Micro::Branch { test: Test::Scc(_), .. } => shadow.doubting_waves(vectors, SCC, 1),
            Micro::Branch { test: Test::Vcc(_), .. } => {
                shadow.doubting_waves(vectors, VCC, mask_dwords)
            }
            _ => return,
        };
        if doubting & self.cohort != 0 {
            self.report_control(micro, doubting, cx);
        }
    }

    /// Reports the wavefronts whose way depends on the undefined bits that `micro` looks at.
    #[cold]
    fn report_control(&mut self, micro: &Micro, waves: WaveMask, cx: &mut Context<'_>) {
        self.for_each_wave(waves, cx, |gang, wave, cx| match micro {
            Micro::ExecWritten => {
                let undefined = gang.undefined_in_mask(EXEC, wave);
                gang.set_mask(EXEC, wave, gang.registers.mask(EXEC, wave));
                // No work-item is at fault for a lane that has none, but a branch on EXEC may see it.
                if let Some(event) = &mut cx.event {
                    event.undefined_control |= undefined & !gang.present_in(wave);
                }
                cx.require_defined_control(
                    gang.present_in(wave) & !gang.killed_in(wave),
                    !undefined,
                )
            }
            // One bit that is set for certain decides the branch.
            Micro::Branch { test: Test::Vcc(_), .. }
                if gang.registers.mask(VCC, wave) & !gang.undefined_in_mask(VCC, wave) != 0 =>
            {
                Ok(())
            }
            _ => cx.require_defined_control(gang.exec_of(wave), 0),
        });
    }

    #[inline(always)]
    fn track_scalar(
        &mut self,
        vectors: impl Vectors,
        simd: Simd,
        meaning: &Meaning,
        output: Slot,
        inputs: [Slot; 3],
    ) {
        let Some(shadow) = &mut self.shadow else { return };
        let mut doubting = 0;
        for (slot, dwords) in inputs.into_iter().zip(meaning.input_dwords) {
            doubting |= shadow.doubting_waves(vectors, slot, dwords.into()) & self.cohort;
        }
        if doubting != self.cohort {
            for slot in output..output + u32::from(meaning.output_dwords) {
                shadow.fill_slot(vectors, slot, self.cohort & !doubting, 0);
            }
        }
        if doubting != 0 {
            self.spoil_scalars(simd, meaning, output, inputs, doubting);
        }
    }

    /// Works out the undefined bits of a scalar result in some wavefronts, a lane for each.
    #[inline(never)]
    fn spoil_scalars(
        &mut self,
        simd: Simd,
        meaning: &Meaning,
        output: Slot,
        inputs: [Slot; 3],
        waves: WaveMask,
    ) {
        let (values, Some(shadow)) = (&self.registers, &mut self.shadow) else { return };
        let by_wave = |file: &RegisterFile| {
            let mut halves = [[Piece::ZERO; 2]; 3];
            for ((halves, slot), dwords) in halves.iter_mut().zip(inputs).zip(meaning.input_dwords)
            {
                (slot..)
                    .zip(&mut halves[..dwords.into()])
                    .for_each(|(slot, half)| *half = file.slot_by_wave(slot));
            }
            halves
        };
        let mode = values.mode(waves.trailing_zeros() as usize);
        let mut doubts =
            Doubts { values: by_wave(values), undefined: by_wave(shadow), lanes: waves, mode };
        let [low, high] = specialise!(simd, _ => meaning.undefined_bits(simd, &mut doubts, &mut { Bench::EMPTY }));
        for wave in ones(waves) {
            shadow.set_slots(
                output,
                meaning.output_dwords,
                wave,
                u64::from(high[wave]) << 32 | u64::from(low[wave]),
            );
        }
    }

    #[inline(always)]
    fn track_vector(
        &mut self,
        vectors: impl Vectors,
        simd: Simd,
        meaning: &Meaning,
        lanes: Lanes,
        output: RowIndex,
        inputs: &[Register; 3],
    ) {
        let written =
            if lanes == Lanes::Active { self.selected } else { self.selection(vectors, lanes) };
        let Some(shadow) = &mut self.shadow else { return };
        let (destination, dwords) = (shadow.rows_from(output), meaning.output_dwords.into());
        let mut operands = Operands::to(destination);
        shadow.find_inputs(vectors, meaning, &pairs(inputs), self.cohort, &mut operands);
        if meaning.is_copy() {
            meaning.apply(simd, &mut shadow.pieces, &operands, &written, Default::default());
        } else {
            let mut spoiled = Piece::ZERO;
            for piece in ones(written.pieces) {
                let mut doubting = 0;
                for (strips, dwords) in operands.inputs.iter().zip(meaning.input_dwords) {
                    for strip in &strips[..dwords.into()] {
                        doubting |= !vectors.equal(&shadow.pieces[strip.at(piece)], 0);
                    }
                }
                spoiled[piece] = written.masks[piece] & doubting;
                shadow.fill(vectors, output, dwords, piece, written.masks[piece] & !doubting, 0);
            }
            let spoiled = Selection::within(vectors, &spoiled, written.pieces);
            if spoiled.pieces != 0 {
                self.spoil(simd, meaning, output, inputs, &operands, &spoiled);
            }
        }
        for chosen in [self.within, lanes] {
            self.doubt_choice(vectors, chosen, output, dwords);
        }
    }

    /// Works out the undefined bits of a result in lanes where some of the inputs' are.
    #[inline(never)]
    fn spoil(
        &mut self,
        simd: Simd,
        meaning: &Meaning,
        output: RowIndex,
        inputs: &[Register; 3],
        doubts: &Operands,
        lanes: &Selection,
    ) {
        let (values, Some(shadow)) = (&mut self.registers, &mut self.shadow) else { return };
        let mut operands = Operands::to(doubts.destination);
        values.find_inputs(simd, meaning, &pairs(inputs), self.cohort, &mut operands);
        let (shape, mut bench) = (self.shape, Bench::EMPTY);
        specialise!(simd, vectors => for piece in ones(lanes.pieces) {
            let mut doubts = Doubts {
                values: operands.read_piece(meaning, &values.pieces, piece),
                undefined: doubts.read_piece(meaning, &shadow.pieces, piece),
                lanes: lanes.masks[piece],
                mode: values.mode(shape.wave_of(piece)),
            };
            let halves = meaning.undefined_bits(simd, &mut doubts, &mut bench);
            for (row, bits) in (output..).zip(&halves[..meaning.output_dwords.into()]) {
                vectors.blend(shadow.piece_mut(row, piece), bits, doubts.lanes);
            }
        });
    }

    /// Makes a result undefined in the lanes that an undefined bit of a mask may have `chosen`.
    #[inline(always)]
    fn doubt_choice(
        &mut self,
        vectors: impl Vectors,
        chosen: Lanes,
        output: RowIndex,
        dwords: u32,
    ) {
        let (Some(slot), Some(shadow)) = (chosen.mask(), &mut self.shadow) else { return };
        let mut masks = shadow.masks(slot);
        if !matches!(chosen, Lanes::In(_)) {
            masks = masks & self.exec;
        }
        for piece in ones(!vectors.equal(&masks, 0) & self.shape.pieces_of(self.cohort)) {
            shadow.fill(vectors, output, dwords, piece, masks[piece], u32::MAX);
        }
    }
}
