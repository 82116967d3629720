//! Global memory, as named buffers in one address space, and each work-group's local memory.
//!
//! Buffers lie below 4 GiB with unmapped gaps between them, so that a stray access misses every
//! buffer and can be blamed on the nearest. A program's own segments lie above.

mod access;
mod buffer;
mod direct;
mod location;
mod snapshot;

use cranelift_entity::{PrimaryMap, entity_impl};
use thiserror::Error;

pub(crate) use access::{Addresses, Transfer};
use buffer::Buffer;
pub(crate) use buffer::byte_mask;
pub(crate) use direct::RowAccess;
use location::{Location, Undeclared};
pub use location::{StrayAccess, undeclared_word};
pub(crate) use snapshot::{PageTracker, Snapshot};

use crate::event::AccessKind;
use crate::race::LocalShadow;

/// The most bytes in all buffers together.
pub const MAX_BUFFER_BYTES: u64 = 2 << 30;

/// The unmapped bytes before each buffer, and the alignment of its start.
const GUARD_BYTES: u64 = 1 << 20;

/// The end of the addresses that buffers may have.
const BUFFERS_END: u64 = 1 << 32;

/// One buffer of a [`Memory`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BufferId(u32);
entity_impl!(BufferId, "buffer");

/// Why a buffer could not be added.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
pub enum MemoryError {
    /// The buffers are too large.
    #[error("`{0}` takes the buffers past the limit of {limit} MiB", limit = MAX_BUFFER_BYTES >> 20)]
    TooLarge(String),
    /// There are too many buffers.
    #[error("there are too many buffers to give `{0}` a 32-bit address")]
    TooMany(String),
}

/// Global memory.
#[derive(Clone, Debug, Default)]
pub struct Memory {
    /// In ascending order of address.
    buffers: PrimaryMap<BufferId, Buffer>,
    /// The running program's own data, such as its arguments and constants.
    segments: Vec<Buffer>,
    undeclared: Option<Undeclared>,
}

impl Memory {
    /// Memory with no buffers, in which every access is out of bounds.
    pub fn new() -> Memory {
        Memory::default()
    }

    /// Memory in which no access is out of bounds, local memory included: what lies outside the
    /// buffers starts as [`undeclared_word`] of its address, and keeps what is stored there.
    pub fn unbounded() -> Memory {
        Memory { undeclared: Some(Undeclared::default()), ..Memory::default() }
    }

    /// Whether this is [`Memory::unbounded`].
    pub fn is_unbounded(&self) -> bool {
        self.undeclared.is_some()
    }

    /// Adds a buffer that holds a copy of `bytes`. Reports call it `name`.
    pub fn add(&mut self, name: &str, bytes: &[u8]) -> Result<BufferId, MemoryError> {
        let size = bytes.len() as u64;
        let used: u64 = self.buffers.values().map(|buffer| u64::from(buffer.len)).sum();
        if used + size > MAX_BUFFER_BYTES {
            return Err(MemoryError::TooLarge(name.to_owned()));
        }
        let end = self.buffers.last().map_or(0, |(_, last)| last.base + u64::from(last.len));
        let base = end.next_multiple_of(GUARD_BYTES) + GUARD_BYTES;
        if base + size + GUARD_BYTES > BUFFERS_END {
            return Err(MemoryError::TooMany(name.to_owned()));
        }
        Ok(self.buffers.push(Buffer::new(name, base, bytes)))
    }

    /// The buffers, in the order in which they were added.
    pub fn buffers(&self) -> impl Iterator<Item = BufferId> + use<> {
        self.buffers.keys()
    }

    /// A buffer's name.
    pub fn name(&self, id: BufferId) -> &str {
        &self.buffers[id].name
    }

    /// The address of a buffer's first byte. It depends only on the sizes of the buffers before it.
    pub fn address(&self, id: BufferId) -> u64 {
        self.buffers[id].base
    }

    /// A buffer's size in bytes.
    pub fn size(&self, id: BufferId) -> u32 {
        self.buffers[id].len
    }

    /// A copy of a buffer's contents.
    pub fn bytes(&self, id: BufferId) -> Vec<u8> {
        self.buffers[id].bytes()
    }

