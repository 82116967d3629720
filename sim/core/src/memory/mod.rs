//! Global memory, as named buffers in one address space, and each work-group's local memory.
//!
//! Buffers lie far apart, so that a stray access misses them all and can be blamed on the nearest.
//! A program's own segments lie above them.

mod buffer;
mod global_race;
mod journal;
mod lanes;
mod location;
mod packed;
mod race;
mod snapshot;
mod space;
mod unwaited;

use std::collections::VecDeque;
use std::sync::Arc;

use cranelift_entity::{PrimaryMap, entity_impl};
use thiserror::Error;
use wavesim_isa::Target;
use wavesim_isa::gcn::object::Image;

pub(crate) use buffer::{Buffer, Edition, byte_mask};
pub(crate) use global_race::{Actor, GlobalShadow, MAX_SHADOW_BYTES};
pub(crate) use journal::Journal;
pub(crate) use lanes::{Addresses, LaneAccess};
pub(crate) use location::Location;
use location::Undeclared;
pub use location::{StrayAccess, undeclared_word};
pub(crate) use race::LocalShadow;
pub(crate) use snapshot::{PageTracker, Snapshot};
use space::AddressSpace;
pub use space::AddressWidth;

use crate::event::AccessKind;

/// The most bytes in all buffers together.
pub const MAX_BUFFER_BYTES: u64 = 2 << 30;

/// How many freed buffers keep their addresses, so that a use of one is reported by name.
const MAX_FREED: usize = 4096;

/// One buffer of a [`Memory`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BufferId(u32);
entity_impl!(BufferId, "buffer");

/// Why a buffer could not be added or freed.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
pub enum MemoryError {
    /// The buffers are too large.
    #[error("`{0}` takes the buffers past the limit of {limit} MiB", limit = MAX_BUFFER_BYTES >> 20)]
    TooLarge(String),
    /// There are too many buffers.
    #[error("there are too many buffers to give `{0}` an address")]
    TooMany(String),
    /// What was to be freed is not the start of a buffer.
    #[error("no buffer starts at {0:#x}")]
    NotABuffer(u64),
    /// A buffer was freed for the second time.
    #[error("`{0}` has been freed already")]
    FreedTwice(String),
}

/// Global memory.
#[derive(Clone, Debug, Default)]
pub struct Memory {
    buffers: PrimaryMap<BufferId, Buffer>,
    space: AddressSpace<BufferId>,
    /// The size of the buffers that have not been freed.
    used_bytes: u64,
    /// The buffers that have been freed and still have their addresses, oldest first.
    freed: VecDeque<BufferId>,
    /// The ids of those that were freed before them.
    spare_ids: Vec<BufferId>,
    /// The code and data of each module that has been loaded or launched.
    modules: Vec<(Arc<Image>, Buffer)>,
    /// What the running launch has for itself, such as its arguments.
    segments: Vec<Buffer>,
    pub(crate) undeclared: Option<Undeclared>,
}

impl Memory {
    /// Memory with no buffers, in which every access is out of bounds. Its buffers get 32-bit
    /// addresses, so it suits any chip.
    pub fn new() -> Memory {
        Memory::default()
    }

    /// Memory whose buffers get addresses of this width.
    pub fn with_addresses(width: AddressWidth) -> Memory {
        Memory { space: AddressSpace::new(width), ..Memory::default() }
    }

    /// Memory whose buffers lie as far apart as the pointers of `target` allow.
    pub fn for_target(target: &Target) -> Memory {
        let width = if target.gcn().is_some() { AddressWidth::Wide } else { AddressWidth::Narrow };
        Memory::with_addresses(width)
    }

    /// Memory in which no access is out of bounds, local memory included: what lies outside the
    /// buffers starts as [`undeclared_word`] of its address, and keeps what is stored there.
    pub fn unbounded() -> Memory {
        Memory::new().into_unbounded()
    }

    /// The same buffers, in memory that is [unbounded](Memory::unbounded).
    pub fn into_unbounded(self) -> Memory {
        Memory { undeclared: Some(Undeclared::default()), ..self }
    }

    /// Whether this is [`Memory::unbounded`].
    pub fn is_unbounded(&self) -> bool {
        self.undeclared.is_some()
    }

    /// Adds a buffer that holds a copy of `bytes`. Reports call it `name`.
    pub fn add(&mut self, name: &str, bytes: &[u8]) -> Result<BufferId, MemoryError> {
        self.insert(name, bytes.len() as u64, |base| Buffer::new(name, base, bytes))
    }

