//! A run of bytes that several host threads may read and write at once.
//!
//! Work-groups that race must not make the host unsound, so the bytes are held as atomic dwords
//! with relaxed ordering, which costs nothing over plain loads and stores.

use std::ops::Deref;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use super::LocalMemory;

/// Bytes at an address.
#[derive(Debug)]
pub(crate) struct Buffer {
    pub(crate) name: String,
    pub(crate) base: u64,
    pub(crate) len: u32,
    pub(crate) words: Words,
    /// The size that it had, once it has been freed and is empty.
    pub(crate) freed_len: Option<u32>,
    edition: Edition,
}

/// Tells whoever has copied from a buffer whether it has been written since. It is odd while
/// somebody watches, and only then does a write change it, so threads do not fight over it.
#[derive(Debug, Default)]
pub(crate) struct Edition(AtomicU32);

impl Edition {
    /// It must precede the copy.
    pub(crate) fn watch(&self) -> u32 {
        self.0.fetch_or(1, SeqCst) | 1
    }

    #[inline(always)]
    pub(crate) fn is(&self, watched: u32) -> bool {
        self.0.load(Relaxed) == watched
    }

    /// It must follow each write.
    #[inline(always)]
    pub(crate) fn note_write(&self) {
        if self.0.load(Relaxed) % 2 == 1 {
            self.0.update(SeqCst, Relaxed, |edition| edition.wrapping_add(edition % 2));
        }
    }
}

/// The storage of a buffer.
#[derive(Debug)]
pub(crate) enum Words {
    Own(Box<[AtomicU32]>),
    /// Memory that a host program reads and writes too.
    Lent(&'static [AtomicU32]),
}

impl Deref for Words {
    type Target = [AtomicU32];

    #[inline(always)]
    fn deref(&self) -> &[AtomicU32] {
        match self {
            Words::Own(words) => words,
            Words::Lent(words) => words,
        }
    }
}

impl FromIterator<AtomicU32> for Words {
    fn from_iter<I: IntoIterator<Item = AtomicU32>>(words: I) -> Words {
        Words::Own(words.into_iter().collect())
    }
}

impl LocalMemory {
    #[inline(always)]
    pub(crate) fn words(&self) -> &[AtomicU32] {
        &self.buffer.words
    }
}

/// The mask of the low `bytes` bytes of a dword.
#[inline]
pub(crate) fn byte_mask(bytes: u32) -> u32 {
    ((1u64 << (8 * bytes)) - 1) as u32
}

impl Buffer {
    /// A copy of `bytes`, of which there are fewer than 2^32.
    pub(crate) fn new(name: &str, base: u64, bytes: &[u8]) -> Buffer {
        let (whole, rest) = bytes.as_chunks();
        let mut last = [0; 4];
        last[..rest.len()].copy_from_slice(rest);
        let dwords = whole.iter().chain((!rest.is_empty()).then_some(&last));
        let words = dwords.map(|&dword| AtomicU32::new(u32::from_le_bytes(dword))).collect();
        Buffer::of(name, base, bytes.len() as u32, words)
    }

    pub(crate) fn zeros(name: &str, base: u64, len: u32) -> Buffer {
        // Made this way, the host's pages stay untouched until they are used.
        let words = vec![0; len.div_ceil(4) as usize].into_iter().map(AtomicU32::new).collect();
        Buffer::of(name, base, len, words)
    }

    pub(super) fn of(name: &str, base: u64, len: u32, words: Words) -> Buffer {
        let edition = Edition::default();
        Buffer { name: name.to_owned(), base, len, words, freed_len: None, edition }
    }

    /// There is none if a host program may write it unseen.
    #[inline(always)]
    pub(crate) fn edition(&self) -> Option<&Edition> {
        matches!(self.words, Words::Own(_)).then_some(&self.edition)
    }

    pub(super) fn free(&mut self) {
        self.freed_len = Some(std::mem::take(&mut self.len));
        self.words = Words::Lent(&[]);
    }

    pub(super) fn clear(&mut self) {
        match &mut self.words {
            Words::Own(words) => words.iter_mut().for_each(|word| *word.get_mut() = 0),
            Words::Lent(words) => words.iter().for_each(|word| word.store(0, Relaxed)),
        }
    }

