//! Encodes finalized functions, with the constant tables that they use, as one object.

use bitvec::bitvec;
use rustc_hash::FxHashMap;
use wavesim_isa::Target;
use wavesim_isa::chip::{R600Chip, R600Generation};
use wavesim_isa::r600::{
    Address, AluClause, AluExtension, AluGroup, AluKind, CfFormat, CfInst, CfOp, CfOperands, Chan,
    Code, Config, Data, FetchClause, Kernel, Object, Relocation,
};

use super::edit::{operation, unexpected};
use super::finalize::FETCH_WORDS;
use super::frame::Frame;
use super::select::TABLES_END;
use super::stack;
use super::{
    Alu, Channel, Clause, Literal, Operation, Placement, Pseudo, Value, WriteTarget, groups,
    local_bytes,
};
use crate::{CompileError, Options};
use wavesim_mir::{AddressSpace, Function, Inst, Line, Module, Reg, RegOperand, Symbol};

/// The most that the tables of one object may take, those without contents included.
const MAX_TABLE_BYTES: u64 = 256 << 20;

/// An object, and where in the input its instructions came from.
#[derive(Clone, Debug)]
pub struct Emitted {
    /// The object.
    pub object: Object,
    /// For each kernel, the line of the instruction at each address, in 64-bit words.
    pub lines: Vec<Vec<Line>>,
}

/// Encodes every function of `module`, all of which must be finalized.
pub fn emit(module: &Module, target: &Target, options: &Options) -> Result<Emitted, CompileError> {
    let chip = super::chip_of(target)?;
    let mut object = Object { chip: target.chip().clone(), kernels: Vec::new(), data: Vec::new() };
    let mut lines = Vec::new();
    for function in &module.functions {
        let mut emitter = Emitter::new(function, chip.generation)?;
        let code = emitter.code()?;
        let words = code.encode(chip.generation).map_err(|error| {
            CompileError::refused(
                Line::NONE,
                format!("`{}` on {}: {error}", function.name, target.name),
            )
        })?;
        let config = Config {
            gprs: registers(function, &code),
            stack_size: Some(stack_size(function, &code, chip, options)?),
            kill_enable: emitter.kills,
            lds_dwords: local_bytes(function, module).div_ceil(4),
        };
        let (name, stage) = (function.name.clone(), function.signature.convention.stage());
        object.kernels.push(Kernel {
            name,
            stage,
            config,
            words,
            relocations: emitter.relocations,
        });
        lines.push(emitter.lines);
    }
    object.data = tables(module, &object.kernels)?;
    if module.functions.iter().any(|f| f.info.needs_low_tables) {
        check_tables_are_low(&object)?;
    }
    Ok(Emitted { object, lines })
}

fn check_tables_are_low(object: &Object) -> Result<(), CompileError> {
    /// More than any padding before a kernel.
    const PADDING: usize = 256;
    let code = object.kernels.iter().map(|kernel| PADDING + size_of_val(&kernel.words[..]));
    let tables = object.data.iter().map(|table| table.align as usize + table.bytes.len());
    if code.chain(tables).sum::<usize>() <= TABLES_END as usize {
        return Ok(());
    }
    let message = "a load may be from a constant table or from other memory, and the two cannot \
                   be told apart, as code and tables take more than 1 MiB";
    Err(CompileError::refused(Line::NONE, message))
}

/// Unlike LLVM's, the count covers the registers that are only indexed.
fn registers(function: &Function, code: &Code) -> u8 {
    let frame = Some(Frame::of(function).registers()).filter(|frame| !frame.is_empty());
    let named = u8::try_from(code.gprs_named()).unwrap_or(u8::MAX);
    named.max(frame.map_or(1, |frame| frame.end))
}

/// `llc`'s MIR does not record the size, so for that it is worked out again.
fn stack_size(
    function: &Function,
    code: &Code,
    chip: &R600Chip,
    options: &Options,
) -> Result<u8, CompileError> {
    let stage = function.signature.convention.stage();
    let recorded = function.info.cf_stack_size;
    let size = recorded.unwrap_or_else(|| stack::size_of(code, chip, options, stage));
    u8::try_from(size).map_err(|_| {
        let message = format!("`{}` needs a STACK_SIZE of {size}; the most is 255", function.name);
        CompileError::refused(Line::NONE, message)
    })
}

