//! What a function hands on: its exports, and the values that it returns.

use super::Selector;
use crate::CompileError;
use crate::gcn::export::Stream;
use crate::gcn::{self, Pseudo, abi};
use crate::generic::Opcode;
use wavesim_mir::{Common, Inst, Operand, RegClass, RegFile};

/// The stream of `inst`, if it is an export that has one.
fn stream_of(inst: &Inst) -> Option<Stream> {
    inst.is(Opcode::Export).then(|| Stream::to(inst.number(0)))?
}

impl<'a> Selector<'a> {
    pub(super) fn export(&mut self, inst: &'a Inst) {
        let (target, enabled) = (inst.number(0), inst.number(1));
        let channels = [0, 1, 2, 3].map(|channel| {
            (enabled >> channel & 1 == 1).then(|| self.in_vgpr(self.input(inst, 2 + channel)))
        });
        let closing = stream_of(inst).and_then(|stream| self.closing_export(stream));
        self.asm.export(target, channels, closing.is_some_and(|last| std::ptr::eq(last, inst)));
    }

    /// The export that can be marked as the last of `stream`. It must run once, with just the lanes
    /// that survive, so it is in the block that returns and after any kill.
    fn closing_export(&self, stream: Stream) -> Option<&'a Inst> {
        let insts = &self.survey.function[self.block].insts;
        insts.last().filter(|last| last.is(Opcode::Return))?;
        let mut after_kills = insts.iter().rev().take_while(|inst| !inst.is(Opcode::Kill));
        after_kills.find(|inst| stream_of(inst) == Some(stream))
    }

    pub(super) fn end(&mut self, inst: &Inst) -> Result<(), CompileError> {
        for stream in [Stream::Pixels, Stream::Positions] {
            let is_open = self.survey.function.insts().any(|inst| stream_of(inst) == Some(stream));
            if is_open && self.closing_export(stream).is_none() {
                self.asm.close_stream(stream);
            }
        }
        let uniform = inst.number(0) as usize;
        let mut returned = Vec::new();
        for (index, value) in inst.sources().enumerate() {
            let (reg, value) = match index.checked_sub(uniform) {
                Some(index) => {
                    (abi::numbered(RegFile::Vgpr, index), self.in_vgpr(self.value(value)))
                }
                None => {
                    let scalar = self.as_scalar(self.value(value));
                    (abi::numbered(RegFile::Sgpr, index), self.in_class(scalar, RegClass::Sgpr(1)))
                }
            };
            let message = "the shader has more results than the chip has registers";
            let reg = reg.ok_or_else(|| CompileError::refused(inst.line, message))?;
            self.asm.push(Inst::new(Common::Copy, [Operand::def(reg), value]));
            returned.push(Operand::read(reg));
        }
        let opcode = match () {
            () if abi::is_callable(&self.out) => Pseudo::SI_RETURN.into(),
            () if returned.is_empty() => gcn::Opcode::END,
            () => Pseudo::SI_RETURN_TO_EPILOG.into(),
        };
        self.asm.op(opcode, returned);
        Ok(())
    }
}
