//! Styles and glyphs. The colours are the terminal's own sixteen, so they suit any background, and
//! none of them is the only sign of anything.

use ratatui::style::{Color, Style};
use wavesim_core::LaneState;

pub(super) const PLAIN: Style = Style::new();
pub(super) const FAINT: Style = Style::new().dim();
pub(super) const STRONG: Style = Style::new().bold();
pub(super) const RULE: Style = Style::new().fg(Color::DarkGray);
pub(super) const ACCENT: Style = Style::new().fg(Color::Cyan);
pub(super) const SELECTED: Style = Style::new().reversed();
pub(super) const NEXT: Style = Style::new().fg(Color::Green).bold();
pub(super) const CHANGED: Style = Style::new().fg(Color::Yellow).bold();
pub(super) const ALARM: Style = Style::new().fg(Color::LightRed).bold();
pub(super) const SOURCE: Style = Style::new().fg(Color::LightBlue);

/// How a lane's state is shown.
pub(crate) struct Look {
    pub(crate) name: &'static str,
    pub(super) glyph: &'static str,
    pub(super) style: Style,
}

pub(super) const LANE_STATES: [LaneState; 6] = {
    use LaneState::*;
    [Active, Waiting, Broken, Continued, Killed, Absent]
};

pub(crate) fn lane_state(state: LaneState) -> Look {
    let (name, glyph, colour) = match state {
        LaneState::Active => ("active", "■", Color::Green),
        LaneState::Waiting => ("waiting", "·", Color::Yellow),
        LaneState::Broken => ("broken", "-", Color::Magenta),
        LaneState::Continued => ("continued", "»", Color::Cyan),
        LaneState::Killed => ("killed", "×", Color::LightRed),
        LaneState::Absent => ("absent", "_", Color::DarkGray),
    };
    Look { name, glyph, style: Style::new().fg(colour) }
}
