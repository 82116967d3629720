//! Encodes finished functions, and gathers them and their data into an object.

use std::collections::BTreeSet;

use cranelift_entity::SecondaryMap;
use wavesim_isa::Target;
use wavesim_isa::gcn::object::{Object, Relocation, RelocationKind};
use wavesim_isa::gcn::{self as isa, Codec, CodecError, Op};

use super::traits::SetTraits;
use super::{Opcode, Pseudo, SiInst, Tags, add_global, asm, assembly, config, lower, query};
use crate::CompileError;
use wavesim_mir::{
    Block, CallingConv, Function, Inst, Line, Module, Operand, PhysReg, Producer, RegFile,
};

/// An object, with where its instructions came from.
#[derive(Clone, Debug)]
pub struct Emitted {
    /// The object.
    pub object: Object,
    /// For each of its functions, the line of the instruction at each 32-bit word.
    pub lines: Vec<Vec<Line>>,
}

/// Encodes every function of `module`, all of which must have been through every pass.
pub fn emit(module: &Module, target: &Target) -> Result<Emitted, CompileError> {
    let codec = Codec::new(target).map_err(|error| encoding_error(Line::NONE, &error))?;
    let abi = super::module_abi(module);
    let (mut object, mut lines) = (Object::new(target.clone(), abi), Vec::new());
    for function in &module.functions {
        let encoder = Encoder::encode(function, &codec, target)?;
        let entry = config::entry(module, function, target, abi)?;
        object.add_function(&function.name, encoder.words, encoder.relocations, entry);
        lines.push(encoder.lines);
    }
    for global in module.globals.iter() {
        add_global(&mut object, global)?;
    }
    if module.functions.iter().any(|function| matches!(function.producer, Producer::Wavesim(_))) {
        name_inlined_functions(&mut object, module);
    }
    Ok(Emitted { object, lines })
}

/// A function that our code calls through a pointer is inlined, and the pointer only compared. So
/// its address is that of a word of constant data.
fn name_inlined_functions(object: &mut Object, module: &Module) {
    let in_code = object.functions.iter().flat_map(|function| &function.relocations);
    let in_data = [&object.constants, &object.globals].map(|data| &data.relocations);
    let mut named: BTreeSet<String> =
        in_code.chain(in_data.into_iter().flatten()).map(|it| it.symbol.clone()).collect();
    for known in
        module.globals.iter().map(|it| &it.name).chain(module.functions.iter().map(|it| &it.name))
    {
        named.remove(known);
    }
    for name in named.iter().filter(|name| !name.starts_with("SCRATCH_RSRC_")) {
        object.constants.add(name, &[0; 4], 4);
    }
}

fn encoding_error(line: Line, error: &CodecError) -> CompileError {
    match error {
        CodecError::NoMachineCode(chip) => {
            CompileError::not_modelled(line, format_args!("the machine code of {chip}"))
        }
        _ => CompileError::refused(line, error.to_string()),
    }
}

/// What each of LLVM's target flags makes of a symbol's address.
const RELOCATIONS: [(&str, RelocationKind); 7] = [
    ("amdgpu-abs32-lo", RelocationKind::Abs32Lo),
    ("amdgpu-abs32-hi", RelocationKind::Abs32Hi),
    ("amdgpu-rel32-lo", RelocationKind::Rel32Lo),
    ("amdgpu-rel32-hi", RelocationKind::Rel32Hi),
    ("amdgpu-gotprel", RelocationKind::GotPcRel),
    ("amdgpu-gotprel32-lo", RelocationKind::GotPcRel32Lo),
    ("amdgpu-gotprel32-hi", RelocationKind::GotPcRel32Hi),
];

/// A register as the assembler reads it.
fn spelled(reg: PhysReg) -> String {
    let letter = match reg.file {
        RegFile::Vgpr => 'v',
        RegFile::Sgpr => 's',
        _ => return reg.to_string(),
    };
    match reg.dwords {
        1 => format!("{letter}{}", reg.first),
        _ => format!("{letter}[{}:{}]", reg.first, reg.units().end - 1),
    }
}