/// The tables that the kernels name, and those that these point to, in the module's order.
fn tables(module: &Module, kernels: &[Kernel]) -> Result<Vec<Data>, CompileError> {
    let positions: FxHashMap<&str, usize> =
        (module.globals.iter().map(|g| g.name.as_str())).zip(0..).collect();
    let mut used = bitvec![0; module.globals.len()];
    let mut named: Vec<&str> =
        kernels.iter().flat_map(|k| &k.relocations).map(|r| r.symbol.as_str()).collect();
    while let Some(name) = named.pop() {
        let position =
            positions.get(name).filter(|&&at| module.globals[at].space == AddressSpace::CONSTANT);
        let &position = position.ok_or_else(|| {
            CompileError::refused(Line::NONE, format!("@{name} is not a table in constant memory"))
        })?;
        if !used.replace(position, true) {
            named.extend(
                module.globals[position].pointers.iter().map(|pointer| pointer.target.as_str()),
            );
        }
    }
    let used = used.iter_ones().map(|position| &module.globals[position]);
    if used.clone().map(|global| u64::from(global.size)).sum::<u64>() > MAX_TABLE_BYTES {
        let message =
            format!("the constant tables exceed the limit of {} MiB", MAX_TABLE_BYTES >> 20);
        return Err(CompileError::refused(Line::NONE, message));
    }
    let tables = used.map(|global| {
        let mut bytes = global.bytes.clone().unwrap_or_else(|| vec![0; global.size as usize]);
        let relocations = global.pointers.iter().filter_map(|pointer| {
            *bytes.get_mut(pointer.at as usize..)?.first_chunk_mut()? =
                (pointer.offset as u32).to_le_bytes();
            Some(Relocation { offset: pointer.at, symbol: pointer.target.clone() })
        });
        let relocations = relocations.collect();
        Data {
            name: global.name.clone(),
            exported: false,
            align: global.align.max(4),
            bytes,
            relocations,
        }
    });
    Ok(tables.collect())
}

/// Registers are where they say, and a global's address is left to a relocation.
struct Allocated;

impl Placement for Allocated {
    fn register(&mut self, operand: &RegOperand) -> (u32, Chan) {
        let Channel { gpr, chan } = operand.reg.physical().map(Channel::of).unwrap_or_default();
        (gpr.into(), chan)
    }

    fn global(&mut self, _: Symbol) -> u32 {
        0
    }
}

struct Emitter<'a> {
    function: &'a Function,
    generation: R600Generation,
    cf: &'a [Inst],
    /// The instructions of the clause at each address.
    bodies: FxHashMap<u32, &'a [Inst]>,
    lines: Vec<Line>,
    relocations: Vec<Relocation>,
    kills: bool,
}

impl<'a> Emitter<'a> {
    fn new(function: &'a Function, generation: R600Generation) -> Result<Self, CompileError> {
        let is_virtual =
            |inst: &&Inst| inst.regs().any(|operand| matches!(operand.reg, Reg::Virtual(_)));
        if function.has_vregs()
            && let Some(inst) = function.insts().find(is_virtual)
        {
            let message =
                format!("`{}` has a register of a class that is not modelled", function.show(inst));
            return Err(CompileError::invalid(inst.line, message));
        }
        if function.layout.len() > 1 || !super::is_finalized(function) {
            let message = format!("`{}` is not one finalized block", function.name);
            return Err(CompileError::invalid(Line::NONE, message));
        }
        let is_heading = |inst: &Inst| inst.is(Pseudo::FetchClause) || inst.is(Pseudo::AluClause);
        let insts = &function[function.entry()].insts;
        let (cf, clauses) =
            insts.split_at(insts.iter().position(is_heading).unwrap_or(insts.len()));
        let mut bodies = FxHashMap::default();
        for clause in clauses.chunk_by(|_, next| !is_heading(next)) {
            if let Operation::ClauseBody(address) = operation(function, &clause[0])? {
                bodies.insert(address, &clause[1..]);
            }
        }
        Ok(Self {
            function,
            generation,
            cf,
            bodies,
            lines: Vec::new(),
            relocations: Vec::new(),
            kills: false,
        })
    }

    fn code(&mut self) -> Result<Code, CompileError> {
        let mut cf = Vec::with_capacity(self.cf.len());
        for inst in
            self.cf.iter().filter(|inst| matches!(inst.opcode, wavesim_mir::Opcode::R600(_)))
        {
            let operation = operation(self.function, inst)?;
            if let Operation::Clause(clause @ Clause { kcache: [.., third, fourth], .. }) =
                operation
                && clause.is_extended()
            {
                let extension = AluExtension { kcache: [third, fourth], ..AluExtension::default() };
                self.note(cf.len(), inst.line);
                cf.push(CfInst::with(CfOp::AluExtended, CfOperands::AluExtended(extension)));
            }
            self.note(cf.len(), inst.line);
            cf.push(self.cf_inst(operation, inst)?);
        }
        Ok(Code::new(cf))
    }

    fn note(&mut self, address: usize, line: Line) {
        self.lines.resize(self.lines.len().max(address + 1), Line::NONE);
        self.lines[address] = line;
    }

