//! Allocations, copies and fills in three dimensions.

use super::absent::refuse;
use super::copy::{ANY_DIRECTION, Turn, report, transfer};
use super::error::Code;
use super::memory::allocate_rows;
use super::{Answer, giving, status};
use crate::ffi::{Host, In, Out};
use crate::gpu::{Gpu, Pitched};
use crate::require;

/// Bytes, rows and slices: the size of a box, or a place in one.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Extent([usize; 3]);

#[derive(Clone, Copy)]
#[repr(C)]
pub struct PitchedPointer {
    start: Host,
    pitch: usize,
    width: usize,
    /// The rows of a slice.
    height: usize,
}

impl PitchedPointer {
    /// The box of `size` at `origin`, if its rows and slices fit the pitches.
    fn part(self, gpu: &Gpu, Extent(origin): Extent, Extent(size): Extent) -> Answer<Pitched> {
        let [right, bottom, back] = [0, 1, 2].map(|axis| origin[axis].saturating_add(size[axis]));
        require(right <= self.pitch, Code::InvalidPitchValue)?;
        let slice_pitch = self.pitch.checked_mul(self.height).ok_or(Code::InvalidValue)?;
        require(bottom <= self.height, Code::InvalidValue)?;
        require(slice_pitch.checked_mul(back).is_some(), Code::InvalidValue)?;
        let skipped = origin[0] + origin[1] * self.pitch + origin[2] * slice_pitch;
        let start = gpu.place(self.start).offset(skipped);
        Ok(Pitched { start, row_pitch: self.pitch, slice_pitch })
    }
}

/// One end of a copy.
#[derive(Clone, Copy)]
#[repr(C)]
struct End {
    array: Host,
    origin: Extent,
    pointer: PitchedPointer,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct BoxCopy {
    from: End,
    to: End,
    size: Extent,
    direction: u32,
}

#[unsafe(no_mangle)]
pub extern "C" fn hipMalloc3D(pointer: Out<PitchedPointer>, size: Extent) -> Code {
    let Extent([width, height, depth]) = size;
    giving(pointer, |gpu| {
        let (start, pitch) = allocate_rows(gpu, width, height.saturating_mul(depth))?;
        Ok(PitchedPointer { start: Host::NULL.offset(start as usize), pitch, width, height })
    })
}

pub fn copy_box(copy: In<BoxCopy>, turn: Turn) -> Code {
    let Some(BoxCopy { from, to, size, direction }) = copy.at(0) else {
        return status(|_| Err(Code::InvalidValue));
    };
    transfer(turn, direction, |gpu| {
        if !from.array.is_null() || !to.array.is_null() {
            return Err(refuse("a copy of an array"));
        }
        if size.0.contains(&0) {
            return Ok(());
        }
        let [to, from] = [to, from].map(|end| end.pointer.part(gpu, end.origin, size));
        gpu.copy_box(to?, from?, size.0).map_err(report)
    })
}

pub fn fill_box(pointer: PitchedPointer, value: u8, size: Extent, turn: Turn) -> Code {
    transfer(turn, ANY_DIRECTION, |gpu| {
        if size.0.contains(&0) {
            return Ok(());
        }
        let Pitched { row_pitch, slice_pitch, .. } = pointer.part(gpu, Extent([0; 3]), size)?;
        let Extent([width, height, depth]) = size;
        for slice in 0..depth {
            for row in 0..height {
                let start = pointer.start.offset(slice * slice_pitch + row * row_pitch);
                gpu.fill(start.address() as u64, &[value], width).map_err(report)?;
            }
        }
        Ok(())
    })
}
