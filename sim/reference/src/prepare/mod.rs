//! Turns a function, and all that it names, into the form that is executed.
//!
//! Nothing fails here. An instruction that has no meaning becomes a step that says so if it is ever
//! reached.

mod assembly;
mod graphics;
mod intrinsics;
mod lower;
mod matrices;
mod opcodes;
mod whole_wave;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use wavesim_isa::abi::Abi;
use wavesim_isa::chip::GcnFeature;
use wavesim_isa::{Family, Target};
use wavesim_mir::convention::{Compiler, Convention};
use wavesim_mir::generic::Opcode;
use wavesim_mir::{
    AddressSpace, CallingConv, EntryValue, Function, Global, Inst, Module, PhysReg, RegFile,
};

use crate::float::FloatRules;
use crate::memory::{Area, Extent, Placer, Segment};
use crate::step::{Query, Routine};
use crate::value::Scalar;

/// What is known of the compilation that a function is compared with.
#[derive(Clone, Debug, Default)]
pub struct Compilation {
    /// Whose calling convention the launch's registers follow.
    pub compiler: Compiler,
    /// The options given to llc, by their names without dashes, of which those about floats count.
    /// One without a value has the empty string.
    pub options: BTreeMap<String, String>,
    /// Whether `nnan` and `ninf` make poison in the concrete view too. That suits IR;
    /// lowering leaves them on steps for which they do not hold.
    pub binds_flags: bool,
}

/// A global variable of the module, where the interpreter has put it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variable<'a> {
    /// Its name, without the `@`.
    pub name: &'a str,
    /// Its first byte, as an observer is told it.
    pub address: u64,
    /// Its size in bytes.
    pub size: u64,
}

/// Something that has an address and a name.
pub(crate) struct Symbol {
    pub name: String,
    pub extent: Extent,
    pub is_constant: bool,
    /// The pointers among its first contents.
    pub pointers: Vec<InitialPointer>,
    definition: Definition,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Definition {
    /// By its index among the module's globals.
    Variable(usize),
    /// By its index among the routines.
    Function(usize),
    None,
}

pub(crate) struct InitialPointer {
    pub at: u32,
    pub bits: u32,
    /// The number of the symbol that it points into.
    pub target: u32,
    pub offset: i64,
}

impl Symbol {
    /// Whether it stands for the local memory that a launch adds.
    pub fn is_dynamic_array(&self) -> bool {
        self.extent.area == Area::Local && self.extent.size == 0
    }
}

/// A function that is ready to be launched any number of times.
pub struct Prepared {
    pub(crate) target: Target,
    pub(crate) abi: Abi,
    /// The one that lays out the argument segment.
    pub(crate) segment_abi: Abi,
    /// The function, then those that it may call, each with its routine.
    pub(crate) functions: Vec<Function>,
    pub(crate) routines: Vec<Routine>,
    pub(crate) symbols: Vec<Symbol>,
    globals: Arc<[Global]>,
    /// Has room for the objects that a launch adds.
    pub(crate) placer: Placer,
    pub(crate) convention: Convention,
    /// Where the body of a shader has its parameters and results, if the launch has them elsewhere.
    pub(crate) shader_convention: Option<Convention>,
    /// Whether the launch tells which work-group it is. llc gives a shader no register for that.
    has_group_ids: bool,
    /// The registers that the ABI sets.
    pub(crate) preloads: Vec<(PhysReg, Query)>,
    /// The local memory whose variables have addresses from zero up.
    pub(crate) laid_out_local_bytes: u64,
    pub(crate) uses: Uses,
    returned: Vec<PhysReg>,
}

/// What some function does, that a launch must allow for.
#[derive(Default)]
pub(crate) struct Uses {
    pub records: bool,
    /// It uses what an atomic finds.
    pub atomic_results: bool,
    pub barriers: bool,
    pub whole_wave: bool,
    pub whole_quads: bool,
    /// It is a pixel shader whose helper lanes must run.
    pub helpers: bool,
}

/// Gathers what the functions name, as they are lowered.
struct Linker<'m> {
    module: &'m Module,
    prepared: Prepared,
    numbers: FxHashMap<String, u32>,
    /// The one place of all arrays of dynamic local memory.
    dynamic: Option<Extent>,
}

