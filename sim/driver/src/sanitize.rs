//! A launch under the sanitizers: those of the engine, and the check of arrays' bounds.
//!
//! An optimiser may remove an overrun, or turn it into a wrong value with no access. So the bounds
//! are checked by a run of their own, on a copy of memory, of the kernel as it was written: compiled
//! by our backend with checks added. The code whose results and cycles count stays as it is.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;
use wavesim_backend::generic::bounds::{
    ArrayKind, Checks, Extents, FARTHEST_OFFSET, OVERRUN_SLOTS, Overrun,
};
use wavesim_core::{
    Argument, Dispatch, Fault, FaultKind, Memory, OpId, Options, OutOfBounds, Outcome, Place,
    Program, RunError, Sanitize, WaveId,
};
use wavesim_isa::abi::Abi;
use wavesim_mir::{AddressSpace, CallingConv, Global, MemFlags, Module};

use crate::debug_info::Home;
use crate::source::Code;
use crate::symbol::demangled;
use crate::{Error, Object, Source};

/// Code that has not been optimised, and checks itself, takes up to this many times the steps.
const SLOWDOWN: u64 = 16;

/// Where the checks write their reports, if that place is free. The address is compiled into them.
const SLOTS_ADDRESS: u64 = 0x50_0000;

/// One kernel with its checks. None if it needs none.
type Checked = Option<Arc<(Program, Checks)>>;

/// What a [`Source`] keeps from one sanitized launch to the next.
#[derive(Debug, Default)]
pub(crate) struct Cache {
    as_written: OnceLock<Result<Option<Source>, String>>,
    has_wave_barrier: OnceLock<bool>,
    checked: Mutex<FxHashMap<(String, Extents), Result<Checked, String>>>,
}

/// What came of a launch.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Launched {
    /// What the engine tells, and an overrun as a fault or a warning.
    pub outcome: Outcome,
    /// Why the bounds of arrays were not checked, although the kernel's source is at hand.
    pub unchecked: Option<String>,
}

impl Source {
    /// Runs `program`, which is one of its kernels, with all that `options.sanitize` stands for.
    pub fn launch(
        &self,
        program: &Program,
        dispatch: &Dispatch,
        memory: &mut Memory,
        options: &Options,
    ) -> Result<Launched, RunError> {
        if options.sanitize == Sanitize::Off {
            let outcome = wavesim_core::run(program, dispatch, memory, options)?;
            return Ok(Launched { outcome, unchecked: None });
        }
        let (overrun, unchecked) = match self.overrun(program, dispatch, memory, options) {
            Ok(overrun) => (overrun, None),
            Err(why) => {
                (None, Some(format!("the arrays of `{}` are not checked: {why}", program.name())))
            }
        };
        if overrun.is_some() && options.oob == OutOfBounds::Fault {
            let outcome = Outcome { fault: overrun, ..Outcome::default() };
            return Ok(Launched { outcome, unchecked });
        }
        let keeps_barriers = self.keeps_barriers(program.name());
        let is_hip_binary = self.is_hip_binary();
        let options = Options {
            global_races: true,
            keeps_barriers,
            wave_synchronous: is_hip_binary || self.has_wave_barrier(),
            shares_unwritten: is_hip_binary,
            ..options.clone()
        };
        let mut outcome = wavesim_core::run(program, dispatch, memory, &options)?;
        outcome.warnings.splice(..0, overrun);
        Ok(Launched { outcome, unchecked })
    }

    /// Whether it is machine code for HSA, of whose source nothing is known.
    fn is_hip_binary(&self) -> bool {
        matches!(&self.code, Code::Machine(object) if matches!(object.abi(), Abi::Hsa(_)))
            && self.text().is_none()
    }

    fn has_wave_barrier(&self) -> bool {
        let search = || self.text().is_some_and(|ir| ir.contains("llvm.amdgcn.wave.barrier"));
        *self.sanitizing.has_wave_barrier.get_or_init(search)
    }

