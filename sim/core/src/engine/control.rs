//! Barriers, computed jumps, exports, kills and the end of a wavefront.

mod texture_unit;

use super::context::Context;
use super::gang::{Flow, Gang};
use super::micro::{Control, Export};
use super::sequencer::Sequencer;
use super::setup::Identity;
use super::slots::Slot;
use crate::fault::{FaultKind, Stop};
use crate::script::Then;
use crate::simd::{Piece, Vectors, ones, specialise};
use crate::source::Register;

/// The bits of MODE that make instructions trap, or skip the vector ones.
const UNMODELLED_MODES: u32 = 0x3ff << 11 | 1 << 28;

impl Gang {
    #[inline(never)]
    pub(super) fn control(
        &mut self,
        control: &Control,
        sequencer: &mut dyn Sequencer,
        cx: &mut Context<'_>,
    ) -> Flow {
        match *control {
            Control::Record(ref ops) => {
                if let Some(recording) = &mut cx.recording {
                    recording.enter(cx.simd, self, ops);
                }
                Flow::Next
            }
            Control::Barrier => {
                self.record_pause(Then::Barrier, cx);
                Flow::Barrier
            }
            Control::End | Control::Return => {
                self.record_pause(Then::End, cx);
                sequencer.end(matches!(control, Control::Return), self, cx);
                Flow::End
            }
            Control::Jump(slot) => {
                specialise!(cx.simd, vectors => self.aim_all(vectors, slot, cx));
                Flow::Scatter
            }
            _ => {
                self.for_each_wave(self.cohort, cx, |gang, wave, cx| {
                    gang.control_wave(control, wave, cx)
                });
                Flow::Next
            }
        }
    }

    fn record_pause(&self, then: Then, cx: &mut Context<'_>) {
        if let Some(recording) = &mut cx.recording {
            recording.pause(self.cohort, then);
        }
    }

    fn control_wave(
        &mut self,
        control: &Control,
        wave: usize,
        cx: &mut Context<'_>,
    ) -> Result<(), Stop> {
        let lanes = self.selected_in(wave);
        match *control {
            Control::ModeWritten if self.registers.mode(wave).0 & UNMODELLED_MODES != 0 => {
                return Err(cx.not_modelled("a MODE that enables exceptions, debugging or VSKIP"));
            }
            Control::ReadClock(slot) => {
                let steps = self.meter.steps(self.shape, wave);
                self.set(Register::Scalar(slot), wave, Identity::Uniform(steps as u32));
                self.set(Register::Scalar(slot + 1), wave, Identity::Uniform((steps >> 32) as u32));
            }
            Control::Trap if lanes != 0 => {
                return Err(cx.fault(FaultKind::Trap, lanes, "the program trapped".to_owned()));
            }
            Control::Interrupt if let Some(handler) = &cx.options.on_interrupt => {
                handler.0(cx.memory)
            }
            Control::NotModelled(ref what) => return Err(cx.not_modelled(what)),
            Control::Illegal(ref why) => {
                return Err(cx.fault(FaultKind::IllegalCode, 0, why.clone()));
            }
            Control::Disputed(ref why) => cx.dispute(FaultKind::IllegalCode, || why.clone())?,
            Control::Export(ref export) => self.export(export, wave, cx),
            Control::Graphics(ref graphics) => self.graphics(graphics, wave, cx)?,
            Control::Kill(slot) => {
                let dying = self.registers.mask(slot, wave) & self.present_in(wave);
                self.set_killed(wave, self.killed_in(wave) | dying);
            }
            Control::Decide(slot) => {
                cx.require_defined_control(lanes, !self.undefined_in_mask(slot, wave))?
            }
            Control::Undefine(register) => {
                if let Some(shadow) = &mut self.shadow {
                    shadow.set(register, wave, Identity::Uniform(u32::MAX), lanes);
                }
            }
            Control::Observe(register) => {
                if let Some(event) = &mut cx.event {
                    event.observed.push(self.value(register, wave));
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Finds where the cohort jumps to, once for the wavefronts that have the same address.
    #[inline(always)]
    fn aim_all(&mut self, vectors: impl Vectors, slot: Slot, cx: &mut Context<'_>) {
        let doubting =
            self.shadow.as_ref().map_or(0, |shadow| shadow.doubting_waves(vectors, slot, 2));
        let mut left = self.cohort;
        while let Some(leader) = ones(left & self.cohort).next() {
            let file = &self.registers;
            let like =
                file.waves_like(vectors, slot, leader) & file.waves_like(vectors, slot + 1, leader);
            let alike = left & like & !doubting | 1 << leader;
            self.for_each_wave(1 << leader, cx, |gang, wave, cx| gang.aim(slot, wave, cx));
            let target = Piece::splat(self.targets[leader]);
            vectors.blend(&mut self.targets, &target, alike);
            left &= !alike;
        }
    }

    /// Finds the step at the address in two slots.
    fn aim(&mut self, slot: Slot, wave: usize, cx: &mut Context<'_>) -> Result<(), Stop> {
        let defined = |slot| self.defined(Register::Scalar(slot), wave);
        cx.require_defined_control(self.exec_of(wave), defined(slot) & defined(slot + 1))?;
        let address = self.registers.slots(slot, 2, wave);
        let Some(target) = cx.setup.routine.at(address) else {
            let message = format!("a jump to {address:#x}, where there is no instruction");
            return Err(cx.fault(FaultKind::IllegalCode, 0, message));
        };
        self.targets[wave] = target;
        Ok(())
    }

    fn export(&mut self, export: &Export, wave: usize, cx: &mut Context<'_>) {
        let (lanes, present) = (self.selected_in(wave), self.present_in(wave));
        if export.valid_mask {
            self.set_killed(wave, self.killed_in(wave) | present & !lanes);
        }
        if let Some(target) = export.target {
            let value = |row| self.value(Register::Vector(row), wave);
            cx.export(target, lanes & present, &export.components.map(|row| row.map(value)));
        }
    }
}