impl Prepared {
    /// Prepares `function`, which stands for the one of its name in `module`. Neither need have
    /// been verified.
    pub fn new(
        module: &Module,
        function: &Function,
        target: &Target,
        compilation: &Compilation,
    ) -> Self {
        let abi = module.hint.abi();
        let convention = |compiler| Convention::new(&function.signature, abi, target, compiler);
        let is_translated_shader = matches!(function.signature.convention, CallingConv::Shader(_))
            && function.insts().any(|inst| inst.is(Opcode::Return));
        let (convention, own) = (convention(compilation.compiler), convention(Compiler::Wavesim));
        // The translation fills a result's registers up with zeros, which no caller may rely on.
        let has_spare_bits =
            own.results.iter().any(|piece| !piece.element.bits().is_multiple_of(32));
        let preloads = preloads(function, target);
        let prepared = Self {
            target: target.clone(),
            abi,
            segment_abi: wavesim_mir::generic::segment_abi(function, module),
            functions: vec![function.clone()],
            routines: Vec::new(),
            symbols: Vec::new(),
            globals: module.globals.clone(),
            placer: Placer::new(abi != Abi::R600 && target.family() == Family::Gcn),
            shader_convention: (is_translated_shader && (own != convention || has_spare_bits))
                .then_some(own),
            convention,
            has_group_ids: !matches!(function.signature.convention, CallingConv::Shader(_))
                || compilation.compiler == Compiler::Wavesim
                || target.gcn().is_none_or(|chip| chip.has(GcnFeature::WorkGroupIdsInTtmp)),
            laid_out_local_bytes: function.info.local_bytes.unwrap_or(0).into(),
            uses: Uses {
                records: preloads.iter().any(|(_, query)| matches!(query, Query::Pointer(_))),
                ..Uses::default()
            },
            preloads,
            returned: Vec::new(),
        };
        let mut linker = Linker { module, prepared, numbers: FxHashMap::default(), dynamic: None };
        let (mut first_instruction, mut returned) = (0, None);
        while let Some(next) = linker.prepared.functions.get(linker.prepared.routines.len()) {
            let next = if first_instruction == 0 && returned.is_none() {
                function
            } else {
                module.function(&next.name).unwrap_or(function)
            };
            let rules = FloatRules::new(next, target, compilation);
            let (routine, results) = lower::routine(&mut linker, next, first_instruction, rules);
            linker.prepared.routines.push(routine);
            returned.get_or_insert(results);
            first_instruction += next.insts().count() as u32;
        }
        let mut prepared = linker.prepared;
        let has_pieces = prepared.shader_convention.is_some()
            || (function.is_callable() && function.insts().any(|inst| inst.is(Opcode::Return)));
        let pieces = prepared.convention.results.iter().flat_map(|piece| piece.registers());
        let returned: BTreeSet<_> =
            if has_pieces { pieces.collect() } else { returned.unwrap_or_default() };
        prepared.returned = returned.into_iter().collect();
        prepared
    }

    /// The function.
    pub fn function(&self) -> &Function {
        &self.functions[0]
    }

    /// The chip.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// The bytes at the start of local memory that hold its variables, unless some lie at addresses
    /// that the interpreter chooses.
    pub fn own_local_bytes(&self) -> Option<u64> {
        let is_placed =
            |symbol: &Symbol| symbol.extent.area == Area::Local && symbol.extent.align.is_some();
        (!self.symbols.iter().any(is_placed)).then_some(self.laid_out_local_bytes)
    }

    /// The instruction that a [`Site`](crate::Site) names, with its function. The instructions of
    /// the prepared function have their positions in it as their numbers.
    pub fn instruction(&self, number: u32) -> Option<(&Function, &Inst)> {
        self.functions
            .iter()
            .flat_map(|function| function.insts().map(move |inst| (function, inst)))
            .nth(number as usize)
    }

    /// The dwords that hold results at the end: those of the calling convention, or those that a
    /// return lists, or in a fragment with no return all that it writes.
    pub fn returned_registers(&self) -> &[PhysReg] {
        &self.returned
    }

    /// The variables in global memory that the function may reach.
    pub fn variables(&self) -> impl Iterator<Item = Variable<'_>> {
        self.variables_in(Area::Global)
    }

    /// The same in local memory.
    pub fn local_variables(&self) -> impl Iterator<Item = Variable<'_>> {
        self.variables_in(Area::Local)
    }

    fn variables_in(&self, area: Area) -> impl Iterator<Item = Variable<'_>> {
        let is_variable = move |symbol: &&Symbol| {
            matches!(symbol.definition, Definition::Variable(_)) && symbol.extent.area == area
        };
        self.symbols.iter().filter(is_variable).map(|symbol| Variable {
            name: &symbol.name,
            address: symbol.extent.base,
            size: symbol.extent.size,
        })
    }

    /// What a symbol holds at first. Local memory starts undefined whatever the IR says.
    pub(crate) fn contents(&self, symbol: &Symbol) -> &[u8] {
        match symbol.definition {
            Definition::Variable(index) if symbol.extent.area == Area::Global => {
                self.globals[index].bytes.as_deref().unwrap_or(&[])
            }
            _ => &[],
        }
    }

    /// The routine that a pointer leads to, or else what is not modelled.
    pub(crate) fn callee(&self, pointer: Scalar) -> Result<&Routine, String> {
        let symbol = self
            .symbols
            .iter()
            .find(|symbol| Scalar::exact(pointer.width, symbol.extent.base).bits == pointer.bits);
        match symbol {
            Some(&Symbol { definition: Definition::Function(index), .. }) => {
                Ok(&self.routines[index])
            }
            Some(symbol) => Err(format!("the call of `{}`, which has no body,", symbol.name)),
            None => Err("a call through a pointer to no function of the module".into()),
        }
    }
}