    /// Fills `bytes` from `offset` on, where the buffer has that many.
    pub(super) fn read_bytes(&self, offset: u32, bytes: &mut [u8]) {
        let (dwords, rest) = bytes.as_chunks_mut();
        let mut offset = offset;
        for dword in dwords {
            *dword = self.read(offset, 4).to_le_bytes();
            offset += 4;
        }
        (offset..).zip(rest).for_each(|(offset, byte)| *byte = self.read(offset, 1) as u8);
    }

    /// Writes `bytes` from `offset` on, where the buffer has room for them.
    pub(super) fn write_bytes(&self, offset: u32, bytes: &[u8]) {
        let (dwords, rest) = bytes.as_chunks();
        if offset.is_multiple_of(4) {
            for (word, &dword) in self.words[offset as usize / 4..].iter().zip(dwords) {
                word.store(u32::from_le_bytes(dword), Relaxed);
            }
        } else {
            for (offset, &dword) in (offset..).step_by(4).zip(dwords) {
                self.write(offset, 4, u32::from_le_bytes(dword));
            }
        }
        (offset + 4 * dwords.len() as u32..)
            .zip(rest)
            .for_each(|(offset, &byte)| self.write(offset, 1, byte.into()));
        self.edition.note_write();
    }

    pub(crate) fn dwords(&self) -> impl ExactSizeIterator<Item = u32> {
        self.words.iter().map(|word| word.load(Relaxed))
    }

    pub(crate) fn bytes(&self) -> Vec<u8> {
        let mut bytes = self.dwords().map(u32::to_le_bytes).collect::<Vec<_>>().into_flattened();
        bytes.truncate(self.len as usize);
        bytes
    }

    /// The offset of `address`, if all `bytes` from there lie in the buffer.
    #[inline]
    pub(crate) fn offset_of(&self, address: u64, bytes: u32) -> Option<u32> {
        let offset = u32::try_from(address.checked_sub(self.base)?).ok()?;
        (offset.checked_add(bytes)? <= self.len).then_some(offset)
    }

    /// Reads one to four bytes that lie in the buffer, at any alignment.
    #[inline]
    pub(crate) fn read(&self, offset: u32, bytes: u32) -> u32 {
        let (index, skipped) = (offset as usize / 4, offset % 4);
        let mut window = u64::from(self.words[index].load(Relaxed));
        if skipped + bytes > 4 {
            window |= u64::from(self.words[index + 1].load(Relaxed)) << 32;
        }
        (window >> (8 * skipped)) as u32 & byte_mask(bytes)
    }

    /// Writes the low one to four bytes of `value` within the buffer, at any alignment.
    #[inline]
    pub(crate) fn write(&self, offset: u32, bytes: u32, value: u32) {
        let (index, skipped) = (offset as usize / 4, offset % 4);
        if (skipped, bytes) == (0, 4) {
            self.words[index].store(value, Relaxed);
            return self.edition.note_write();
        }
        let mask = u64::from(byte_mask(bytes)) << (8 * skipped);
        let value = u64::from(value) << (8 * skipped) & mask;
        self.merge(index, mask as u32, value as u32);
        if skipped + bytes > 4 {
            self.merge(index + 1, (mask >> 32) as u32, (value >> 32) as u32);
        }
        self.edition.note_write();
    }

    /// Replaces some bits of a dword whose other bytes may belong to another work-group.
    fn merge(&self, index: usize, mask: u32, value: u32) {
        self.words[index].update(Relaxed, Relaxed, |old| old & !mask | value);
    }
}

impl Clone for Buffer {
    fn clone(&self) -> Buffer {
        // Pages of zeros are left untouched, so an output that is yet to be written costs nothing.
        const PAGE_DWORDS: usize = 1024;
        let copy =
            Buffer { freed_len: self.freed_len, ..Buffer::zeros(&self.name, self.base, self.len) };
        for (to, from) in copy.words.chunks(PAGE_DWORDS).zip(self.words.chunks(PAGE_DWORDS)) {
            if from.iter().any(|word| word.load(Relaxed) != 0) {
                to.iter().zip(from).for_each(|(to, from)| to.store(from.load(Relaxed), Relaxed));
            }
        }
        copy
    }
}
