//! Opens the inputs, and drives a debugger as a user would.

use std::path::{Path, PathBuf};

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use wavesim_driver::{Input, InputKind, LaunchFile, Settings, Source, Workload};
use wavesim_tui::{Debugger, Setup};

pub const SMALL: Rect = Rect::new(0, 0, 80, 24);
pub const LARGE: Rect = Rect::new(0, 0, 160, 48);

pub const LANES: &str = include_str!("../inputs/lanes.s");
pub const EXEC: &str = include_str!("../inputs/exec.mir");

/// A kernel and its launch.
pub struct Case {
    pub source: Source,
    pub workload: Workload,
    pub setup: Setup,
}

fn programs() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../programs")
}

impl Case {
    /// Cycles are left out, so that a change to the cycle model changes no screen.
    fn new(source: Source, file: &LaunchFile) -> Self {
        let workload = Workload::new(file, &source).unwrap();
        Self { source, workload, setup: Setup { timing: false, ..Setup::default() } }
    }

    /// One of `programs/`, with its own launch file.
    pub fn program(name: &str, chip: &str) -> Self {
        let path = programs().join(name);
        let source = Source::open(path.with_extension("mir"), &Settings::for_chip(chip)).unwrap();
        Self::new(source, &LaunchFile::open(&path.with_extension("ron")).unwrap())
    }

    /// Generic MIR, compiled for Cypress, with inputs that are chosen for it.
    pub fn compiled(text: &str) -> Self {
        let input = Input::new("test.mir", InputKind::Mir, text);
        Self::new(
            Source::load(&input, &Settings::for_chip("cypress")).unwrap(),
            &LaunchFile::default(),
        )
    }

    /// An R600-family listing whose argument is a buffer of a dword for each work-item.
    pub fn listing(text: &str, chip: &str, grid: u32, group: u32) -> Self {
        let input = Input::new("test.s", InputKind::Listing, text);
        let mut file = LaunchFile::default();
        (file.launch.grid, file.launch.group) = (vec![grid], vec![group]);
        file.launch.args = vec![format!("u32:{grid}").parse().unwrap()];
        Self::new(Source::load(&input, &Settings::for_chip(chip)).unwrap(), &file)
    }

    /// A fragment of SI MIR that is run as it stands, with each lane's number in `vgpr0`.
    pub fn fragment(text: &str, chip: &str, lanes: u32) -> Self {
        let mut settings = Settings::for_chip(chip);
        settings.stop_after = Some(Settings::INPUT.into());
        let input = Input::new("test.mir", InputKind::Mir, text);
        let mut file = LaunchFile::default();
        (file.launch.grid, file.launch.group) = (vec![lanes], vec![lanes]);
        file.launch.regs.insert("vgpr0".into(), "iota".parse().unwrap());
        Self::new(Source::load(&input, &settings).unwrap(), &file)
    }

    /// `lanes.s`, in one wavefront of 64 with four lanes to spare.
    pub fn lanes() -> Self {
        Self::listing(LANES, "cypress", 60, 60)
    }

    pub fn exec() -> Self {
        Self::fragment(EXEC, "tahiti", 64)
    }

    pub fn exec_wave32() -> Self {
        let narrow = [
            ("_B64", "_B32"),
            ("$exec ", "$exec_lo "),
            ("$exec,", "$exec_lo,"),
            ("$vcc,", "$vcc_lo,"),
        ];
        let pairs =
            [("_sgpr1", ""), ("_sgpr3", ""), ("ADD_CO_U32", "ADD_U32"), ("tahiti", "gfx1031")];
        let carries = [
            ("$vgpr2, implicit-def $vcc_lo", "$vgpr2"),
            ("-1, $vgpr1, implicit-def $vcc_lo", "-1, $vgpr1"),
        ];
        let edits = narrow.into_iter().chain(pairs).chain(carries);
        Self::fragment(
            &edits.fold(EXEC.to_owned(), |text, (from, to)| text.replace(from, to)),
            "gfx1031",
            32,
        )
    }

    pub fn open(&self, screen: Rect) -> User {
        let debugger = Debugger::new(&self.source, &self.workload, self.setup.clone()).unwrap();
        let mut user = User { debugger, screen };
        user.settle();
        user
    }
}

/// Somebody at a terminal.
pub struct User {
    pub debugger: Debugger,
    pub screen: Rect,
}

impl User {
    fn settle(&mut self) {
        while self.debugger.is_busy() {
            self.debugger.work();
        }
        self.buffer();
    }

    fn send(&mut self, event: Event) -> &mut Self {
        self.debugger.handle(&event);
        self.settle();
        self
    }

    pub fn press(&mut self, key: KeyCode) -> &mut Self {
        self.send(Event::Key(key.into()))
    }

    pub fn control(&mut self, letter: char) -> &mut Self {
        self.send(Event::Key(KeyEvent::new(KeyCode::Char(letter), KeyModifiers::CONTROL)))
    }

    /// Types `keys`, in which a new line is Enter, a tab is Tab and an arrow is that arrow key.
    pub fn keys(&mut self, keys: &str) -> &mut Self {
        keys.chars().fold(self, |user, key| {
            user.press(match key {
                '\n' => KeyCode::Enter,
                '\t' => KeyCode::Tab,
                '←' => KeyCode::Left,
                '→' => KeyCode::Right,
                '↑' => KeyCode::Up,
                '↓' => KeyCode::Down,
                _ => KeyCode::Char(key),
            })
        })
    }

    /// Uses the mouse `offset` columns from where `text` first stands on the screen.
    pub fn mouse(&mut self, kind: MouseEventKind, text: &str, offset: i16) -> &mut Self {
        let screen = self.text();
        let place =
            |(row, line): (u16, &str)| Some((row, line[..line.find(text)?].chars().count()));
        let found = (0..).zip(screen.lines()).find_map(place);
        let (row, column) = found.unwrap_or_else(|| panic!("no `{text}` in\n{screen}"));
        let column = (column as u16).saturating_add_signed(offset);
        self.send(Event::Mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE }))
    }

    pub fn click(&mut self, text: &str, offset: i16) -> &mut Self {
        self.mouse(MouseEventKind::Down(MouseButton::Left), text, offset)
    }

    pub fn buffer(&mut self) -> Buffer {
        let mut buffer = Buffer::empty(self.screen);
        self.debugger.draw(&mut buffer);
        buffer
    }

    pub fn text(&mut self) -> String {
        let buffer = self.buffer();
        let rows = buffer.content.chunks(self.screen.width.max(1).into());
        let rows = rows.map(|row| row.iter().map(|cell| cell.symbol()).collect::<String>());
        rows.map(|row| row.trim_end().to_owned() + "\n").collect()
    }

    #[track_caller]
    pub fn sees(&mut self, text: &str) -> &mut Self {
        let screen = self.text();
        assert!(screen.contains(text), "no `{text}` in\n{screen}");
        self
    }

    /// The answer to a command, or its refusal.
    pub fn ask(&mut self, command: &str) -> String {
        self.debugger
            .execute(command)
            .map_or_else(|error| format!("error: {error}"), |lines| lines.join("\n"))
    }

    #[track_caller]
    pub fn told(&mut self, command: &str, text: &str) -> &mut Self {
        let answer = self.ask(command);
        assert!(answer.contains(text), "no `{text}` in the answer to `{command}`:\n{answer}");
        self
    }
}
