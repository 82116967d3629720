//! A module's variables, which each form places for itself.
//!
//! An access of one is kept by the variable's name and the offset in it, so that forms can be
//! compared.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use crate::trace::Shared;

/// Stands for a variable's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct VariableId(u64);

/// Sets a local address apart from those of global memory.
const LOCAL: u64 = 1 << 63;

/// Those of one form.
#[derive(Default)]
pub(crate) struct Variables {
    /// By ascending address.
    known: Vec<Variable>,
    /// Whether these are all that it can reach. An object has no symbol for a private one.
    pub is_complete: bool,
}

struct Variable {
    id: VariableId,
    name: String,
    address: u64,
    size: u64,
}

impl Variables {
    pub fn add(&mut self, name: &str, address: u64, size: u64) {
        let id = VariableId(FxBuildHasher.hash_one(name) & !LOCAL | address & LOCAL);
        let place = self.known.partition_point(|other| other.address < address);
        self.known.insert(place, Variable { id, name: name.into(), address, size });
    }

    pub fn add_local(&mut self, name: &str, address: u64, size: u64) {
        self.add(name, address | LOCAL, size);
    }

    /// The variable that holds `address`, and the offset in it.
    pub fn locate(&self, space: Shared, address: u64) -> Option<(VariableId, u64)> {
        let address = match space {
            Shared::Global if address < LOCAL => address,
            Shared::Local(_) => address | LOCAL,
            _ => return None,
        };
        let variable =
            self.known[..self.known.partition_point(|other| other.address <= address)].last()?;
        let offset = address - variable.address;
        (offset < variable.size).then_some((variable.id, offset))
    }

    /// Whether the form may have the variable, at an address that is not known. Compilers merge
    /// the variables of local memory.
    pub fn may_hide(&self, id: VariableId) -> bool {
        (!self.is_complete || id.0 & LOCAL != 0) && self.name(id).is_none()
    }

    pub fn name(&self, id: VariableId) -> Option<&str> {
        self.known.iter().find(|variable| variable.id == id).map(|variable| variable.name.as_str())
    }
}
