//! Prints a screen of the debugger as SVG. The manual's picture is made with
//!
//! `cargo run -p wavesim-tui --example picture > docs/debugger.svg`

use std::error::Error;
use std::fmt::Write;
use std::path::Path;

use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::Rect;
use ratatui::style::{Color, Modifier};
use wavesim_driver::{LaunchFile, Settings, Source, Workload};
use wavesim_tui::{Debugger, Setup};

const SCREEN: Rect = Rect::new(0, 0, 160, 44);
const COMMANDS: [&str; 3] = ["wave 1.0", "break 48 if active < 48", "continue"];

/// In pixels: the width and height of a cell, and the margin.
const CELL: (usize, usize) = (9, 18);
const MARGIN: usize = 12;
const BACKGROUND: &str = "#161a22";

fn main() -> Result<(), Box<dyn Error>> {
    let programs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../programs");
    let source = Source::open(programs.join("collatz.mir"), &Settings::for_chip("cypress"))?;
    let workload = Workload::new(&LaunchFile::open(&programs.join("collatz.ron"))?, &source)?;
    let mut debugger = Debugger::new(&source, &workload, Setup::default())?;
    for command in COMMANDS {
        debugger.execute(command)?;
    }
    let mut buffer = Buffer::empty(SCREEN);
    debugger.draw(&mut buffer);
    print!("{}", svg(&buffer)?);
    Ok(())
}

fn colour(cell: &Cell) -> &'static str {
    match cell.fg {
        Color::Green => "#7ee787",
        Color::Yellow => "#f2cc60",
        Color::Cyan => "#56d4dd",
        Color::Magenta => "#d2a8ff",
        Color::LightRed => "#ff7b72",
        Color::LightBlue => "#79c0ff",
        Color::DarkGray => "#58616e",
        _ => "#d7dee7",
    }
}

fn svg(buffer: &Buffer) -> Result<String, std::fmt::Error> {
    let (columns, rows) = (usize::from(buffer.area.width), usize::from(buffer.area.height));
    let (width, height) = (columns * CELL.0 + 2 * MARGIN, rows * CELL.1 + 2 * MARGIN);
    let mut out = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 {width} {height}' font-size='15' \
         font-family='DejaVu Sans Mono, Menlo, Consolas, monospace'>\n\
         <rect width='{width}' height='{height}' rx='8' fill='{BACKGROUND}'/>\n"
    );
    for (row, cells) in buffer.content.chunks(columns).enumerate() {
        let (mut left, top) = (MARGIN, MARGIN + row * CELL.1);
        let is_blank = |cell: &Cell| cell.symbol() == " ";
        for run in cells.chunk_by(|a, b| a.style() == b.style() && is_blank(a) == is_blank(b)) {
            word(&mut out, run, left, top)?;
            left += run.len() * CELL.0;
        }
        out.push('\n');
    }
    Ok(out + "</svg>\n")
}

/// Cells of one style, stretched to their width so that the columns align in any font.
fn word(out: &mut String, cells: &[Cell], left: usize, top: usize) -> std::fmt::Result {
    let has = |modifier| cells[0].modifier.contains(modifier);
    let (width, height, mut fill) = (cells.len() * CELL.0, CELL.1, colour(&cells[0]));
    if has(Modifier::REVERSED) {
        write!(
            out,
            "<rect x='{left}' y='{top}' width='{width}' height='{height}' fill='{fill}'/>"
        )?;
        fill = BACKGROUND;
    }
    let text: String = cells.iter().map(Cell::symbol).collect();
    if text.trim().is_empty() {
        return Ok(());
    }
    let text = text.replace('&', "&amp;").replace('<', "&lt;");
    let bold = if has(Modifier::BOLD) { " font-weight='bold'" } else { "" };
    let dim = if has(Modifier::DIM) { " opacity='.6'" } else { "" };
    let baseline = top + height * 3 / 4;
    write!(
        out,
        "<text x='{left}' y='{baseline}' textLength='{width}' fill='{fill}'{bold}{dim}>{text}</text>"
    )
}
