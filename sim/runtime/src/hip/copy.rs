//! Copies and fills. An address says which memory it is in, so the direction is not needed.

use wavesim_core::StrayAccess;

use super::error::Code;
use super::module::variable;
use super::stream::Stream;
use super::{Answer, status, synchronize};
use crate::ffi::Host;
use crate::gpu::{Gpu, Pitched};
use crate::{note, require};

/// `hipMemcpyDefault`, which is the last of the ordinary directions.
pub const ANY_DIRECTION: u32 = 4;
const DEVICE_TO_DEVICE_WITHOUT_KERNEL: u32 = 1024;

/// The stream of a call; none for one that waits for the device.
pub type Turn = Option<Stream>;

pub fn transfer(turn: Turn, direction: u32, work: impl FnOnce(&Gpu) -> Answer) -> Code {
    status(|gpu| {
        turn.map_or(Ok(()), Stream::check)?;
        let is_known = direction <= ANY_DIRECTION || direction == DEVICE_TO_DEVICE_WITHOUT_KERNEL;
        require(is_known, Code::InvalidMemcpyDirection)?;
        work(gpu)?;
        if turn.is_none() { synchronize() } else { Ok(()) }
    })
}

pub fn report(stray: StrayAccess) -> Code {
    note(format_args!("error: in a copy or fill, {stray}"));
    Code::InvalidValue
}

fn copy_bytes(gpu: &Gpu, to: Host, from: Host, bytes: usize) -> Answer {
    gpu.copy(gpu.place(to), gpu.place(from), bytes).map_err(report)
}

pub fn copy(to: Host, from: Host, bytes: usize, direction: u32, turn: Turn) -> Code {
    transfer(turn, direction, |gpu| copy_bytes(gpu, to, from, bytes))
}

/// Each end is a pointer and a pitch, and `size` is a width in bytes and a height.
pub fn copy_rows(
    to: (Host, usize),
    from: (Host, usize),
    size: [usize; 2],
    direction: u32,
    turn: Turn,
) -> Code {
    transfer(turn, direction, |gpu| {
        let [width, height] = size;
        let end = |(start, row_pitch): (Host, usize)| {
            require(
                row_pitch >= width && row_pitch.checked_mul(height).is_some(),
                Code::InvalidPitchValue,
            )?;
            Ok(Pitched { start: gpu.place(start), row_pitch, slice_pitch: 0 })
        };
        let rows = if width == 0 { 0 } else { height };
        gpu.copy_box(end(to)?, end(from)?, [width, rows, 1]).map_err(report)
    })
}

/// The address of so many `bytes` of a variable, from `offset` on.
fn part_of(gpu: &Gpu, symbol: Host, offset: usize, bytes: usize) -> Answer<Host> {
    let (address, size) = variable(gpu, symbol)?;
    require(offset.checked_add(bytes).is_some_and(|end| end <= size), Code::InvalidValue)?;
    Ok(Host::NULL.offset(address as usize + offset))
}

pub fn copy_to_symbol(
    symbol: Host,
    from: Host,
    bytes: usize,
    offset: usize,
    direction: u32,
    turn: Turn,
) -> Code {
    transfer(turn, direction, |gpu| {
        copy_bytes(gpu, part_of(gpu, symbol, offset, bytes)?, from, bytes)
    })
}

pub fn copy_from_symbol(
    to: Host,
    symbol: Host,
    bytes: usize,
    offset: usize,
    direction: u32,
    turn: Turn,
) -> Code {
    transfer(turn, direction, |gpu| {
        copy_bytes(gpu, to, part_of(gpu, symbol, offset, bytes)?, bytes)
    })
}

/// Writes `pattern` so many `times`.
pub fn fill(address: u64, pattern: &[u8], times: usize, turn: Turn) -> Code {
    transfer(turn, ANY_DIRECTION, |gpu| {
        gpu.fill(address, pattern, times.saturating_mul(pattern.len())).map_err(report)
    })
}

pub fn fill_rows(
    address: u64,
    pitch: usize,
    value: u8,
    [width, height]: [usize; 2],
    turn: Turn,
) -> Code {
    transfer(turn, ANY_DIRECTION, |gpu| {
        require(pitch >= width, Code::InvalidPitchValue)?;
        let rows = if width == 0 { 0 } else { height };
        let fill = |row: usize| {
            gpu.fill(address.wrapping_add(row.wrapping_mul(pitch) as u64), &[value], width)
        };
        (0..rows).try_for_each(fill).map_err(report)
    })
}
