//! Moves between lanes, and of registers that M0 chooses. Undefined bits move as values do.

use super::State;
use super::registers::{Registers, Slots};
use crate::gcn::abi::{Identity, Launch};
use crate::gcn::code::Code;
use crate::gcn::layout::M0;
use crate::gcn::micro::{LaneChoice, Move};
use crate::program::Register;
use crate::row::{LaneMask, MAX_LANES, Row, has_lane, lanes, lanes_where};
use crate::simd::RowIndex;

impl State {
    /// Does the same to the registers and to their shadow.
    fn in_both(&mut self, action: impl Fn(&mut Registers)) {
        action(&mut self.registers);
        self.shadow.iter_mut().for_each(|shadow| action(shadow));
    }

    /// Makes a row undefined in the lanes in which the row that steered it is.
    fn inherit(&mut self, output: RowIndex, indices: RowIndex) {
        if let Some(shadow) = &mut self.shadow {
            let doubtful = *shadow.row(indices);
            lanes(self.exec).filter(|&lane| doubtful[lane] != 0).for_each(|lane| {
                shadow.rows[output as usize][lane] = u32::MAX;
            });
        }
    }

    pub(super) fn lane_move(&mut self, launch: &Launch, lane_move: &Move) {
        let (exec, full) = (self.exec, self.full);
        match *lane_move {
            Move::Table { output, ref values } => {
                self.set(Register::Vector(output), Identity::ByLane(values));
            }
            Move::ReadLane { output, row, lane } => {
                let lane = match lane {
                    LaneChoice::FirstActive => exec.trailing_zeros(),
                    LaneChoice::FirstPresent => self.present.trailing_zeros(),
                    LaneChoice::Numbered(slot) => self.registers.slot(slot),
                };
                let lane = (lane % full.count_ones()) as usize;
                self.in_both(|file| file.scalars[output as usize] = file.row(row)[lane]);
            }
            Move::Gather { output, data, indices, fetch_inactive, found } => {
                let sources = *self.registers.row(indices);
                let readable =
                    |lane: usize| has_lane(if fetch_inactive { full } else { exec }, sources[lane]);
                self.in_both(|file| {
                    let fetch = |lane| {
                        if readable(lane) { file.row(data)[sources[lane] as usize] } else { 0 }
                    };
                    file.rows[output as usize] = Row::from_fn(fetch);
                    file.scalars.set_pair(found, 0);
                });
                self.inherit(output, indices);
                self.registers.scalars.set_pair(found, lanes_where(LaneMask::MAX, readable));
            }
            Move::Scatter { output, data, indices } => {
                let destinations = *self.registers.row(indices);
                self.in_both(|file| {
                    let mut result = Row::ZERO;
                    for lane in lanes(exec) {
                        result[destinations[lane] as usize % MAX_LANES] = file.row(data)[lane];
                    }
                    file.rows[output as usize] = result;
                });
            }
            Move::Indexed { .. } => self.indexed_move(&launch.code, lane_move),
        }
    }

    /// The destination and the source of a move that M0 steers; `None` for one that is out of range.
    pub(super) fn indexed_registers(
        &self,
        code: &Code,
        lane_move: &Move,
    ) -> Option<(Option<Register>, Option<Register>)> {
        let Move::Indexed { output, input, relative_output, relative_input } = *lane_move else {
            return None;
        };
        let index = self.registers.slot(M0);
        let chosen = |register, relative| {
            if relative {
                code.layout.indexed(register, index, code.lowered.rows)
            } else {
                Some(register)
            }
        };
        Some((chosen(output, relative_output), chosen(input, relative_input)))
    }

    /// Out of range, nothing is written, and what is read is undefined.
    fn indexed_move(&mut self, code: &Code, lane_move: &Move) {
        let Some((Some(output), input)) = self.indexed_registers(code, lane_move) else { return };
        let mask = if let Register::Scalar(_) = output { 1 } else { self.exec };
        let steered = self.shadow.as_ref().is_some_and(|shadow| shadow.slot(M0) == 0);
        let copy = |file: &mut Registers, input: Option<Register>, otherwise: u32| {
            for lane in lanes(mask) {
                let value = input.map_or(otherwise.into(), |input| file.read(input, 32, lane));
                file.write(output, 32, lane, value);
            }
        };
        copy(&mut self.registers, input, 0);
        self.shadow.iter_mut().for_each(|shadow| copy(shadow, input.filter(|_| steered), u32::MAX));
    }
}
