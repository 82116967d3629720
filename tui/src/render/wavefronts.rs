//! The wavefronts pane: each wavefront of the resident work-group, and where it waits.

use wavesim_core::WaveStatus;

use super::theme::{ACCENT, CHANGED, FAINT, NEXT, PLAIN, STRONG};
use super::{Sheet, page_start};
use crate::keys::Action;
use crate::view::Scene;

pub(super) fn sheet(scene: &Scene<'_>, width: usize, height: usize) -> Sheet {
    let (timeline, listing) = (&scene.session.timeline, scene.session.listing());
    let (viewed, count) = (scene.session.wave(), timeline.waves().count());
    let mut sheet = Sheet::default();
    let (group, groups) = (viewed.key().id.group, timeline.machine().group_count());
    sheet.note().put(&format!("work-group {group} ({groups} in all)"), PLAIN);
    let top = page_start(viewed.slot.index as usize, height, count);
    let margin = format!("{group}.{count}").len();
    for (index, wave) in timeline.waves().enumerate().skip(top).take(height) {
        let is_viewed = wave.slot == viewed.slot;
        let (state, style) = match wave.status() {
            WaveStatus::Ended => ("ended", FAINT),
            WaveStatus::AtBarrier => ("barrier", CHANGED),
            WaveStatus::Ready if wave.is_running() => ("running", NEXT),
            WaveStatus::Ready => ("ready", PLAIN),
        };
        sheet.line().link_columns(0..width, Action::SelectWave(index));
        sheet.put(if is_viewed { "›" } else { " " }, ACCENT);
        sheet.put(&format!("{:<margin$}", wave.name()), if is_viewed { STRONG } else { PLAIN });
        sheet.put(&format!(" {state:<8}"), style);
        if wave.status() != WaveStatus::Ended {
            let op = wave.place();
            sheet.put(
                &format!("{:>2}■ {} ", wave.active().count_ones(), listing.location(op)),
                FAINT,
            );
            sheet.put_within(&listing.text(op), PLAIN, width);
        }
    }
    sheet
}