    /// Adds a buffer of so many zero bytes.
    pub fn add_zeros(&mut self, name: &str, bytes: u64) -> Result<BufferId, MemoryError> {
        self.insert(name, bytes, |base| Buffer::zeros(name, base, bytes as u32))
    }

    fn insert(
        &mut self,
        name: &str,
        bytes: u64,
        buffer_at: impl FnOnce(u64) -> Buffer,
    ) -> Result<BufferId, MemoryError> {
        let used = self.used_bytes.saturating_add(bytes);
        if used > MAX_BUFFER_BYTES {
            return Err(MemoryError::TooLarge(name.to_owned()));
        }
        let base = loop {
            match self.space.find_room(bytes, used) {
                Some(base) => break base,
                None if self.freed.is_empty() => return Err(MemoryError::TooMany(name.to_owned())),
                None => self.forget_oldest_freed(),
            }
        };
        Ok(self.place(buffer_at(base)))
    }

    /// Adds a buffer for which there is room.
    fn place(&mut self, buffer: Buffer) -> BufferId {
        let base = buffer.base;
        let bytes = u64::from(buffer.len);
        let id = match self.spare_ids.pop() {
            Some(id) => {
                self.buffers[id] = buffer;
                id
            }
            None => self.buffers.push(buffer),
        };
        self.space.take(base, bytes, id);
        self.used_bytes += bytes;
        id
    }

    /// Frees the buffer that starts at `address`. Its id may later stand for another.
    pub fn free(&mut self, address: u64) -> Result<(), MemoryError> {
        let id = match self.space.at_or_before(address) {
            Some(&id) if self.buffers[id].base == address => id,
            _ => return Err(MemoryError::NotABuffer(address)),
        };
        let buffer = &mut self.buffers[id];
        if buffer.freed_len.is_some() {
            return Err(MemoryError::FreedTwice(buffer.name.clone()));
        }
        self.used_bytes -= u64::from(buffer.len);
        buffer.free();
        self.freed.push_back(id);
        if self.freed.len() > MAX_FREED {
            self.forget_oldest_freed();
        }
        Ok(())
    }

    fn forget_oldest_freed(&mut self) {
        if let Some(id) = self.freed.pop_front() {
            self.space.release(self.buffers[id].base);
            self.spare_ids.push(id);
        }
    }

    /// The buffers. Until one is freed, they come in the order in which they were added.
    pub fn buffers(&self) -> impl Iterator<Item = BufferId> + use<> {
        let kept = self.buffers.iter().filter(|(_, buffer)| buffer.freed_len.is_none());
        kept.map(|(id, _)| id).collect::<Vec<_>>().into_iter()
    }

    /// A buffer's name.
    pub fn name(&self, id: BufferId) -> &str {
        &self.buffers[id].name
    }

