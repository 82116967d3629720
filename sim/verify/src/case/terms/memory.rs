//! Accesses and atomics. Each work-item has a region of its own in each memory, so nothing races.
//!
//! Only exact values are stored in a region, so all that is loaded from one is exact. Atomics on
//! floats, whose results are not, have the bytes just behind it.

use wavesim_isa::chip::GcnGeneration;

use super::{Class, Terms};
use crate::case::values::Spread;
use crate::case::{
    Instruction, Operand, REGION_BYTES, Region, SHARED_CELLS, Shape, Statement, Type,
};

/// The atomics that give the same in any order, each of which has a shared cell to itself.
const COMMUTING: [&str; SHARED_CELLS as usize] =
    ["add", "sub", "and", "or", "xor", "max", "umin", "umax"];
const SCOPES: [&str; 5] = [
    "",
    "syncscope(\"agent\") ",
    "syncscope(\"workgroup\") ",
    "syncscope(\"wavefront\") ",
    "syncscope(\"agent-one-as\") ",
];
const ORDERINGS: [&str; 5] = ["monotonic", "acquire", "release", "acq_rel", "seq_cst"];

/// Some lines that compute `$r.at` from the operands `$0` and `$1`.
struct Address {
    lines: String,
    operands: [Operand; 2],
    /// The type of `$r.at`.
    pointer: String,
    align: u32,
    /// What an access here is called in a report.
    name: &'static str,
}

impl Address {
    /// `line` may name further `operands`, from `$2` on.
    fn access(&self, line: &str, operands: &[Operand]) -> Instruction {
        Instruction::new(
            self.name,
            format!("{}{line}", self.lines),
            &[&self.operands, operands].concat(),
        )
    }
}

impl Terms<'_, '_> {
    /// Perhaps appends some statements that only write memory.
    pub(super) fn effects(&mut self) {
        let class = Class { is_exact: true, spread: Spread::Divergent };
        if self.has(Shape::Accesses) && self.dice().chance(80) {
            let effect =
                self.dice().pick(&[Self::stores, Self::stores, Self::stores, Self::transfer]);
            self.as_class(class, effect);
        }
        if self.has(Shape::AllAtomics) && self.dice().chance(60) {
            self.as_class(class, Self::shared_atomic);
        }
    }

    fn effect(&mut self, instruction: Instruction) {
        let unused = self.values.typed_variable(Type::BIT);
        self.out.push(Statement::Compute(unused, Box::new(instruction.with_effect())));
    }

    /// Most accesses of a case go to one region, so that they meet.
    fn any_region(&mut self) -> Region {
        let choices = [
            (3, Region::Global),
            (3, Region::Local),
            (3, Region::Private),
            (self.weight(Shape::BufferPointers, 9), Region::Buffer),
        ];
        let other = self.dice().weighted(&choices);
        let usual = *self.values.usual_region.get_or_insert(other);
        if self.dice().chance(80) { usual } else { other }
    }

    /// `offset` bytes into a region, and if there is a `step`, perhaps that many more.
    fn address(&mut self, region: Region, offset: u32, step: Option<u32>) -> Address {
        let mut pointer = region.pointer();
        let mut lines = String::new();
        let mut base = "$0";
        let has_flat = self.values.abilities.generation() > Some(GcnGeneration::Gfx6);
        let is_flat = has_flat && region != Region::Buffer && self.dice().chance(20);
        if is_flat {
            lines += &format!("$r.flat = addrspacecast {pointer} $0 to ptr\n");
            (base, pointer) = ("$r.flat", "ptr".into());
        }
        let mut index = Operand::Constant(0);
        if let Some(step) = step {
            index = self.exactly(|this| this.value(Type::WORD, 0));
            lines += &format!(
                "$r.step = and i32 $1, {step}\n$r.own = getelementptr i8, {pointer} {base}, i32 $r.step\n"
            );
            base = "$r.own";
        }
        lines += &format!("$r.at = getelementptr i8, {pointer} {base}, i32 {offset}\n");
        let align = 1 << (offset | step.unwrap_or(0) | 16).trailing_zeros();
        let name = if is_flat { "flat" } else { region.name() };
        Address { lines, operands: [Operand::Region(region), index], pointer, align, name }
    }

