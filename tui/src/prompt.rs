//! The `:` line: a small line editor with a history.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

#[derive(Default)]
pub(crate) struct Prompt {
    /// What stands before the cursor, and what stands from it on.
    pub(crate) before: String,
    pub(crate) after: String,
    /// Oldest first.
    history: Vec<String>,
    /// How many entries back the line was taken from.
    recalled: usize,
}

impl Prompt {
    /// Empties the line and returns it. An empty one stands for the last, as in gdb.
    pub(crate) fn submit(&mut self) -> String {
        let line = format!("{}{}", self.before, self.after);
        self.recall(0);
        if !line.trim().is_empty() && self.history.last() != Some(&line) {
            self.history.push(line);
        }
        self.history.last().cloned().unwrap_or_default()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.before.is_empty() && self.after.is_empty()
    }

    /// Replaces the line by the entry that lies `back` entries back; 0 empties it.
    pub(crate) fn recall(&mut self, back: usize) {
        self.recalled = back.min(self.history.len());
        let entry = self.history.get(self.history.len() - self.recalled);
        (self.before, self.after) = (entry.cloned().unwrap_or_default(), String::new());
    }

    pub(crate) fn edit(&mut self, key: KeyEvent) {
        let Self { before, after, .. } = self;
        match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
            (KeyCode::Home, _) | (KeyCode::Char('a'), true) => {
                after.insert_str(0, &std::mem::take(before));
            }
            (KeyCode::End, _) | (KeyCode::Char('e'), true) => *before += &std::mem::take(after),
            (KeyCode::Char('u'), true) => before.clear(),
            (KeyCode::Char('k'), true) => after.clear(),
            (KeyCode::Char('w'), true) => {
                before.truncate(before.trim_end().rfind(' ').map_or(0, |space| space + 1));
            }
            (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => _ = before.pop(),
            (KeyCode::Char(c), false) => before.push(c),
            (KeyCode::Delete, _) if !after.is_empty() => _ = after.remove(0),
            (KeyCode::Left, _) => before.pop().into_iter().for_each(|c| after.insert(0, c)),
            (KeyCode::Right, _) if !after.is_empty() => before.push(after.remove(0)),
            (KeyCode::Up, _) => self.recall(self.recalled + 1),
            (KeyCode::Down, _) => self.recall(self.recalled.saturating_sub(1)),
            _ => {}
        }
    }
}
