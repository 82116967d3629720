//! Runs a debugger on the terminal, and gives the terminal back however that ends.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::panic;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crossterm::event::{self, DisableMouseCapture, EnableMouseCapture, Event, MouseEventKind};
use crossterm::terminal::{self, Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute};
use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;

use crate::Debugger;

/// How long a journey runs between two frames. One that ends sooner cannot be interrupted, so keys
/// can be typed ahead.
const FRAME: Duration = Duration::from_millis(100);

static IS_TAKEN: AtomicBool = AtomicBool::new(false);

/// The terminal in raw mode on its alternate screen, until this is dropped or a panic begins.
struct Taken;

impl Taken {
    fn new() -> io::Result<Self> {
        // The hook comes first, so that the panic's message is not lost with the alternate screen.
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            give_back();
            report(panic);
        }));
        terminal::enable_raw_mode()?;
        IS_TAKEN.store(true, Ordering::SeqCst);
        let taken = Self;
        execute!(io::stdout(), EnterAlternateScreen, EnableMouseCapture)?;
        Ok(taken)
    }
}

impl Drop for Taken {
    fn drop(&mut self) {
        give_back();
    }
}

/// If this fails, the terminal has gone and there is nobody to tell.
fn give_back() {
    if IS_TAKEN.swap(false, Ordering::SeqCst) {
        // After a resize, tmux would leave part of the alternate screen in the history.
        _ = execute!(
            io::stdout(),
            Clear(ClearType::All),
            DisableMouseCapture,
            LeaveAlternateScreen,
            cursor::Show
        );
        _ = terminal::disable_raw_mode();
    }
}

/// Lets the user drive `debugger` on the terminal until they quit.
pub fn interact(debugger: &mut Debugger) -> io::Result<()> {
    let _taken = Taken::new()?;
    let mut screen = Terminal::new(CrosstermBackend::new(io::BufWriter::new(io::stdout())))?;
    let mut pending = VecDeque::new();
    while !debugger.is_done() {
        let began = Instant::now();
        while debugger.is_busy() && began.elapsed() < FRAME {
            debugger.work();
        }
        draw(&mut screen, debugger)?;
        while (pending.is_empty() && !debugger.is_busy()) || event::poll(Duration::ZERO)? {
            // The mouse reports every move, and none of them is worth a frame.
            let is_move = |event: &Event| matches!(event, Event::Mouse(mouse) if mouse.kind == MouseEventKind::Moved);
            pending.extend(Some(event::read()?).filter(|event| !is_move(event)));
        }
        while let Some(event) = pending.pop_front() {
            debugger.handle(&event);
            if debugger.is_busy() || debugger.is_done() {
                break;
            }
        }
    }
    Ok(())
}

fn draw(
    screen: &mut Terminal<CrosstermBackend<impl Write>>,
    debugger: &mut Debugger,
) -> io::Result<()> {
    let frame = screen.draw(|frame| {
        if let Some(cursor) = debugger.draw(frame.buffer_mut()) {
            frame.set_cursor_position(cursor);
        }
    });
    frame.map(drop)
}
