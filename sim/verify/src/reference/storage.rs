//! The reference interpreter's memory: bytes that know whether they are defined.

use rustc_hash::FxHashMap;
use wavesim_core::undeclared_word;

use crate::value::{Certainty, Scalar};

#[derive(Clone, Copy)]
struct Byte {
    value: u8,
    undefined: u8,
}

impl Byte {
    const UNDEFINED: Self = Self { value: 0, undefined: u8::MAX };

    fn defined(value: u8) -> Self {
        Self { value, undefined: 0 }
    }
}

/// A buffer or a variable.
#[derive(Clone)]
struct Region {
    name: String,
    base: u64,
    bytes: Vec<Byte>,
}

impl Region {
    fn distance_to(&self, address: u64) -> u64 {
        let end = self.base + self.bytes.len() as u64;
        self.base.saturating_sub(address).max(address.saturating_sub(end))
    }
}

/// One address space.
#[derive(Clone, Default)]
pub(super) struct Storage {
    regions: Vec<Region>,
    /// The bytes written outside every region, where that is allowed.
    undeclared: Option<FxHashMap<u64, Byte>>,
    /// Floats with slack, by address: their bytes alone would say too little.
    near: FxHashMap<u64, Scalar>,
}

impl Storage {
    /// With `unbounded`, no access is out of bounds.
    pub fn new(unbounded: bool) -> Self {
        Self { undeclared: unbounded.then(FxHashMap::default), ..Self::default() }
    }

    /// Adds a region of `size` bytes, of which those past `contents` are undefined.
    pub fn add(&mut self, name: &str, base: u64, size: u32, contents: &[u8]) {
        let mut bytes: Vec<_> = contents.iter().copied().map(Byte::defined).collect();
        bytes.resize(size as usize, Byte::UNDEFINED);
        self.regions.push(Region { name: name.to_owned(), base, bytes });
    }

    /// The contents of the region that starts at `base`.
    pub fn contents(&self, base: u64) -> Vec<u8> {
        let region = self.regions.iter().filter(|region| region.base == base);
        region.flat_map(|region| &region.bytes).map(|byte| byte.value).collect()
    }

    /// Says where an access that was out of bounds went.
    pub fn describe(&self, address: u64) -> String {
        match self.regions.iter().min_by_key(|region| region.distance_to(address)) {
            None => format!("address {address:#x}, and there is no memory there"),
            Some(Region { name, base, bytes }) => {
                let offset = address.wrapping_sub(*base).cast_signed();
                format!("byte {offset} of `{name}`, which has {} bytes", bytes.len())
            }
        }
    }

    fn byte(&mut self, address: u64) -> Option<&mut Byte> {
        let declared = self.regions.iter_mut().find_map(|region| {
            region.bytes.get_mut(usize::try_from(address.checked_sub(region.base)?).ok()?)
        });
        let first =
            || Byte::defined(undeclared_word(address & !3).to_le_bytes()[address as usize % 4]);
        declared.or_else(|| Some(self.undeclared.as_mut()?.entry(address).or_insert_with(first)))
    }

    /// Shows `visit` each of `count` bytes, with its offset; `None` if any is out of bounds.
    fn each_byte(
        &mut self,
        address: u64,
        count: u32,
        mut visit: impl FnMut(u32, &mut Byte),
    ) -> Option<()> {
        let together = self.regions.iter_mut().find_map(|region| {
            let start = usize::try_from(address.checked_sub(region.base)?).ok()?;
            region.bytes.get_mut(start..)?.get_mut(..count as usize)
        });
        if let Some(bytes) = together {
            (0..).zip(bytes).for_each(|(offset, byte)| visit(offset, byte));
            return Some(());
        }
        (0..count).try_for_each(|offset| {
            self.byte(address.wrapping_add(offset.into())).map(|byte| visit(offset, byte))
        })
    }

    /// Reads up to eight bytes; `None` if any is out of bounds.
    pub fn read(&mut self, address: u64, bytes: u32) -> Option<Scalar> {
        let (mut bits, mut undefined) = (0, 0);
        self.each_byte(address, bytes, |offset, byte| {
            bits |= u64::from(byte.value) << (8 * offset);
            undefined |= u64::from(byte.undefined) << (8 * offset);
        })?;
        let value = Scalar::partly(8 * bytes, bits, undefined);
        // Only the bytes tell whether part of the float has been overwritten since.
        let intact =
            |near: &&Scalar| Scalar::partly(near.width, near.bits, near.undefined_bits()) == value;
        Some(*self.near.get(&address).filter(intact).unwrap_or(&value))
    }

    /// Writes a value of whole bytes; `None` if any is out of bounds.
    pub fn write(&mut self, address: u64, value: Scalar) -> Option<()> {
        let undefined = value.undefined_bits();
        self.each_byte(address, value.width / 8, |offset, byte| {
            let part = |bits: u64| (bits >> (8 * offset)) as u8;
            *byte = Byte { value: part(value.bits), undefined: part(undefined) };
        })?;
        match value.certainty {
            Certainty::Near(_) => self.near.insert(address, value),
            _ => self.near.remove(&address),
        };
        Some(())
    }
}
