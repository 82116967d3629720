//! The code pane: the instructions, with their clauses and groups, beside their MIR lines.

use cranelift_entity::EntityRef;
use wavesim_core::{OpId, WaveStatus};

use super::Sheet;
use super::theme::{ACCENT, ALARM, FAINT, NEXT, PLAIN, RULE, SELECTED, SOURCE};
use crate::keys::Action;
use crate::listing::{Role, Row};
use crate::view::{Pane, Scene};

/// From this width on the MIR stands beside the code; below it, under the code.
const BESIDE: usize = 80;
const GUTTER: usize = 3;

pub(super) fn sheet(scene: &Scene<'_>, width: usize, height: usize) -> Sheet {
    let (session, listing) = (scene.session, scene.session.listing());
    // MIR that is run as it was read is its own source, and needs only the numbers of its lines.
    let is_compiled = |(op, row): (OpId, &Row)| {
        let mnemonic = session.timeline.program().mnemonic(op);
        session
            .line_of(op)
            .is_some_and(|(_, line)| row.source.address.is_some() || !line.contains(mnemonic))
    };
    let has_source = listing.rows.iter().any(is_compiled);
    let rows = height.saturating_sub((has_source && width < BESIDE).into());
    let centre = scene.view.code_centre.unwrap_or(scene.op()).index();
    let top = centre
        .saturating_sub(rows.saturating_sub(1) / 2)
        .min(listing.rows.len().saturating_sub(rows));
    let label = |row: &Row| match (row.source.address, row.source.block) {
        (Some(address), _) => listing.address(address),
        (_, Some(block)) if row.source.starts_block => format!("bb.{block}"),
        _ => {
            row.source.line.filter(|_| !has_source).map(|line| line.to_string()).unwrap_or_default()
        }
    };
    let margin =
        listing.rows.values().rev().take(256).map(|row| label(row).len()).max().unwrap_or(0);
    let code_end = if has_source && width >= BESIDE { width / 2 } else { width };

    let mut sheet = Sheet::default();
    for (op, row) in listing.rows.iter().skip(top).take(rows) {
        sheet.line().link_columns(0..width, Action::SelectOp(op));
        sheet.link_columns(0..GUTTER, Action::ToggleBreakpoint(Some(op)));
        gutter(&mut sheet, scene, op);
        sheet.put(&format!("{:>margin$} ", label(row)), FAINT);
        instruction(&mut sheet, scene, op, code_end);
        if let Some((number, text)) = session.line_of(op).filter(|_| code_end < width) {
            let repeats =
                op.index() > top && session.line_of(listing.offset(op, -1)) == Some((number, text));
            let style = if row.head == session.wave().place() { SOURCE.bold() } else { SOURCE };
            sheet.pad_to(code_end).put(&format!("{number:>5} "), FAINT);
            sheet.put_within(if repeats { "″" } else { text }, style, width);
        }
    }
    if let Some((number, text)) = session.line_of(scene.op()).filter(|_| rows < height) {
        (sheet.height()..rows).for_each(|_| _ = sheet.line());
        sheet.line().put(&format!(" line {number} "), FAINT).put_within(text, SOURCE, width);
    }
    sheet
}

fn gutter(sheet: &mut Sheet, scene: &Scene<'_>, op: OpId) {
    let (session, wave) = (scene.session, scene.session.wave());
    let has_breakpoint = session.breakpoints.iter().any(|each| each.is_at(session.kernel(), op));
    sheet.put(if has_breakpoint { "●" } else { " " }, ALARM);
    match wave.status() {
        _ if scene.alarms.iter().any(|alarm| alarm.op == Some(op)) => sheet.put("!", ALARM),
        WaveStatus::Ready if op == wave.place() => sheet.put("▶", NEXT),
        WaveStatus::AtBarrier if op == wave.place() => sheet.put("‖", NEXT),
        _ => sheet.put(" ", PLAIN),
    };
    sheet.put(if scene.view.code_cursor == Some(op) { "›" } else { " " }, ACCENT);
}

/// The instruction's text, up to column `end`, with a bracket around its ALU group.
fn instruction(sheet: &mut Sheet, scene: &Scene<'_>, op: OpId, end: usize) {
    let (listing, wave) = (scene.session.listing(), scene.session.wave());
    let row = &listing.rows[op];
    let continues =
        listing.rows.get(OpId::new(op.index() + 1)).is_some_and(|next| next.head == row.head);
    let bracket = match (row.head == op, continues) {
        (true, true) => "┌",
        (false, true) => "│",
        (false, false) => "└",
        (true, false) => " ",
    };
    match row.role {
        Role::InClause => sheet.put(&format!(" {bracket} "), RULE),
        _ if bracket != " " => sheet.put(bracket, RULE),
        _ => sheet,
    };
    let mut style = match row.role {
        _ if scene.alarms.iter().any(|alarm| alarm.op == Some(op)) => ALARM,
        _ if row.head == wave.place() && wave.status() != WaveStatus::Ended => NEXT,
        Role::Control => ACCENT,
        Role::InClause | Role::Plain => PLAIN,
    };
    if scene.view.code_cursor == Some(op) && scene.view.focus() == Pane::Code {
        style = style.patch(SELECTED);
    }
    let is_roomy = end > 64;
    let text = if is_roomy { row.source.text.trim().into() } else { listing.text(op) };
    sheet.put_within(&text, style, end);
    if let Some(target) = row.target {
        sheet.put_within(&format!(" → {}", listing.address(target)), FAINT, end);
    }
}
