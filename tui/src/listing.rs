//! A program as the debugger lists it: its instructions, how they nest, and their lines.

use cranelift_entity::{EntityRef, PrimaryMap};
use wavesim_core::r600::{self, Issue};
use wavesim_core::{Location, OpId, Program, Provenance, Register, gcn};
use wavesim_isa::gcn::Flags;

use crate::format::register_name;

/// What an instruction is to the listing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// A CF instruction or a branch.
    Control,
    /// Part of the clause of the CF instruction above.
    InClause,
    Plain,
}

/// One instruction.
#[derive(Clone, Debug)]
pub(crate) struct Row {
    pub(crate) source: Provenance,
    pub(crate) role: Role,
    /// The first instruction of its ALU group, or itself.
    pub(crate) head: OpId,
    /// Whether `next` stops here: at a CF instruction, or else at the start of a block.
    pub(crate) is_boundary: bool,
    /// The address that a GCN branch goes to.
    pub(crate) target: Option<u32>,
}

/// One kernel.
pub(crate) struct Listing {
    pub(crate) rows: PrimaryMap<OpId, Row>,
    /// The registers that it uses, with their names.
    pub(crate) registers: Vec<(Register, String)>,
    /// GCN counts bytes, which its tools show in hexadecimal.
    hexadecimal: bool,
    /// Whether the lines of IR are those of a text that the user has not seen.
    pub(crate) hides_ir: bool,
    /// Whether some instruction knows its line of the source.
    pub(crate) has_source: bool,
}

impl Listing {
    pub(crate) fn new(program: &Program, hides_ir: bool) -> Self {
        let (r600, gcn) = (program.code::<r600::Code>(), program.code::<gcn::Code>());
        let mut rows = PrimaryMap::new();
        for (op, source) in program.sources() {
            let branch = gcn.and_then(|code| code.instruction(op));
            let branch = branch.filter(|inst| inst.op.row().has(Flags::TARGET));
            let role = match r600.map(|code| code.issue(op)) {
                Some(Issue::Cf(_)) if source.address.is_some() => Role::Control,
                Some(_) if source.address.is_some() => Role::InClause,
                _ if branch.is_some() => Role::Control,
                _ => Role::Plain,
            };
            let follows_branch = gcn.is_some()
                && rows.last().is_some_and(|(_, row): (_, &Row)| row.target.is_some());
            let target = branch.zip(source.address).map(|(inst, address)| {
                address.wrapping_add_signed(inst.immediate.wrapping_add(1).wrapping_mul(4))
            });
            let mut source = source.clone();
            // The encoding counts dwords from the next instruction, in sixteen bits with no sign.
            if let Some((target, (rest, _))) = target.zip(source.text.trim_end().rsplit_once(' ')) {
                source.text = format!("{rest} {target:#x}");
            }
            rows.push(Row {
                role,
                head: r600.map_or(op, |code| code.first_of_group(op)),
                is_boundary: source.starts_block
                    || follows_branch
                    || (r600.is_some() && role == Role::Control),
                target,
                source,
            });
        }
        let mut targets: Vec<_> = rows.values().filter_map(|row| row.target).collect();
        targets.sort_unstable();
        for row in rows.values_mut() {
            row.is_boundary |=
                row.source.address.is_some_and(|address| targets.binary_search(&address).is_ok());
        }
        let name = |register| (register, register_name(program, register));
        let registers = program.registers().into_iter().map(name).collect();
        let has_source = rows.values().any(|row| row.source.location.is_some());
        Self { rows, registers, hexadecimal: gcn.is_some(), hides_ir, has_source }
    }

    /// The instruction `by` rows from `op`, or the nearest that there is.
    pub(crate) fn offset(&self, op: OpId, by: isize) -> OpId {
        OpId::new(op.index().saturating_add_signed(by).min(self.rows.len().saturating_sub(1)))
    }

    /// The line of the source that an instruction came from.
    pub(crate) fn source_line(&self, op: OpId) -> Option<&Location> {
        self.rows.get(op)?.source.location.as_ref()
    }

    /// Of `steps`, which are in order, those that do not follow another of them.
    pub(crate) fn starts_of_runs(&self, steps: &[OpId]) -> Vec<OpId> {
        let before = |step: OpId| self.head(self.offset(step, -1));
        let begins =
            |&step: &OpId| before(step) == step || steps.binary_search(&before(step)).is_err();
        steps.iter().copied().filter(begins).collect()
    }

    /// The first instruction of the step that executes `op`.
    pub(crate) fn head(&self, op: OpId) -> OpId {
        self.rows.get(op).map_or(op, |row| row.head)
    }

    /// The steps that hold an instruction for which `is_wanted` holds, in order.
    pub(crate) fn steps_with(&self, is_wanted: impl Fn(OpId, &Row) -> bool) -> Vec<OpId> {
        let wanted = self.rows.iter().filter(|(op, row)| is_wanted(*op, row));
        let mut heads: Vec<_> = wanted.map(|(_, row)| row.head).collect();
        heads.dedup();
        heads
    }

    pub(crate) fn address(&self, address: u32) -> String {
        if self.hexadecimal { format!("{address:#x}") } else { address.to_string() }
    }

    /// An instruction's text, without the padding that aligns its operands.
    pub(crate) fn text(&self, op: OpId) -> String {
        let text = self.rows.get(op).map_or("the end of the code", |row| &row.source.text);
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// The shortest way to name an instruction's place, as `break` takes it.
    pub(crate) fn location(&self, op: OpId) -> String {
        match self.rows.get(op).map(|row| &row.source) {
            Some(Provenance { address: Some(address), .. }) => {
                format!("*{}", self.address(*address))
            }
            Some(Provenance { block: Some(block), .. }) => format!("bb.{block}"),
            _ => String::new(),
        }
    }

    /// An instruction, with its place and its line.
    pub(crate) fn describe(&self, op: OpId) -> String {
        let line = self.rows.get(op).and_then(|row| match &row.source.location {
            Some(location) => Some(location.brief()),
            None if self.hides_ir => None,
            None => row.source.citation(),
        });
        let places: Vec<_> =
            [self.location(op)].into_iter().chain(line).filter(|place| !place.is_empty()).collect();
        match places.is_empty() {
            true => format!("`{}`", self.text(op)),
            false => format!("`{}` ({})", self.text(op), places.join(", ")),
        }
    }
}
