//! Prints typed instructions, the stores that observe them, and the regions that they access.

use wavesim_isa::chip::BufferFormats;

use super::{Printer, Value, emit};
use crate::case::ssa::Definition;
use crate::case::{Instruction, Operand, REGION_STRIDE, Region, Type};

impl Printer<'_> {
    /// `definition` as a value of type `ty`. A variable is zero until it is assigned.
    pub(super) fn typed(&mut self, definition: Definition, ty: Option<Type>) -> String {
        let is_integer = ty.is_none_or(|ty| !ty.is_vector() && !ty.is_float());
        match definition {
            Definition::Operand(Operand::Constant(0)) if !is_integer => "zeroinitializer".into(),
            _ => self.read(definition).to_string(),
        }
    }

    fn typed_operand(&mut self, operand: Operand) -> String {
        self.typed(self.state.resolve(operand), operand.ty(&self.case.types))
    }

    pub(super) fn instruction(&mut self, instruction: &Instruction, result: Value) {
        let result = result.to_string();
        let function = format!("@{}.{}", self.name, &result[1..]);
        let mut pieces = instruction.text.split('$');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let digits = piece.bytes().take_while(u8::is_ascii_digit).count();
            match piece[..digits].parse::<usize>() {
                Ok(index) => text += &self.typed_operand(instruction.operands[index]),
                Err(_) => text += if piece.starts_with('f') { &function } else { &result },
            }
            text += &piece[digits.max(1)..];
        }
        text.lines().for_each(|line| emit!(self, "{line}"));
        for declaration in &instruction.declarations {
            self.declare(declaration.replace("$f", &function));
        }
    }

    /// Stores `value` in an array of its own, after those of the earlier such statements.
    pub(super) fn keep(&mut self, value: Operand, result: Value) {
        let ty = value.ty(&self.case.types).unwrap_or(Type::WORD);
        let (value, id) = (self.typed_operand(value), self.operand(Operand::Id));
        let (stride, offset) = (ty.stride(), self.case.first_kept_byte() + self.kept_bytes);
        self.kept_bytes += self.case.bytes_to_keep(ty);
        emit!(
            self,
            "{result} = getelementptr [{stride} x i8], ptr addrspace(1) %out, i32 {id}, i32 {offset}"
        );
        emit!(self, "store {ty} {value}, ptr addrspace(1) {result}");
    }

    pub(super) fn region(&mut self, region: Region) {
        let (name, pointer, case) = (region.name(), region.pointer(), self.case);
        if region == Region::Shared {
            return emit!(
                self,
                "%{name} = getelementptr i8, {pointer} %out, i32 {}",
                case.first_cell_byte()
            );
        }
        let id = self.operand(Operand::Id);
        let own = |base: &str, offset: u32| {
            format!(
                "getelementptr [{REGION_STRIDE} x i8], {pointer} {base}, i32 {id}, i32 {offset}"
            )
        };
        match region {
            Region::Global | Region::Shared => {
                return emit!(self, "%{name} = {}", own("%out", case.first_region_byte()));
            }
            Region::Buffer => {
                self.resource();
                emit!(self, "%fat = addrspacecast ptr addrspace(8) %resource to {pointer}");
                return emit!(self, "%{name} = {}", own("%fat", case.first_region_byte()));
            }
            Region::Local => {
                let (variable, bytes) =
                    (format!("@{}.local", self.name), case.grid() * REGION_STRIDE);
                self.declare(format!(
                    "{variable} = internal addrspace(3) global [{bytes} x i8] poison, align 16"
                ));
                emit!(self, "%{name} = {}", own(&variable, 0));
            }
            Region::Private => {
                emit!(self, "%{name} = alloca [{REGION_STRIDE} x i8], align 16, addrspace(5)")
            }
        }
        let copy = format!("void @llvm.memcpy.p{}.p1.i32", region.space());
        self.declare(format!("declare {copy}({pointer}, ptr addrspace(1), i32, i1)"));
        emit!(self, "%{name}.first = getelementptr [16 x i8], ptr addrspace(1) %in, i32 {id}");
        emit!(
            self,
            "call {copy}({pointer} align 16 %{name}, ptr addrspace(1) align 16 %{name}.first, i32 {REGION_STRIDE}, i1 false)"
        );
    }

    /// A raw buffer of dwords that covers the output.
    fn resource(&mut self) {
        let flags = match self.abilities.generation().map(|own| own.traits().buffer_formats) {
            Some(BufferFormats::Unified) => 0x3101_6fac,
            Some(BufferFormats::Trimmed) => 0x3001_6fac,
            _ => 0x0002_7fac,
        };
        let types = if self.abilities.has_llvm(21) { "p8.p1" } else { "p1" };
        let size = if self.abilities.has_llvm(22) { "i64" } else { "i32" };
        let make = format!("ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.{types}");
        self.declare(format!("declare {make}(ptr addrspace(1), i16, {size}, i32)"));
        let bytes = 4 * self.case.output_words();
        emit!(
            self,
            "%resource = call {make}(ptr addrspace(1) %out, i16 0, {size} {bytes}, i32 {flags})"
        );
    }
}
