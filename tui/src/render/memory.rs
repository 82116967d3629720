//! The memory pane: one buffer or local memory, with the wavefront's last access marked.

use wavesim_core::AccessKind;

use super::theme::{ACCENT, CHANGED, FAINT, PLAIN, SELECTED, SOURCE, STRONG};
use super::{Sheet, page_start};
use crate::format::Format;
use crate::keys::Action;
use crate::region::Region;
use crate::view::Scene;

/// The elements around the selected one whose width decides that of the columns.
const SAMPLE: usize = 256;

pub(super) fn sheet(scene: &Scene<'_>, width: usize, height: usize) -> Sheet {
    let (wave, regions) = (scene.session.wave(), scene.session.regions());
    let (position, selected) = scene.element(&regions);
    let mut sheet = Sheet::default();
    let Some(region) = regions.get(position) else {
        sheet.put(" no buffers; `x ADDRESS` shows memory", FAINT);
        return sheet;
    };
    let Region { element, length, .. } = *region;
    let (selected, length) = (selected as usize, length as usize);
    let format = scene.view.memory_format.unwrap_or(Format::of(element));
    let read = |first: usize, count: usize| {
        let values = region.address(first as u64).read(wave, element, count.min(length - first));
        values.unwrap_or_default().into_iter().map(move |bits| format.show(bits, element))
    };
    let margin = length.to_string().len() + 2;
    let widest = read(selected - selected % SAMPLE, SAMPLE).map(|text| text.len()).max();
    let cell = widest.unwrap_or(0).max(2) + 2;
    let columns = 1 << (width.saturating_sub(margin) / cell).clamp(1, 16).ilog2();
    let rows = height.saturating_sub(1);
    let top = page_start(selected / columns, rows, length.div_ceil(columns));
    sheet.extent = columns;

    sheet.note().put(format.name(), PLAIN);
    tabs(&mut sheet, &regions, position, width);
    sheet.put_within(&format!("  {element}:{length}, at [{selected}]"), FAINT, width);
    let access = wave.trail().access.as_deref();
    for (index, text) in (top * columns..).zip(read(top * columns, rows * columns)) {
        if index % columns == 0 {
            let mark = if index / columns == selected / columns { "›" } else { " " };
            sheet.line().put(mark, ACCENT).put(&format!("{index:>0$}:", margin - 2), FAINT);
        }
        let address = region.address(index as u64);
        let touched = access.filter(|each| address.touched_by(element.bytes() as u64, each) != 0);
        let (mark, style) = match touched.map(|access| access.kind) {
            Some(AccessKind::Load) => ('r', SOURCE),
            Some(AccessKind::Store | AccessKind::Atomic) => ('*', CHANGED),
            None => (' ', PLAIN),
        };
        let style = if index == selected { style.patch(SELECTED) } else { style };
        sheet.link(&format!("{text:>0$}{mark}", cell - 1), style, Action::SelectElement(address));
    }
    sheet
}

/// The names of the regions, from far enough on for the shown one to be among them.
fn tabs(sheet: &mut Sheet, regions: &[Region], shown: usize, width: usize) {
    let fitting = (width / 16).max(1);
    sheet.line();
    for (position, region) in
        regions.iter().enumerate().skip(page_start(shown, fitting, regions.len())).take(fitting)
    {
        let (text, style) = match position == shown {
            true => (format!("[{}]", region.names[0]), STRONG),
            false => (format!(" {} ", region.names[0]), FAINT),
        };
        sheet.link(&text, style, Action::SelectElement(region.start));
    }
}