    fn cf_inst(&mut self, operation: Operation, inst: &Inst) -> Result<CfInst, CompileError> {
        Ok(match operation {
            Operation::Clause(clause) => {
                CfInst::with(clause.op, CfOperands::Alu(self.alu_clause(clause, inst)?))
            }
            Operation::Cf { op, address, .. } if op.format() == CfFormat::Fetch => {
                CfInst::with(op, CfOperands::Fetch(self.fetch_clause(address, inst)?))
            }
            Operation::Cf { op, address, count } => CfInst::flow(op, Address(address), count),
            Operation::Write(write) => {
                let in_x = |operand| Allocated.register(operand).1 == Chan::X;
                let in_place = write.result.is_none_or(|result| result.reg == write.data.reg);
                if !(in_x(&write.data) && in_x(&write.index) && in_place) {
                    let what = if matches!(write.target, WriteTarget::Store(..)) {
                        "a store"
                    } else {
                        "an atomic"
                    };
                    let message = format!(
                        "{what} needs its index and its data from channel x on, and works in place"
                    );
                    return Err(CompileError::invalid(inst.line, message));
                }
                write.to_isa(&mut Allocated)
            }
            Operation::Export(export) => export.to_isa(&mut Allocated),
            Operation::End if self.generation.traits().has_cf_end => CfInst::new(CfOp::CfEnd),
            Operation::End => CfInst { end_of_program: true, ..CfInst::new(CfOp::Nop) },
            Operation::Pad => CfInst::padding(),
            _ => return Err(unexpected(self.function, inst)),
        })
    }

    /// The clause at `address`, which must lie within what the function's size allows.
    fn body(&self, address: u32, head: &Inst) -> Result<&'a [Inst], CompileError> {
        let words_at_most = FETCH_WORDS * self.function[self.function.entry()].insts.len();
        let body = self.bodies.get(&address).filter(|_| address as usize <= words_at_most);
        body.copied()
            .ok_or_else(|| CompileError::invalid(head.line, format!("no clause is at {address}")))
    }

    fn fetch_clause(&mut self, address: u32, head: &Inst) -> Result<FetchClause, CompileError> {
        let mut insts = Vec::new();
        for inst in self.body(address, head)? {
            let Operation::Fetch(fetch) = operation(self.function, inst)? else {
                return Err(unexpected(self.function, inst));
            };
            self.note(address as usize + FETCH_WORDS * insts.len(), inst.line);
            insts.push(fetch.to_isa(self.generation, &mut Allocated));
        }
        Ok(FetchClause { address: Some(Address(address)), insts })
    }

    fn alu_clause(&mut self, clause: Clause, head: &Inst) -> Result<AluClause, CompileError> {
        let mut address = clause.address as usize;
        let body = self.body(clause.address, head)?;
        let alus = body.iter().filter(|inst| inst.alu_op().is_some());
        let mut encoded: Vec<AluGroup> = Vec::with_capacity(alus.count());
        for insts in groups(body) {
            let other = insts[0].alu_op().is_none().then(|| operation(self.function, &insts[0]));
            match (other.transpose()?, encoded.last_mut()) {
                (Some(Operation::Literals(pair)), Some(group)) => {
                    self.relocate(address, pair);
                    group.literals.extend(pair.map(|literal| literal.bits(&mut Allocated)));
                }
                _ => encoded.push(self.group(clause, insts)?),
            }
            for inst in insts {
                self.note(address, inst.line);
                address += 1;
            }
        }
        let [first, second, ..] = clause.kcache;
        Ok(AluClause {
            address: Some(Address(clause.address)),
            kcache: [first, second],
            alt_const: false,
            groups: encoded,
        })
    }

    fn group(&mut self, clause: Clause, insts: &[Inst]) -> Result<AluGroup, CompileError> {
        let mut group = AluGroup::default();
        for inst in insts {
            let mut alu = Alu::of(inst).ok_or_else(|| unexpected(self.function, inst))?;
            for source in &mut alu.sources {
                if let Value::Constant(constant) = source.value {
                    let message = "this instruction reads a constant that its clause does not lock";
                    source.value = clause
                        .find(constant)
                        .ok_or_else(|| CompileError::invalid(inst.line, message))?;
                }
            }
            self.kills |= alu.op.kind() == AluKind::Kill;
            group.insts.push(alu.to_isa(&mut Allocated));
        }
        Ok(group)
    }

    fn relocate(&mut self, address: usize, pair: [Literal; 2]) {
        for (word, literal) in (2 * address as u32..).zip(pair) {
            if let Literal::Address(name, _) = literal {
                self.relocations
                    .push(Relocation { offset: 4 * word, symbol: self.function[name].to_owned() });
            }
        }
    }
}
