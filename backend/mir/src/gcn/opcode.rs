//! SI opcodes, and the properties that passes ask of them.

use std::fmt;

use wavesim_isa::gcn::{Class, Flags, Form, Op};

use super::pseudo::Traits;
use super::{Field, Machine, Pseudo, Tags};
use crate as mir;

/// An SI instruction or pseudo-instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Opcode {
    /// A row of the instruction table.
    Machine(Machine),
    /// Something that a pass must still lower.
    Pseudo(Pseudo),
}

impl Opcode {
    /// `S_ENDPGM`
    pub const END: Self = Self::Machine(Machine::new(Op::S_ENDPGM, Form::Plain));

    /// The opcode that MIR calls `name`.
    pub fn from_name(name: &str) -> Option<Self> {
        let pseudo = || Pseudo::from_name(name).map(Self::Pseudo);
        Machine::from_name(name).map(Self::Machine).or_else(pseudo)
    }

    /// The machine instruction that it is, or that has the same meaning and operands.
    pub fn equivalent(self) -> Option<Machine> {
        match self {
            Self::Machine(machine) => Some(machine),
            Self::Pseudo(pseudo) => pseudo.row().equivalent,
        }
    }

    /// All the flags that it [`has`](Self::has).
    pub(crate) fn flags(self) -> Flags {
        let mut flags = match self {
            Self::Machine(_) => Flags::empty(),
            Self::Pseudo(pseudo) => pseudo.row().flags,
        };
        if let Some(Machine { op, form, .. }) = self.equivalent() {
            let row = op.row();
            flags |= row.flags;
            flags.set(Flags::READS_EXEC, row.reads_exec());
            if form == Form::Dpp {
                flags |= Flags::CROSS_LANE;
            }
        }
        flags
    }

    /// Whether it has any of these flags. Here every instruction that depends on exec has
    /// [`Flags::READS_EXEC`], and every DPP form has [`Flags::CROSS_LANE`].
    pub fn has(self, flags: Flags) -> bool {
        self.flags().intersects(flags)
    }

    pub(super) fn traits(self) -> Traits {
        let Machine { op, tags, .. } = match self {
            Self::Pseudo(pseudo) => return pseudo.row().traits,
            Self::Machine(machine) => machine,
        };
        match op {
            Op::S_SWAPPC_B64 | Op::S_CALL_B64 => Traits::CALL,
            Op::S_SET_GPR_IDX_ON => Traits::WRITES_M0,
            _ if op == Op::S_ENDPGM || tags.contains(Tags::RETURN) => {
                Traits::TERMINATOR | Traits::RETURN
            }
            _ if op.row().class == Class::Branch || tags.contains(Tags::TERM) => Traits::TERMINATOR,
            _ => Traits::empty(),
        }
    }

    /// Whether it belongs to the run of branches and their kind that closes a block.
    pub fn is_terminator(self) -> bool {
        self.traits().contains(Traits::TERMINATOR)
    }

    /// Whether control never reaches the next instruction.
    pub(crate) fn never_falls_through(self) -> bool {
        self.has(Flags::NO_FALLTHROUGH)
    }

    /// Whether it calls a function.
    pub fn is_call(self) -> bool {
        self.traits().contains(Traits::CALL)
    }

    /// Whether it ends the function or the wavefront.
    pub fn is_return(self) -> bool {
        self.traits().contains(Traits::RETURN)
    }

    /// Whether it stands for no machine code.
    pub fn is_meta(self) -> bool {
        self.traits().contains(Traits::META)
    }

    /// Whether it must stay although none of the registers that it writes is read.
    pub fn has_side_effects(self) -> bool {
        let unseen = Flags::EFFECT | Flags::HINT | Flags::STORES | Flags::RELATIVE_DST;
        self.has(unseen | Flags::WRITES_EXEC) || self.is_terminator()
    }

    /// The input that must be given the same register as [`Field::Dst`]; for a returning
    /// buffer atomic, the same first register.
    pub fn tied_field(self) -> Option<Field> {
        let is_image = matches!(self, Self::Machine(Machine { op: Op::Image(_), .. }));
        if self.has(Flags::IN_PLACE)
            || (is_image && self.layout().starts_with(&[Field::Dst, Field::Src0]))
        {
            Some(Field::Src0)
        } else if self.has(Flags::ACCUMULATES) {
            Some(Field::Src2)
        } else {
            self.layout().contains(&Field::Old).then_some(Field::Old)
        }
    }
}

impl From<Machine> for Opcode {
    fn from(machine: Machine) -> Self {
        Self::Machine(machine)
    }
}

impl From<Op> for Opcode {
    fn from(op: Op) -> Self {
        Self::Machine(op.into())
    }
}

impl From<Pseudo> for Opcode {
    fn from(pseudo: Pseudo) -> Self {
        Self::Pseudo(pseudo)
    }
}

impl From<Pseudo> for mir::Opcode {
    fn from(pseudo: Pseudo) -> Self {
        Self::Gcn(pseudo.into())
    }
}

/// MIR's name.
impl fmt::Display for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Machine(machine) => machine.fmt(f),
            Self::Pseudo(pseudo) => pseudo.fmt(f),
        }
    }
}