    /// Whether a kernel was compiled for work-groups of several wavefronts, so that no compiler may
    /// have dropped its barriers.
    fn keeps_barriers(&self, kernel: &str) -> bool {
        let Ok(Some(source)) = self.as_written() else { return false };
        let Some(function) = source.module().and_then(|module| module.function(kernel)) else {
            return false;
        };
        let sizes = function.signature.attribute("amdgpu-flat-work-group-size");
        let most = sizes.and_then(|sizes| sizes.split_once(',')?.1.parse().ok());
        let required = function.signature.required_group.map(|sizes| sizes.iter().product());
        required.or(most).is_none_or(|size: u32| size > self.target.wave().lanes())
    }

    /// The code as generic MIR, with no optimisation if it came from source. None for code that has
    /// only been seen after instruction selection.
    pub fn as_written(&self) -> Result<Option<&Self>, &str> {
        let made = || self.translate_afresh().map_err(|error| error.cause().to_string());
        let source = self.sanitizing.as_written.get_or_init(made);
        source.as_ref().map(Option::as_ref).map_err(String::as_str)
    }

    /// The first access of the launch that leaves an array.
    fn overrun(
        &self,
        real: &Program,
        dispatch: &Dispatch,
        memory: &Memory,
        options: &Options,
    ) -> Result<Option<Fault>, String> {
        let Some(source) = self.as_written()? else { return Ok(None) };
        let kernel = real.name();
        if memory.is_unbounded() {
            return Ok(None);
        }
        let size_of = |argument: &Argument| match *argument {
            Argument::Local(bytes) => Some(bytes),
            _ => None,
        };
        let mut extents = Extents {
            local_arguments: dispatch.arguments.iter().map(size_of).collect(),
            dynamic_local_bytes: dispatch.local_bytes,
            variables: Vec::new(),
            slots: SLOTS_ADDRESS,
        };
        // Most kernels need no checks, and are spared the copy of memory.
        if self.checked(source, kernel, &extents)?.is_none() {
            return Ok(None);
        }
        let mut memory = memory.clone();
        let name = "the sanitizer's reports";
        let bytes = 16 * u64::from(OVERRUN_SLOTS);
        let slots = match memory.add_zeros_at(name, SLOTS_ADDRESS, bytes) {
            Some(slots) => slots,
            None => memory.add_zeros(name, bytes).map_err(|error| error.to_string())?,
        };
        extents.slots = memory.address(slots);
        let Some(checked) = self.checked(source, kernel, &extents)? else { return Ok(None) };
        let (program, checks) = &*checked;
        carry_variables(&mut memory, real, program);
        let options = Options {
            threads: options.threads,
            simd: options.simd,
            oob: options.oob,
            max_steps: options.max_steps.saturating_mul(SLOWDOWN),
            ..Options::default()
        };
        // Any other fault is left for the real code to meet.
        let dispatch = Dispatch { hostcall_buffer: 0, ..dispatch.clone() };
        wavesim_core::run(program, &dispatch, &mut memory, &options).map_err(|e| e.to_string())?;
        let dwords = memory.dwords(slots);
        let overruns = dwords.as_chunks().0.iter().copied().filter_map(Overrun::of);
        let first = overruns.min_by_key(|overrun| overrun.item);
        Ok(first.and_then(|overrun| source.describe(overrun, checks, kernel, &dispatch)))
    }

    fn checked(&self, source: &Self, kernel: &str, extents: &Extents) -> Result<Checked, String> {
        let mut known = self.sanitizing.checked.lock().unwrap_or_else(PoisonError::into_inner);
        let compile = || source.with_checks(kernel, extents).map_err(|e| e.cause().to_string());
        known.entry((kernel.to_owned(), extents.clone())).or_insert_with(compile).clone()
    }

    fn with_checks(&self, kernel: &str, extents: &Extents) -> Result<Checked, Error> {
        let Some(context) = self.context() else { return Ok(None) };
        let mut function = context.module.function(kernel).ok_or(Error::NoKernel)?.clone();
        if function.signature.convention != CallingConv::Kernel || function.progress.is_some() {
            return Ok(None);
        }
        let extents = Extents { variables: self.own_variables(context.module), ..extents.clone() };
        let checks = context.check_bounds(&mut function, &extents)?;
        if checks.accesses.is_empty() {
            return Ok(None);
        }
        if !crate::has_backend(&self.target) {
            return Err(Error::NoMachineCode(self.target.name.clone()));
        }
        context.compile(&mut function)?;
        let Module { hint, globals, .. } = context.module;
        let module = Module {
            ir: None,
            hint: hint.clone(),
            globals: globals.clone(),
            functions: vec![function],
        };
        let object = Object::emit(&module, &self.target, &self.options)?;
        Ok(Some(Arc::new((object.program(kernel, &self.target)?, checks))))
    }