/// Outside SDWA and mixed precision, the low half of a register is encoded as the register itself.
fn imply_low_halves(inst: &mut isa::Inst) {
    if inst.form == isa::Form::Sdwa || inst.op.row().has(isa::Flags::MIXED) {
        return;
    }
    for source in inst.src.iter_mut().filter(|source| source.select == isa::Select::Word0) {
        source.select = isa::Select::Dword;
    }
    if inst.output.select == isa::Select::Word0 {
        inst.output.select = isa::Select::Dword;
        inst.output.unused = isa::Unused::default();
    }
}

/// The distance that RDNA 1 gets wrong.
const FAULTY_BRANCH_OFFSET: i32 = 0x3f;

/// A branch that awaits its distance. With no target, it goes to the end of the function.
struct Branch {
    word: usize,
    inst: isa::Inst,
    target: Option<Block>,
}

struct Encoder<'a> {
    function: &'a Function,
    codec: &'a Codec,
    target: &'a Target,
    words: Vec<u32>,
    lines: Vec<Line>,
    relocations: Vec<Relocation>,
    branches: Vec<Branch>,
    /// The branches, by their numbers, that an `s_nop` follows.
    padded: BTreeSet<usize>,
}

impl<'a> Encoder<'a> {
    fn encode(
        function: &'a Function,
        codec: &'a Codec,
        target: &'a Target,
    ) -> Result<Self, CompileError> {
        let mut padded = BTreeSet::new();
        loop {
            let (words, lines, relocations, branches) = Default::default();
            let known = padded.len();
            let mut encoder =
                Self { function, codec, target, words, lines, relocations, branches, padded };
            encoder.run()?;
            if encoder.padded.len() == known {
                return Ok(encoder);
            }
            padded = encoder.padded;
        }
    }

    fn run(&mut self) -> Result<(), CompileError> {
        let has_offset_bug = SetTraits::of(asm::instruction_set(self.target)).has_branch_offset_bug;
        let mut starts = SecondaryMap::new();
        for &block in &self.function.layout {
            starts[block] = self.words.len();
            self.function[block].insts.iter().try_for_each(|inst| self.inst(inst))?;
        }
        if self
            .branches
            .pop_if(|last| last.target.is_none() && last.word + 1 == self.words.len())
            .is_some()
        {
            self.words.pop();
            self.lines.pop();
        }
        for (number, Branch { word, inst, target }) in
            std::mem::take(&mut self.branches).into_iter().enumerate()
        {
            let to = target.map_or(self.words.len(), |block| starts[block]);
            let inst = isa::Inst { immediate: to as i32 - (word as i32 + 1), ..inst };
            if has_offset_bug && inst.immediate == FAULTY_BRANCH_OFFSET {
                self.padded.insert(number);
            }
            self.words[word] =
                self.codec.encode(&inst).map_err(|e| encoding_error(self.lines[word], &e))?[0];
        }
        Ok(())
    }