    /// A copy of a buffer's contents as dwords, the last one padded with zeros.
    pub fn dwords(&self, id: BufferId) -> Vec<u32> {
        self.buffers[id].dwords().collect()
    }

    /// Overwrites a buffer from its start with as many of `bytes` as fit.
    pub fn set_bytes(&mut self, id: BufferId, bytes: &[u8]) {
        let buffer = &self.buffers[id];
        let fitting = &bytes[..bytes.len().min(buffer.len as usize)];
        for (offset, chunk) in (0..).step_by(4).zip(fitting.chunks(4)) {
            let value = chunk.iter().rev().fold(0, |value, &byte| value << 8 | u32::from(byte));
            buffer.write(offset, chunk.len() as u32, value);
        }
    }

    /// Fills `bytes` from `address` on.
    pub fn read(&self, address: u64, bytes: &mut [u8]) -> Result<(), StrayAccess> {
        let size = bytes.len() as u32;
        for (index, byte) in (0..).zip(bytes) {
            *byte = self.byte_location(AccessKind::Load, address, size, index)?.read(1) as u8;
        }
        Ok(())
    }

    /// Writes `bytes` from `address` on.
    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), StrayAccess> {
        let size = bytes.len() as u32;
        for (index, &byte) in (0..).zip(bytes) {
            self.byte_location(AccessKind::Store, address, size, index)?.write(1, byte.into());
        }
        Ok(())
    }

    fn byte_location(
        &self,
        kind: AccessKind,
        address: u64,
        size: u32,
        index: u64,
    ) -> Result<Location<'_>, StrayAccess> {
        match self.location(address.wrapping_add(index), 1) {
            Location::Nowhere => Err(StrayAccess::new(kind, address, size, self.regions())),
            location => Ok(location),
        }
    }

    /// The buffer that holds `address`, and the offset in it.
    pub fn locate(&self, address: u64) -> Option<(BufferId, u32)> {
        self.buffers.iter().find_map(|(id, buffer)| Some((id, buffer.offset_of(address, 1)?)))
    }

    /// Maps a copy of `bytes` at `address`, which is 4 GiB or more, until the run ends.
    pub(crate) fn map_segment(&mut self, name: &str, address: u64, bytes: &[u8]) {
        self.segments.push(Buffer::new(name, address, bytes));
    }

    pub(crate) fn unmap_segments(&mut self) {
        self.segments.clear();
    }

    fn regions(&self) -> impl Iterator<Item = &Buffer> {
        self.buffers.values().chain(&self.segments)
    }

    #[inline(always)]
    fn location(&self, address: u64, bytes: u32) -> Location<'_> {
        let regions =
            if address < BUFFERS_END { self.buffers.as_values_slice() } else { &self.segments };
        Location::find(regions, self.undeclared.as_ref(), address, bytes)
    }
}

/// Dwords as they lie in memory.
pub(crate) fn bytes_of(dwords: &[u32]) -> Vec<u8> {
    dwords.iter().flat_map(|dword| dword.to_le_bytes()).collect()
}

/// The local memory of one work-group.
#[derive(Clone, Debug)]
pub(crate) struct LocalMemory {
    buffer: Buffer,
    undeclared: Option<Undeclared>,
    /// Present while the sanitizers run.
    pub(crate) shadow: Option<LocalShadow>,
}

impl LocalMemory {
    pub(crate) fn new(bytes: u32, global: &Memory, shadow: Option<LocalShadow>) -> LocalMemory {
        let undeclared = global.undeclared.as_ref().map(|_| Undeclared::default());
        // Where nothing is out of bounds, all of local memory starts as undeclared memory does.
        let bytes = if undeclared.is_some() { 0 } else { bytes as usize };
        LocalMemory { buffer: Buffer::new("local memory", 0, &vec![0; bytes]), undeclared, shadow }
    }

    /// Makes the memory ready for another work-group of a run without sanitizers.
    pub(crate) fn clear(&mut self) {
        self.buffer.words.iter_mut().for_each(|word| *word.get_mut() = 0);
        self.undeclared.iter().for_each(|rest| rest.written().clear());
    }

    pub(crate) fn bytes(&self) -> Vec<u8> {
        self.buffer.bytes()
    }
}
