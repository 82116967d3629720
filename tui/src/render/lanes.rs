//! The lanes pane: what each lane does now and, row by row below that, what it did before.

use std::ops::Range;

use wavesim_core::{LaneState, MAX_LANES};

use super::theme::{ACCENT, FAINT, LANE_STATES, PLAIN, SELECTED, STRONG, lane_state};
use super::{Sheet, page_start};
use crate::keys::Action;
use crate::timeline::MaskChange;
use crate::view::Scene;

/// The columns before the lanes, for the step, and after them, for the count.
const MARGIN: usize = 9;
const COUNT: usize = 3;
/// The least width that shows every lane of the widest wavefront.
pub(super) const FULL_WIDTH: u16 = (MARGIN + MAX_LANES + COUNT) as u16;

/// The lanes that fit, and the columns that each takes.
struct Grid {
    lanes: Range<usize>,
    stride: usize,
}

impl Grid {
    fn column(&self, lane: usize) -> usize {
        MARGIN + (lane - self.lanes.start) * self.stride
    }
}

pub(super) fn sheet(scene: &Scene<'_>, width: usize, height: usize) -> Sheet {
    let (wave, selected) = (scene.session.wave(), scene.session.lane());
    let (count, room) = (wave.lane_count(), width.saturating_sub(MARGIN + COUNT).max(1));
    let shown = count.min(1 << room.ilog2());
    let first = page_start(selected, shown, count);
    let grid = Grid { lanes: first..first + shown, stride: if room >= 2 * shown { 2 } else { 1 } };

    let mut sheet = Sheet::default();
    legend(sheet.note(), wave.trail().mask(), count);
    ruler(&mut sheet, &grid, selected);
    let (history, cursor) = (&wave.trail().history, scene.view.history_cursor);
    let rows = height.saturating_sub(1);
    for (index, change) in
        history.iter().enumerate().skip((cursor + 1).saturating_sub(rows)).take(rows)
    {
        let label = if index == 0 { "now".into() } else { step_label(change.at.step) };
        let mark = if index == cursor && index > 0 { "›" } else { " " };
        sheet.line().link_columns(0..width, Action::SelectChange(index)).put(mark, ACCENT);
        sheet.put(&format!("{label:>7} "), if index == 0 { STRONG } else { FAINT });
        for lane in grid.lanes.clone() {
            let look = lane_state(change.lanes[lane]);
            let style = match index {
                0 if lane == selected => look.style.patch(SELECTED),
                0 => look.style.bold(),
                _ => look.style.dim(),
            };
            sheet.put(look.glyph, style).pad_to(grid.column(lane + 1));
            sheet.link_columns(grid.column(lane)..grid.column(lane + 1), Action::SelectLane(lane));
        }
        let style = if index == 0 { STRONG } else { FAINT };
        sheet.put(&format!("{:>COUNT$}", change.active.count_ones()), style);
        if let Some(cause) = change.cause.filter(|_| width > sheet.column() + 12) {
            sheet.put("  ", PLAIN).put_within(&scene.session.listing().text(cause), FAINT, width);
        }
    }
    sheet
}

/// At most seven characters: the last digits of a long number are those that tell rows apart.
fn step_label(step: u64) -> String {
    if step < 10_000_000 { step.to_string() } else { format!("…{:06}", step % 1_000_000) }
}

/// How many lanes are in each state, beside its glyph.
fn legend(note: &mut Sheet, now: &MaskChange, count: usize) {
    let counts = LANE_STATES
        .map(|state| (state, now.lanes[..count].iter().filter(|&&each| each == state).count()));
    let shown: Vec<_> = counts
        .into_iter()
        .filter(|&(state, lanes)| lanes > 0 || state == LaneState::Active)
        .collect();
    // Eighty columns hold five, if they stand close. Absent lanes come last and never change.
    let gap = if shown.len() > 4 { " " } else { "  " };
    for (index, &(state, lanes)) in shown.iter().take(5).enumerate() {
        let look = lane_state(state);
        note.put(if index == 0 { "" } else { gap }, PLAIN).put(look.glyph, look.style);
        note.put(&format!(" {lanes} {}", look.name), PLAIN);
    }
}

/// The number of every eighth lane, and an arrow over the selected one.
fn ruler(sheet: &mut Sheet, grid: &Grid, selected: usize) {
    let arrow = format!("▼{selected}");
    let arrow_columns = grid.column(selected)..grid.column(selected) + arrow.chars().count();
    sheet.line().put("    step", FAINT);
    for lane in grid.lanes.clone() {
        let (number, column) = (lane.to_string(), grid.column(lane));
        let is_clear = column + number.len() <= arrow_columns.start || column > arrow_columns.end;
        if lane == selected {
            sheet.pad_to(column).put(&arrow, ACCENT.bold());
        } else if lane % 8 == 0 && is_clear {
            sheet.pad_to(column).put(&number, FAINT);
        }
        sheet.link_columns(column..column + grid.stride, Action::SelectLane(lane));
    }
}