impl Linker<'_> {
    /// The number of the variable or function called `name`.
    fn symbol(&mut self, name: &str) -> u32 {
        if let Some(&number) = self.numbers.get(name) {
            return number;
        }
        let first = self.declare(name);
        // The variables that initialisers point to are added to the list as it is walked.
        let mut number = first as usize;
        while let Some(symbol) = self.prepared.symbols.get(number) {
            if let Definition::Variable(index) = symbol.definition {
                for pointer in &self.module.globals[index].pointers {
                    let target = self
                        .numbers
                        .get(&pointer.target)
                        .copied()
                        .unwrap_or_else(|| self.declare(&pointer.target));
                    let (at, bits, offset) =
                        (pointer.at, 8 * pointer.size.clamp(1, 8), pointer.offset);
                    self.prepared.symbols[number].pointers.push(InitialPointer {
                        at,
                        bits,
                        target,
                        offset,
                    });
                }
            }
            number += 1;
        }
        first
    }

    fn declare(&mut self, name: &str) -> u32 {
        let (module, prepared) = (self.module, &mut self.prepared);
        let variable = module.globals.iter().position(|global| global.name == name);
        let (definition, extent, is_constant) = if let Some(index) = variable {
            let Global { space, size, align, address, .. } = module.globals[index];
            let (area, size) = (Area::of(space), u64::from(size));
            let extent = match address.filter(|_| area == Area::Local) {
                Some(address) => {
                    prepared.laid_out_local_bytes =
                        prepared.laid_out_local_bytes.max(u64::from(address) + size);
                    Extent { area, base: address.into(), size, align: None }
                }
                None if area == Area::Local && size == 0 => {
                    let room = prepared.target.lds_bytes.into();
                    Extent {
                        size,
                        ..*self
                            .dynamic
                            .get_or_insert_with(|| prepared.placer.place(area, room, align))
                    }
                }
                // A variable in the private space belongs to no work-item, so it gets no room.
                None if area == Area::Private => prepared.placer.place(Area::Global, 0, align),
                None => prepared.placer.place(area, size, align),
            };
            (
                Definition::Variable(index),
                extent,
                matches!(space, AddressSpace::CONSTANT | AddressSpace::CONSTANT_32BIT),
            )
        } else {
            let known = prepared.functions.iter().position(|function| function.name == name);
            let index = known.or_else(|| {
                prepared.functions.push(module.function(name)?.clone());
                Some(prepared.functions.len() - 1)
            });
            (
                index.map_or(Definition::None, Definition::Function),
                prepared.placer.place(Area::Global, 0, 1),
                true,
            )
        };
        let number = prepared.symbols.len() as u32;
        prepared.symbols.push(Symbol {
            name: name.into(),
            extent,
            is_constant,
            pointers: Vec::new(),
            definition,
        });
        self.numbers.insert(name.into(), number);
        number
    }

    /// The number of a new entry of the global offset table, which points to `name`.
    fn table_entry(&mut self, name: &str) -> u32 {
        let pointers =
            vec![InitialPointer { at: 0, bits: 64, target: self.symbol(name), offset: 0 }];
        let extent = self.prepared.placer.place(Area::Global, 8, 8);
        let name = format!("the address of {name}");
        self.prepared.symbols.push(Symbol {
            name,
            extent,
            is_constant: true,
            pointers,
            definition: Definition::None,
        });
        self.prepared.symbols.len() as u32 - 1
    }
}

/// What llc's generic MIR finds in registers on entry.
fn preloads(function: &Function, target: &Target) -> Vec<(PhysReg, Query)> {
    let listed = function.info.inputs.iter().filter_map(|input| {
        let query = match input.value {
            EntryValue::Arguments => Query::Pointer(Segment::Arguments),
            EntryValue::HiddenArguments => Query::Pointer(Segment::Hidden),
            EntryValue::DispatchPacket => Query::Pointer(Segment::DispatchPacket),
            EntryValue::Queue => Query::Pointer(Segment::Queue),
            EntryValue::GroupId(axis) => Query::GroupId(axis.into()),
            EntryValue::ItemId(_) if input.mask.is_some() => Query::PackedLocalIds,
            EntryValue::ItemId(axis) => Query::LocalId(axis.into()),
            _ => return None,
        };
        Some((input.reg, query))
    });
    let temporary = |number| PhysReg::new(RegFile::Ttmp, number, 1);
    let has_temporaries = target.gcn().is_some_and(|chip| chip.has(GcnFeature::WorkGroupIdsInTtmp));
    let temporaries = [(temporary(9), Query::GroupId(0)), (temporary(7), Query::GroupIdsYz)];
    listed.chain(temporaries.into_iter().filter(|_| has_temporaries)).collect()
}
