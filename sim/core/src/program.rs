//! What the engine executes: a family's operations, and a plain source map over them.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use cranelift_entity::PrimaryMap;
use wavesim_isa::Target;
use wavesim_isa::gcn::object::LinkedVariable;

use crate::engine::Tapes;
use crate::family::Code;
use crate::source::{Level, Location, OpId, Provenance, Register};

/// A kernel or shader that is ready to run on one target. Clones share the code.
#[derive(Clone)]
pub struct Program {
    name: Arc<str>,
    target: Target,
    level: Level,
    code: Arc<dyn Code>,
    pub(crate) tapes: Arc<Tapes>,
    sources: Arc<PrimaryMap<OpId, Provenance>>,
    /// The registers that hold results at the end, where a compiler has told what the code cannot.
    pub(crate) returned: Option<Vec<Register>>,
}

impl Program {
    pub(crate) fn new(
        name: &str,
        target: &Target,
        level: Level,
        code: impl Code,
        sources: PrimaryMap<OpId, Provenance>,
    ) -> Program {
        let (code, sources) = (Arc::new(code), Arc::new(sources));
        Program {
            name: name.into(),
            target: target.clone(),
            level,
            code,
            tapes: Arc::default(),
            sources,
            returned: None,
        }
    }

    /// The function's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The chip and wavefront size that the program runs on.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// Whether the lanes run together.
    pub fn level(&self) -> Level {
        self.level
    }

    /// Every instruction, in listing order.
    pub fn sources(&self) -> &PrimaryMap<OpId, Provenance> {
        &self.sources
    }

    /// The name of an instruction's operation, as its text spells it.
    pub fn mnemonic(&self, op: OpId) -> &str {
        let Provenance { text, mnemonic, .. } = &self.sources[op];
        if mnemonic.is_empty() { text } else { mnemonic }
    }

    /// The variables of the program's module that lie in global memory. From its first launch on
    /// they are in that launch's [`Memory`](crate::Memory), where they keep their values.
    pub fn variables(&self) -> &[LinkedVariable] {
        self.code.variables()
    }

    /// Ties machine code to the MIR that it was compiled from, given the line at each address.
    pub fn set_lines(&mut self, line_at: impl Fn(u32) -> Option<u32>) {
        for source in Arc::make_mut(&mut self.sources).values_mut() {
            source.line = source.address.and_then(&line_at);
        }
    }

    /// Ties each instruction to the source that it was compiled from.
    pub fn set_locations(&mut self, location_of: impl Fn(&Provenance) -> Option<Location>) {
        for source in Arc::make_mut(&mut self.sources).values_mut() {
            source.location = location_of(source);
        }
    }

    /// Names the registers that machine code returns, as the MIR that it was compiled from has them.
    pub fn set_returned(&mut self, names: &[String]) {
        let registers = names.iter().filter_map(|name| self.registers_named(name));
        self.returned = Some(registers.flatten().collect());
    }

    /// The registers that the program uses, in the order in which to list them.
    pub fn registers(&self) -> Vec<Register> {
        self.code.registers()
    }

    /// The name of a register as MIR spells it, without the `$`.
    pub fn register_name(&self, register: Register) -> String {
        self.code.register_name(register)
    }

    /// The dwords of the register or tuple that MIR calls `name`, in any letter case.
    pub fn registers_named(&self, name: &str) -> Option<Vec<Register>> {
        self.code.registers_named(&name.trim_start_matches('$').to_ascii_lowercase())
    }

    /// The family's own form of the code, if it is a `T`.
    pub fn code<T: Any>(&self) -> Option<&T> {
        (&*self.code as &dyn Any).downcast_ref()
    }

    pub(crate) fn shared_code(&self) -> Arc<dyn Code> {
        Arc::clone(&self.code)
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Program({}, {} instructions)", self.name, self.sources.len())
    }
}
