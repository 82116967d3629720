//! The help, made from the tables of keys and of commands.

use super::Sheet;
use super::theme::{ACCENT, FAINT, LANE_STATES, PLAIN, STRONG, lane_state};
use crate::command::COMMANDS;
use crate::keys::BINDINGS;

const MARKS: [(&str, &str); 6] = [
    ("▶", "next"),
    ("●", "breakpoint"),
    ("!", "to blame"),
    ("›", "selected"),
    ("*", "just written"),
    ("?", "never written"),
];

pub(crate) fn help() -> Sheet {
    let mut sheet = Sheet::default();
    sheet.line().put(" Keys", STRONG).put("   the mouse selects and scrolls", FAINT);
    let (left, right) = BINDINGS.split_at(BINDINGS.len().div_ceil(2));
    for (row, first) in left.iter().enumerate() {
        sheet
            .line()
            .put(&format!("  {:<6}", first.label), ACCENT)
            .put(first.help, PLAIN)
            .pad_to(41);
        if let Some(second) = right.get(row) {
            sheet.put(&format!("{:<10}", second.label), ACCENT).put(second.help, PLAIN);
        }
    }
    sheet.line().line().put(" Signs", STRONG).line();
    for look in LANE_STATES.map(lane_state) {
        sheet.put(&format!("  {} ", look.glyph), look.style).put(look.name, PLAIN);
    }
    sheet.line();
    for (glyph, meaning) in MARKS {
        sheet.put(&format!("  {glyph} "), ACCENT).put(meaning, PLAIN);
    }
    sheet.line().line().put(" Commands", STRONG);
    for command in COMMANDS {
        sheet.line().put(&format!("  {:<27}", command.usage), ACCENT).put(command.help, PLAIN);
    }
    sheet
}
