//! Inline assembly that asks for one instruction by its name in MIR.
//!
//! The text is like `@V_MOV_B32_dpp RowMask=15`: the opcode and its settings. The operands are the
//! instruction's own, in MIR's order. Unlike real assembly it is seen through by the passes that
//! wait and pad, and suits every chip's mnemonics.

use std::fmt;

use wavesim_isa::gcn::{Access, Form, Op, Space};
use wavesim_mir::{AddressSpace, MemFlags, MemOperand};

use super::{Field, Machine, Opcode};

#[derive(Clone)]
pub(crate) struct Request {
    pub opcode: Opcode,
    pub settings: Vec<(Field, i64)>,
}

impl Request {
    /// An operation in its most general form, or an opcode.
    pub fn new(opcode: impl Into<Opcode>) -> Self {
        Self { opcode: opcode.into(), settings: Vec::new() }
    }

    pub fn in_form(op: Op, form: Form) -> Self {
        Self::new(Machine::new(op, form))
    }

    /// The same with a setting, which is left out if it is zero and the instruction lacks it.
    pub fn with(mut self, field: Field, value: i64) -> Self {
        if value != 0 || self.opcode.position(field).is_some() {
            self.settings.push((field, value));
        }
        self
    }

    /// The access of a load that goes past the caches. It may be volatile, so it is taken to be.
    pub(super) fn coherent_load(&self) -> Option<MemOperand> {
        let is_load = matches!(
            self.opcode,
            Opcode::Machine(Machine { op: Op::Memory(Space::Buffer, Access::Load(..)), .. })
        );
        let is_coherent =
            self.settings.iter().any(|it| it.0 == Field::CachePolicy && it.1 & 1 != 0);
        let (flags, space) = (MemFlags::LOAD | MemFlags::VOLATILE, AddressSpace::GLOBAL);
        (is_load && is_coherent).then_some(MemOperand { flags, bits: 0, align: 1, space })
    }

    /// Makes an atomic give no result, and says whether it is one.
    pub(super) fn drop_old_value(&mut self) -> bool {
        let Opcode::Machine(Machine { op: Op::Memory(_, Access::Atomic(atomic)), .. }) =
            &mut self.opcode
        else {
            return false;
        };
        atomic.returns = false;
        for (_, bits) in self.settings.iter_mut().filter(|it| it.0 == Field::CachePolicy) {
            *bits &= !1;
        }
        true
    }

    /// A constraint like `v:4` without its count, and how many values it is for.
    pub(super) fn counted(code: &str) -> (&str, usize) {
        let parts = code.rsplit_once(':');
        parts.and_then(|(code, count)| Some((code, count.parse().ok()?))).unwrap_or((code, 1))
    }

    /// The request that `text` is, if it is a well-formed one.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let mut words = text.strip_prefix('@')?.split(' ');
        let mut request = Self::new(Opcode::from_name(words.next()?)?);
        for word in words {
            let (name, value) = word.split_once('=')?;
            let mut settings = request.opcode.layout().into_iter().filter(|it| it.is_setting());
            let field = settings.find(|field| format!("{field:?}") == name)?;
            request.settings.push((field, value.parse().ok()?));
        }
        Some(request)
    }
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "@{}", self.opcode)?;
        self.settings.iter().try_for_each(|(field, value)| write!(f, " {field:?}={value}"))
    }
}