    /// The address of a buffer's first byte. It depends only on the sizes of those added and
    /// freed before it.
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
        buffer.write_bytes(0, &bytes[..bytes.len().min(buffer.len as usize)]);
    }

    /// Fills `bytes` from `address` on.
    pub fn read(&self, address: u64, bytes: &mut [u8]) -> Result<(), StrayAccess> {
        self.span(AccessKind::Load, address, bytes.len())?.read_bytes(bytes);
        Ok(())
    }

    /// Writes `bytes` from `address` on.
    pub fn write(&self, address: u64, bytes: &[u8]) -> Result<(), StrayAccess> {
        self.span(AccessKind::Store, address, bytes.len())?.write_bytes(bytes);
        Ok(())
    }

    /// Copies so many `bytes`. The two ranges may overlap.
    pub fn copy(&mut self, to: u64, from: u64, bytes: usize) -> Result<(), StrayAccess> {
        let source = self.span(AccessKind::Load, from, bytes)?;
        let destination = self.span(AccessKind::Store, to, bytes)?;
        let mut carried = vec![0; bytes];
        source.read_bytes(&mut carried);
        destination.write_bytes(&carried);
        Ok(())
    }

    fn span(
        &self,
        kind: AccessKind,
        address: u64,
        bytes: usize,
    ) -> Result<Location<'_>, StrayAccess> {
        let bytes = u32::try_from(bytes).unwrap_or(u32::MAX);
        match self.location(address, bytes) {
            Location::Nowhere if bytes != 0 => Err(self.stray(kind, address, bytes)),
            location => Ok(location),
        }
    }

    #[cold]
    pub(crate) fn stray(&self, kind: AccessKind, address: u64, bytes: u32) -> StrayAccess {
        let buffers = self.space.around(address).map(|&id| &self.buffers[id]);
        StrayAccess::new(kind, address, bytes, buffers.chain(self.program_regions()))
    }

    /// The buffer that holds `address`, and the offset in it.
    pub fn locate(&self, address: u64) -> Option<(BufferId, u32)> {
        let &id = self.space.at_or_before(address)?;
        Some((id, self.buffers[id].offset_of(address, 1)?))
    }

    /// Maps a module's code and data where it was linked, and leaves it there. If another program
    /// of the same module is there already, the variables keep their values.
    pub(crate) fn map_module(&mut self, image: &Arc<Image>) {
        let place = self.modules.iter().position(|(known, _)| known.base() == image.base());
        if place.is_some_and(|place| Arc::ptr_eq(&self.modules[place].0, image)) {
            return;
        }
        // Each kernel of a module links it anew. The host may have written to its constants too.
        if let Some(place) = place
            && self.modules[place].0.bytes == image.bytes
            && self.modules[place].0.variables() == image.variables()
        {
            return self.modules[place].0 = Arc::clone(image);
        }
        let buffer = Buffer::new("the program's code and data", image.base(), &image.bytes);
        let Some(place) = place else { return self.modules.push((Arc::clone(image), buffer)) };
        let (earlier, contents) = &self.modules[place];
        if earlier.variables() == image.variables() {
            for variable in image.variables().iter().filter(|variable| variable.is_writable) {
                let offset = (variable.address - image.base()) as u32;
                let mut bytes = vec![0; variable.size as usize];
                contents.read_bytes(offset, &mut bytes);
                buffer.write_bytes(offset, &bytes);
            }
        }
        self.modules[place] = (Arc::clone(image), buffer);
    }

    /// Maps a copy of `bytes` at `address`, which lies above the buffers, until the run ends.
    pub(crate) fn map_segment(&mut self, name: &str, address: u64, bytes: &[u8]) {
        self.segments.push(Buffer::new(name, address, bytes));
    }

    pub(crate) fn unmap_segments(&mut self) {
        self.segments.clear();
    }

    fn program_regions(&self) -> impl Iterator<Item = &Buffer> {
        self.modules.iter().map(|(_, buffer)| buffer).chain(&self.segments)
    }

    fn regions(&self) -> impl Iterator<Item = &Buffer> {
        self.buffers.values().chain(self.program_regions())
    }

    #[inline]
    pub(crate) fn location(&self, address: u64, bytes: u32) -> Location<'_> {
        let nearest = self.space.at_or_before(address).map(|&id| &self.buffers[id]);
        let regions = nearest.into_iter().chain(self.program_regions());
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
    /// While they run, the barriers of all work-groups that have had this memory.
    pub(crate) barriers: u32,
    /// The last of those that has read global memory atomically.
    pub(crate) synchronised_group: Option<u64>,
}

impl LocalMemory {
    pub(crate) fn new(bytes: u32, global: &Memory, shadow: Option<LocalShadow>) -> LocalMemory {
        let undeclared = global.undeclared.as_ref().map(|_| Undeclared::default());
        // Where nothing is out of bounds, all of local memory starts as undeclared memory does.
        let bytes = if undeclared.is_some() { 0 } else { bytes };
        let buffer = Buffer::zeros("local memory", 0, bytes);
        LocalMemory { buffer, undeclared, shadow, barriers: 0, synchronised_group: None }
    }

    /// Makes the memory ready for another work-group.
    pub(crate) fn clear(&mut self) {
        self.buffer.clear();
        self.undeclared.iter().for_each(|rest| rest.written().clear());
        self.shadow.iter_mut().for_each(LocalShadow::clear);
    }

    /// Orders the accesses so far before those to come.
    pub(crate) fn barrier(&mut self) {
        self.barriers = self.barriers.wrapping_add(1);
        self.shadow.iter_mut().for_each(LocalShadow::barrier);
    }

    #[inline(always)]
    pub(crate) fn location(&self, address: u64, bytes: u32) -> Location<'_> {
        Location::find([&self.buffer], self.undeclared.as_ref(), address, bytes)
    }

    pub(crate) fn stray(&self, kind: AccessKind, address: u64, bytes: u32) -> StrayAccess {
        StrayAccess::new(kind, address, bytes, [&self.buffer])
    }

    pub(crate) fn bytes(&self) -> Vec<u8> {
        self.buffer.bytes()
    }
}
