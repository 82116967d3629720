//! Styled lines with places to click, from which every pane and answer is made.
//!
//! All text reaches the screen through [`Sheet::put`], which spells out control characters, so
//! nothing in a user's file can drive the terminal.

use std::ops::Range;

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::theme;
use crate::keys::Action;

/// Columns of a line that do something when clicked.
pub(super) struct Link {
    pub(super) row: usize,
    pub(super) columns: Range<usize>,
    pub(super) action: Action,
}

#[derive(Default)]
pub(crate) struct Sheet {
    pub(super) lines: Vec<Line<'static>>,
    pub(super) links: Vec<Link>,
    /// A line to go beside the pane's title.
    pub(super) note: Option<Box<Sheet>>,
    /// The items in a row, or for a pane that only scrolls, the lines at which it can start.
    pub(super) extent: usize,
    /// The width of the last line so far.
    column: usize,
}

/// `text` with the characters that steer a terminal, or reorder text, spelled out.
fn harmless(text: &str) -> String {
    let steers =
        |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars().fold(String::with_capacity(text.len()), |mut safe, c| {
        if steers(c) {
            safe.extend(c.escape_default())
        } else {
            safe.push(c)
        }
        safe
    })
}

fn width_of(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { Span::raw(text).width() }
}

/// `text`, cut short with an ellipsis if it is wider than `width`.
pub(super) fn fit(text: &str, width: usize) -> String {
    let text = harmless(text);
    if width_of(&text) <= width {
        return text;
    }
    let mut used = 0;
    let fitting = text.chars().take_while(|c| {
        used += width_of(c.encode_utf8(&mut [0; 4]));
        used < width
    });
    fitting.chain((width > 0).then_some('…')).collect()
}

impl Sheet {
    pub(crate) fn of_lines(lines: impl IntoIterator<Item = String>) -> Self {
        let mut sheet = Self::default();
        lines.into_iter().for_each(|line| _ = sheet.line().put(&line, theme::PLAIN));
        sheet
    }

    pub(crate) fn height(&self) -> usize {
        self.lines.len()
    }

    /// The sheet with its note as its first line, for where it has no title.
    pub(crate) fn noted(mut self) -> Self {
        self.lines.splice(..0, self.note.take().into_iter().flat_map(|note| note.lines));
        self
    }

    pub(crate) fn to_text(&self) -> Vec<String> {
        self.lines.iter().map(|line| line.to_string().trim_end().into()).collect()
    }

    /// The line beside the pane's title.
    pub(super) fn note(&mut self) -> &mut Self {
        self.note.get_or_insert_default()
    }

    pub(super) fn column(&self) -> usize {
        self.column
    }

    /// Begins a line.
    pub(super) fn line(&mut self) -> &mut Self {
        self.lines.push(Line::default());
        self.column = 0;
        self
    }

    pub(super) fn put(&mut self, text: &str, style: Style) -> &mut Self {
        let text = harmless(text);
        self.column += width_of(&text);
        match self.lines.last_mut() {
            Some(line) => line.push_span(Span::styled(text, style)),
            None => self.lines.push(Span::styled(text, style).into()),
        }
        self
    }

    /// Puts as much of `text` as ends by column `end`.
    pub(super) fn put_within(&mut self, text: &str, style: Style, end: usize) -> &mut Self {
        self.put(&fit(text, end.saturating_sub(self.column)), style)
    }

    /// Puts `text` on as many new lines of `width` as it needs.
    pub(super) fn paragraph(&mut self, text: &str, style: Style, width: usize) {
        self.line().put(" ", style);
        for word in text.split(' ') {
            if self.column > 1 && self.column + width_of(word) > width {
                self.line().put(" ", style);
            }
            self.put_within(word, style, width).put(" ", style);
        }
    }

    pub(super) fn link(&mut self, text: &str, style: Style, action: Action) -> &mut Self {
        let start = self.column;
        let end = self.put(text, style).column;
        self.link_columns(start..end, action)
    }

    /// Makes columns of the last line a link. Where links overlap, the later one counts.
    pub(super) fn link_columns(&mut self, columns: Range<usize>, action: Action) -> &mut Self {
        self.links.push(Link { row: self.lines.len() - 1, columns, action });
        self
    }

    pub(super) fn pad_to(&mut self, column: usize) -> &mut Self {
        self.put(&" ".repeat(column.saturating_sub(self.column)), theme::PLAIN)
    }
}