    /// Those outside local memory. Where the source's have debug information, that tells them from
    /// the tables of its library.
    fn own_variables(&self, module: &Module) -> Vec<String> {
        let text = self.text().unwrap_or_default();
        let described = text.lines().filter(|line| line.contains(", !dbg !"));
        let described: Vec<_> = described
            .filter_map(|line| Some(line.strip_prefix('@')?.split_once(" = ")?.0))
            .collect();
        let has_variables = text.contains("emissionKind: FullDebug");
        let is_own = |global: &&Global| {
            global.space != AddressSpace::LOCAL
                && global.size != 0
                && (!has_variables || described.contains(&global.name.as_str()))
        };
        module.globals.iter().filter(is_own).map(|global| global.name.clone()).collect()
    }

    fn describe(
        &self,
        overrun: Overrun,
        checks: &Checks,
        kernel: &str,
        dispatch: &Dispatch,
    ) -> Option<Fault> {
        let access = checks.accesses.get(overrun.access)?;
        let array = checks.arrays.get(overrun.array)?;
        let noun = match access.flags & (MemFlags::LOAD | MemFlags::STORE) {
            MemFlags::LOAD => "a load",
            MemFlags::STORE => "a store",
            _ => "an atomic operation",
        };
        let size = access.bytes.map_or(String::new(), |bytes| format!(" of {bytes} bytes"));
        let offset = match i64::from(overrun.offset).abs() < FARTHEST_OFFSET / 2 {
            true => format!("offset {} of", overrun.offset),
            false => "far outside".to_owned(),
        };
        let (space, name) = match &array.kind {
            ArrayKind::Private(line) => {
                ("private", self.variable_name(&Home::Stack(line.number().unwrap_or(0))))
            }
            ArrayKind::Local(symbol) => ("local", self.variable_name(&Home::Local(symbol.clone()))),
            ArrayKind::Variable(symbol) => ("global", Some(demangled(symbol))),
            &ArrayKind::Argument(index) => {
                let name = self.params(kernel)?.swap_remove(index).name;
                ("local", Some(name.unwrap_or(format!("argument {index}"))))
            }
        };
        let name = name.map_or(format!("a {space} array"), |n| format!("the {space} array `{n}`"));
        let bytes = array.bytes;
        let message =
            format!("{noun}{size} is out of bounds: {offset} {name}, which has {bytes} bytes");

        let (group_size, lanes) =
            (dispatch.group.iter().product::<u32>(), self.target.wave().lanes());
        let within = overrun.item % group_size;
        let line = access.line.number();
        let location = line.and_then(|line| self.locations().get(line));
        let place = Place {
            wave: WaveId { group: (overrun.item / group_size).into(), index: within / lanes },
            lane: Some(within % lanes),
            op: OpId::default(),
            // Unoptimised code is not what the user can see, unless they wrote it.
            source: match location {
                Some(_) => wavesim_core::Provenance { location, ..Default::default() },
                None => wavesim_core::Provenance {
                    text: access.text.clone(),
                    line,
                    ..Default::default()
                },
            },
            frames: Vec::new(),
        };
        Some(Fault { kind: FaultKind::OutOfBounds, message, place })
    }
}

/// Gives the variables of `to` the values that those of `from` have now.
fn carry_variables(memory: &mut Memory, from: &Program, to: &Program) {
    memory.load(from);
    let mut values = Vec::new();
    for old in from.variables() {
        let new = to.variables().iter().find(|new| new.name == old.name && new.size == old.size);
        let mut bytes = vec![0; old.size as usize];
        if let Some(new) = new
            && memory.read(old.address, &mut bytes).is_ok()
        {
            values.push((new.address, bytes));
        }
    }
    memory.load(to);
    for (address, bytes) in values {
        let _ = memory.write(address, &bytes);
    }
}