    fn inst(&mut self, inst: &Inst) -> Result<(), CompileError> {
        let wave = self.target.wave();
        let as_op =
            |op: Op, count| Opcode::from(op).build(wave, inst.operands[..count].iter().copied());
        let is_fragment = self.function.signature.convention == CallingConv::Fragment;
        let machine = match (inst.pseudo(), inst.si()) {
            (Some(Pseudo::SI_CALL), _) => &as_op(Op::S_SWAPPC_B64, 2),
            (Some(Pseudo::SI_TCRETURN | Pseudo::SI_TCRETURN_GFX), _) => &as_op(Op::S_SETPC_B64, 1),
            (Some(Pseudo::ENDPGM_TRAP), _) => &as_op(Op::S_ENDPGM, 0),
            // The next part of the shader is appended to this one.
            (Some(Pseudo::SI_RETURN_TO_EPILOG), _) => &as_op(Op::S_BRANCH, 0),
            // A fragment is launched like a shader, with no caller to go back to.
            _ if is_fragment && query::is_tagged(inst, Tags::RETURN) => &as_op(Op::S_BRANCH, 0),
            (_, Some(opcode)) if opcode.is_meta() => return Ok(()),
            (_, Some(opcode)) if opcode.equivalent().is_some() => inst,
            _ if query::is_lifetime_mark(inst) => return Ok(()),
            _ if let Some(statements) = assembly::statements(self.function, inst) => {
                return self.assembly(inst, &statements);
            }
            _ => {
                let what = format!("compiling `{}`", self.function.show(inst));
                return Err(CompileError::not_modelled(inst.line, what));
            }
        };
        let mut symbol = None;
        let mut resolve = |operand: &Operand| {
            symbol = Some(self.relocation(inst.line, operand)?);
            Ok(isa::Operand::Literal(0))
        };
        let mut lowered =
            lower(self.function, machine, self.target.gcn_generation(), &mut resolve)?;
        imply_low_halves(&mut lowered);
        // MIR calls the one encoding of a matrix product `_e64`.
        if matches!(lowered.op, Op::Matrix(_)) {
            lowered.form = isa::Form::Plain;
        }
        if let isa::Op::Image(_) = lowered.op {
            // Only MIR states the size of the address.
            lowered.immediate = 0;
        }
        let word = self.words.len();
        self.words.extend(
            self.codec.encode(&lowered).map_err(|error| encoding_error(inst.line, &error))?,
        );
        self.lines.resize(self.words.len(), inst.line);
        let literal = 4 * (self.words.len() as u32 - 1);
        self.relocations.extend(symbol.map(|symbol| Relocation { offset: literal, ..symbol }));
        if lowered.op.row().has(isa::Flags::TARGET) {
            if self.padded.contains(&self.branches.len()) {
                self.inst(&as_op(Op::S_NOP, 0).at(inst.line))?;
            }
            self.branches.push(Branch { word, inst: lowered, target: inst.targets().next() });
        }
        Ok(())
    }

    fn assembly(&mut self, inst: &Inst, statements: &[String]) -> Result<(), CompileError> {
        for statement in statements {
            let line = assembly::substitute(inst, statement, |operand| {
                Ok(operand.reg.physical().map(spelled))
            })?;
            let refuse = |why: &dyn std::fmt::Display| {
                CompileError::not_modelled(
                    inst.line,
                    format_args!("the assembly `{statement}` ({why})"),
                )
            };
            let parsed = self.codec.parse(&line).map_err(|error| refuse(&error))?;
            if parsed.symbol.is_some() || parsed.inst.op.row().has(isa::Flags::TARGET) {
                return Err(refuse(&"it names a symbol or branches"));
            }
            self.words.extend(self.codec.encode(&parsed.inst).map_err(|error| refuse(&error))?);
        }
        self.lines.resize(self.words.len(), inst.line);
        Ok(())
    }

    /// The relocation for an operand that is a symbol's address.
    fn relocation(&self, line: Line, operand: &Operand) -> Result<Relocation, CompileError> {
        let unknown = || {
            CompileError::not_modelled(line, format!("encoding `{}`", self.function.show(operand)))
        };
        let (symbol, offset, flags) = match *operand {
            Operand::Global { name, offset, flags } => {
                (Some(&self.function[name]), offset, flags.expand())
            }
            Operand::Other(text) => (self.function[text].strip_prefix('&'), 0, None),
            _ => (None, 0, None),
        };
        let known = |flags| {
            RELOCATIONS.iter().find(|(name, _)| *name == &self.function[flags]).map(|row| row.1)
        };
        let kind = flags.map_or(Some(RelocationKind::Abs32Lo), known).ok_or_else(unknown)?;
        Ok(Relocation {
            offset: 0,
            kind,
            symbol: symbol.ok_or_else(unknown)?.to_owned(),
            addend: offset.into(),
        })
    }
}