    /// Room for `bytes`. Chips differ on a misaligned access through a buffer resource.
    fn any_offset(&mut self, region: Region, bytes: u32) -> u32 {
        let natural = bytes.next_power_of_two();
        let least = if region == Region::Buffer { natural.min(4) } else { 1 };
        let align = self.dice().pick(&[1, 2, 4, natural, natural]).clamp(least, natural);
        self.dice().between(0..=REGION_BYTES - bytes) / align * align
    }

    fn any_address(&mut self, bytes: u32) -> Address {
        let region = self.any_region();
        let offset = self.any_offset(region, bytes);
        let step = self.dice().pick(&[4, 8, 16]);
        let moves = offset + step + bytes <= REGION_BYTES && self.dice().chance(35);
        self.address(region, offset, moves.then_some(step))
    }

    fn volatile(&mut self) -> &'static str {
        if self.dice().chance(10) { "volatile " } else { "" }
    }

    pub(super) fn load(&mut self, ty: Type, _depth: u32) -> Operand {
        let address = self.any_address(ty.bytes());
        let line = format!(
            "$r = load {}{ty}, {} $r.at, align {}",
            self.volatile(),
            address.pointer,
            address.align
        );
        self.push(ty, address.access(&line, &[]))
    }

    /// A run of stores side by side, which a compiler may merge.
    fn stores(&mut self) {
        let ty =
            Some(self.any_type()).filter(|ty| ty.bits().is_multiple_of(8)).unwrap_or(Type::WORD);
        let count = self.dice().between(1..=4).min(REGION_BYTES / ty.stride());
        let region = self.any_region();
        let stride = if region == Region::Buffer { ty.stride() } else { ty.bytes() };
        let first = self.any_offset(region, count * stride);
        let mut places: Vec<_> = (0..count).collect();
        if self.dice().chance(30) {
            places.reverse();
        }
        for place in places {
            let value = self.value_or_constant(ty, 2);
            let address = self.address(region, first + place * stride, None);
            let line = format!(
                "store {}{ty} $2, {} $r.at, align {}",
                self.volatile(),
                address.pointer,
                address.align
            );
            self.effect(address.access(&line, &[value]));
        }
    }

    /// A `memset`, or a `memmove` within a region, of a constant or a variable length.
    fn transfer(&mut self) {
        let region = Some(self.any_region())
            .filter(|&region| region != Region::Buffer)
            .unwrap_or(Region::Global);
        let bytes = self.dice().between(1..=REGION_BYTES - 8);
        let [to, from] = [(); 2].map(|()| self.any_offset(region, bytes));
        let (pointer, space) = (region.pointer(), region.space());
        let mut text = format!("$r.to = getelementptr i8, {pointer} $0, i32 {to}\n");
        let mut operands = vec![Operand::Region(region), Operand::Constant(bytes)];
        let mut length = "$1";
        if self.dice().chance(25) {
            operands[1] = self.value(Type::WORD, 0);
            text += &format!("$r.length = and i32 $1, {bytes}\n");
            length = "$r.length";
        }
        let aligned =
            |offset: u32| format!("{pointer} align {}", 1 << (offset | 16).trailing_zeros());
        let (function, source, source_type) = if self.dice().chance(35) {
            operands.push(self.value_or_constant(Type::integer(8), 0));
            (format!("memset.p{space}.i32"), "i8 $2".to_owned(), "i8")
        } else {
            text += &format!("$r.from = getelementptr i8, {pointer} $0, i32 {from}\n");
            (
                format!("memmove.p{space}.p{space}.i32"),
                format!("{} $r.from", aligned(from)),
                pointer.as_str(),
            )
        };
        text += &format!(
            "call void @llvm.{function}({} $r.to, {source}, i32 {length}, i1 false)",
            aligned(to)
        );
        let declaration =
            format!("declare void @llvm.{function}({pointer}, {source_type}, i32, i1)");
        self.effect(Instruction::new("transfer", text, &operands).declaring(declaration));
    }

    fn ordering(&mut self) -> String {
        format!("{}{}", self.dice().pick(&SCOPES), self.dice().pick(&ORDERINGS))
    }

    /// What an atomic finds at an address of the work-item's own.
    pub(super) fn atomic(&mut self, ty: Type, depth: u32) -> Operand {
        let abilities = self.values.abilities;
        let is_word = matches!(ty.bits(), 32 | 64) && !ty.is_vector();
        let is_part = matches!(ty.bits(), 8 | 16) && !ty.is_vector() && abilities.reads_llvm(19);
        let is_pair =
            ty.is_float() && ty.length == 2 && ty.bits() == 32 && abilities.reads_llvm(19);
        if !(is_word || is_part || is_pair) || (ty.is_float() && self.class.is_exact) {
            return self.value(ty, depth);
        }
        let region =
            if self.any_region() == Region::Local { Region::Local } else { Region::Global };
        let first = if ty.is_float() { REGION_BYTES } else { self.dice().pick(&[0, 8, 16, 24]) };
        let offset = first + self.dice().between(0..=8 / ty.bytes() - 1) * ty.bytes();
        let value = self.exactly(|this| this.value_or_constant(ty, depth));
        let address = Address { name: "atomic", ..self.address(region, offset, None) };
        let target = format!("{} $r.at, {ty} $2", address.pointer);
        let wraps = u32::from(abilities.reads_llvm(19));
        let clamps = u32::from(abilities.reads_llvm(22));
        let common = self.dice().pick(&COMMUTING);
        let op = match ty.is_float() {
            true => self.dice().pick(&["fadd", "fadd", "fsub", "fmax", "fmin"]),
            false => self.dice().weighted(&[
                (8, common),
                (1, "min"),
                (1, "xchg"),
                (1, "nand"),
                (2, "cmpxchg"),
                (wraps, "uinc_wrap"),
                (wraps, "udec_wrap"),
                (clamps, "usub_sat"),
                (clamps, "usub_cond"),
            ]),
        };
        let ordering = self.ordering();
        let instruction = if op == "cmpxchg" {
            // Half of the time it finds what it expects.
            let noise = self.exactly(|this| this.value(ty, 0));
            let line = format!(
                "$r.old = load {ty}, {} $r.at\n$r.bit = and {ty} $3, 1\n$r.guess = xor {ty} $r.old, $r.bit\n\
                 $r.both = cmpxchg {0} $r.at, {ty} $r.guess, {ty} $2 {ordering} monotonic\n$r = extractvalue {{ {ty}, i1 }} $r.both, 0",
                address.pointer
            );
            address.access(&line, &[value, noise])
        } else {
            address.access(&format!("$r = atomicrmw {op} {target} {ordering}"), &[value])
        };
        self.push(ty, instruction.with_effect())
    }

    /// All work-items update one address, which a compiler may do once for the wavefront.
    fn shared_atomic(&mut self) {
        let cell = self.dice().between(0..=SHARED_CELLS - 1);
        let (ty, offset) =
            if self.dice().chance(30) { (Type::integer(64), 8) } else { (Type::WORD, 0) };
        let value = match self.dice().chance(35) {
            true => self.uniformly(|this| this.value_or_constant(ty, 2)),
            false => self.value(ty, 2),
        };
        let mut text = format!(
            "$r.at = getelementptr i8, ptr addrspace(1) $0, i32 {}\n$r.old = atomicrmw {} ptr addrspace(1) $r.at, {ty} $1 {}",
            16 * cell + offset,
            COMMUTING[cell as usize],
            self.ordering()
        );
        if self.dice().chance(30) {
            text += &format!(
                "\nfence {}{}",
                self.dice().pick(&SCOPES),
                self.dice().pick(&ORDERINGS[1..])
            );
        }
        self.effect(Instruction::new(
            "shared-atomic",
            text,
            &[Operand::Region(Region::Shared), value],
        ));
    }
}
