//! Turns a launch file into what the engine takes: memory, and a list of dispatches over it.

mod images;
mod picture;
mod pixels;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;

use wavesim_core::{Argument, BufferId, Dispatch, LiveIn, Memory};
use wavesim_isa::Suggestion;
use wavesim_isa::image::{Bindings, Image};
use wavesim_mir::{CallingConv, Param, PhysReg};

pub(super) use self::pixels::Rectangle;
use super::contents::{Contents, counter, size_of_elements};
use super::parameter::{check_argument, check_opaque, check_type};
use super::spec::size;
use super::{
    ArrayFormat, Element, Fill, Launch, LaunchError, LaunchFile, Number, Spec, Step, Times,
    array_file,
};
use crate::{Error, Source, printf};

/// The most steps in a sequence, each repetition counted.
pub(super) const MAX_STEPS: u32 = 1_000_000;

/// A register's values repeat after this many work-items.
const MAX_LIVE_IN_ITEMS: u64 = 1 << 22;

/// Launches that are ready to run, in order, over one memory.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Workload {
    /// The memory: the inputs before a run, the results after it.
    pub memory: Memory,
    /// The buffers: those among the last launch's arguments, then the other named ones.
    pub buffers: Vec<Buffer>,
    /// Each launch's kernel and dispatch. There is at least one.
    pub launches: Vec<(String, Dispatch)>,
    /// What the first launch left unsaid and was chosen for it.
    pub chosen: Launch,
    /// The addresses of the bytes that the reference interpreter has left undefined.
    pub undefined: BTreeSet<u64>,
    /// Whether a struct from a file may need more alignment than it was given for lack of a
    /// signature.
    pub assumes_alignment: bool,
    /// What its kernels printed in the last run.
    pub printed: printf::Printed,
    /// What the sanitizers could not check in the last run, and why.
    pub unchecked: BTreeSet<String>,
    pub(super) host_calls: Option<printf::HostCalls>,
    /// The buffers that hold texels, and those of them that `--image` has bound.
    pub(super) images: BTreeMap<BufferId, Image>,
    bound_images: Vec<Buffer>,
    /// The pixels of the last launch.
    rectangle: Option<Rectangle>,
}

/// A buffer of a [`Workload`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Buffer {
    /// Its place in memory.
    pub id: BufferId,
    /// The type of its elements.
    pub element: Element,
    /// The argument of the last launch that it is, from 0.
    pub arg: Option<usize>,
    /// The name that stands for it at the end, if the launch file has one.
    pub name: Option<String>,
}

impl fmt::Display for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => write!(f, "buffer {name}"),
            None => write!(f, "argument {}", self.arg.unwrap_or_default()),
        }
    }
}

impl Workload {
    /// Makes the buffers of `file`, and checks its launches against the kernels of `source`.
    pub fn new(file: &LaunchFile, source: &Source) -> Result<Self, Error> {
        file.check_limits()?;
        let mut binder = Binder {
            file,
            source,
            workload: Self {
                memory: empty_memory(file, source)?,
                buffers: Vec::new(),
                launches: Vec::new(),
                chosen: Launch::default(),
                undefined: BTreeSet::new(),
                assumes_alignment: false,
                unchecked: BTreeSet::new(),
                printed: Default::default(),
                host_calls: None,
                images: BTreeMap::new(),
                bound_images: Vec::new(),
                rectangle: None,
            },
            named: BTreeMap::new(),
            counters: Vec::new(),
            steps_taken: 0,
        };
        binder.named_buffers()?;
        if file.steps.is_empty() {
            binder.launch(&Launch::default())?;
        }
        binder.steps(&file.steps)?;
        binder.finish()?.with_variables(file, source)
    }

    /// What [`Self::new`] would choose for the parts that the `launch` of `file` leaves unsaid.
    pub fn defaults(file: &LaunchFile, source: &Source) -> Result<Launch, Error> {
        let interface = source.interface(source.pick_kernel(file.launch.kernel.as_deref())?);
        Ok(file.launch.missing_parts(&interface, source.target().wave().lanes()))
    }

    /// The buffer of this name, or of the argument of this number.
    pub fn buffer(&self, key: &str) -> Result<&Buffer, Error> {
        let arg = key.parse().ok();
        let matches =
            |b: &&Buffer| b.name.as_deref() == Some(key) || (arg.is_some() && b.arg == arg);
        self.buffers.iter().chain(&self.bound_images).find(matches).ok_or_else(|| match arg {
            Some(arg) => LaunchError::NotABuffer(arg).into(),
            None => unknown_buffer(key, self.buffers.iter().filter_map(|b| b.name.as_deref())),
        })
    }

    /// Whether element `index` of `buffer` has no [`undefined`](Self::undefined) byte.
    pub fn is_defined(&self, buffer: &Buffer, index: usize) -> bool {
        let size = buffer.element.bytes() as u64;
        let start = self.memory.address(buffer.id) + index as u64 * size;
        self.undefined.range(start..start + size).next().is_none()
    }

    /// Writes a buffer as raw bytes, or as `.npy` or `.png` if the path says so.
    pub fn save(&self, buffer: &Buffer, path: &Path) -> Result<(), Error> {
        if let Some(image) = self.images.get(&buffer.id)
            && ArrayFormat::to_write(path)? != ArrayFormat::Raw
        {
            return self.save_image(image, path);
        }
        let grid = self.launches.last().map_or([1; 3], |(_, dispatch)| dispatch.grid);
        array_file::write(path, buffer.element, &self.memory.bytes(buffer.id), grid)
    }
}

fn unknown_buffer<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Error {
    LaunchError::UnknownBuffer(name.into(), Suggestion::new(name, known)).into()
}

fn empty_memory(file: &LaunchFile, source: &Source) -> Result<Memory, Error> {
    let narrow = source.may_narrow_pointers()
        || holds_narrow_pointer(&file.launch)
        || file.steps.iter().any(has_narrow_pointer);
    let memory = if narrow { Memory::new() } else { Memory::for_target(source.target()) };
    Ok(if needs_any_address(file, source)? { memory.into_unbounded() } else { memory })
}

/// Whether a launch puts the address of a buffer into a register of one dword.
fn holds_narrow_pointer(launch: &Launch) -> bool {
    launch.regs.iter().any(|(register, spec)| {
        let register = PhysReg::from_name(&register.trim_start_matches('$').to_ascii_lowercase());
        matches!(spec, Spec::Named(_)) && register.is_none_or(|register| register.dwords == 1)
    })
}

fn has_narrow_pointer(step: &Step) -> bool {
    match step {
        Step::Launch(launch) => holds_narrow_pointer(launch),
        Step::Swap(..) => false,
        Step::Repeat { steps, .. } => steps.iter().any(has_narrow_pointer),
    }
}

/// Whether nothing says what memory the code will touch, so that all of it must exist.
fn needs_any_address(file: &LaunchFile, source: &Source) -> Result<bool, Error> {
    if file.model.undeclared_memory || !file.steps.is_empty() {
        return Ok(file.model.undeclared_memory);
    }
    let interface = source.interface(source.pick_kernel(file.launch.kernel.as_deref())?);
    Ok(match interface.convention {
        CallingConv::Kernel => interface.params.is_none() && file.launch.has_no_inputs(),
        CallingConv::Fragment | CallingConv::Callable => file.buffers.is_empty(),
        CallingConv::Shader(_) => false,
    })
}

struct Binder<'a> {
    file: &'a LaunchFile,
    source: &'a Source,
    workload: Workload,
    named: BTreeMap<&'a str, Buffer>,
    counters: Vec<(&'a str, i64)>,
    steps_taken: u32,
}

impl<'a> Binder<'a> {
    fn finish(mut self) -> Result<Workload, Error> {
        if self.workload.launches.is_empty() {
            return Err(LaunchError::NoLaunch.into());
        }
        let buffers = &mut self.workload.buffers;
        for (name, buffer) in self.named {
            let name = Some(name.to_owned());
            match buffers.iter_mut().find(|passed| passed.id == buffer.id) {
                Some(passed) => passed.name = name,
                None => buffers.push(Buffer { name, ..buffer }),
            }
        }
        Ok(self.workload)
    }

    /// Those with an address of their own come first, so that no other is in their way.
    fn named_buffers(&mut self) -> Result<(), Error> {
        let LaunchFile { buffers, addresses, .. } = self.file;
        if let Some(name) = addresses.keys().find(|&name| !buffers.contains_key(name)) {
            return Err(unknown_buffer(name, buffers.keys().map(String::as_str)));
        }
        if self.source.prints() {
            printf::attach(&mut self.workload.memory)?;
        }
        let mut buffers = Vec::from_iter(buffers);
        buffers.sort_by_key(|&(name, _)| !addresses.contains_key(name));
        for (name, spec) in buffers {
            let buffer =
                self.new_buffer(name, spec).map_err(|e| e.within(format!("buffer {name}")))?;
            self.named.insert(name, buffer);
        }
        Ok(())
    }

    /// Recursion is bounded by the nesting that the RON parser allows.
    fn steps(&mut self, steps: &'a [Step]) -> Result<(), Error> {
        for step in steps {
            self.count_step()?;
            match step {
                Step::Launch(launch) => self.launch(launch)?,
                Step::Swap(a, b) => {
                    let (first, second) = (self.named(a)?, self.named(b)?);
                    self.named.extend([(a.as_str(), second), (b.as_str(), first)]);
                }
                Step::Repeat { times, counter: name, from, by, steps } => {
                    let times = match times {
                        Times::Count(times) => i64::from(*times),
                        Times::Counter(outer) => {
                            counter(&self.counters, outer.trim_start_matches('$'))?
                        }
                    };
                    for round in 0..times {
                        self.count_step()?;
                        let count = from.wrapping_add(round.wrapping_mul(by.unwrap_or(1)));
                        self.counters.push((name.as_deref().unwrap_or_default(), count));
                        self.steps(steps)?;
                        self.counters.pop();
                    }
                }
            }
        }
        Ok(())
    }

    fn count_step(&mut self) -> Result<(), LaunchError> {
        self.steps_taken += 1;
        if self.steps_taken > MAX_STEPS { Err(LaunchError::TooManySteps) } else { Ok(()) }
    }

    fn launch(&mut self, step: &Launch) -> Result<(), Error> {
        let mut launch = self.file.launch.clone();
        launch.overlay(step);
        let kernel = self.source.pick_kernel(launch.kernel.as_deref())?;
        let interface = self.source.interface(kernel);
        let chosen = launch.missing_parts(&interface, self.source.target().wave().lanes());
        launch.overlay(&chosen);
        if self.workload.launches.is_empty() {
            self.workload.chosen = chosen;
        }

        let mut dispatch = Dispatch::new(axes(&launch.grid, 1)?, axes(&launch.group, 1)?);
        dispatch.offset = axes(&launch.offset, 0)?;
        dispatch.dimensions = launch.grid.len() as u32;
        dispatch.local_bytes = launch.local_bytes.unwrap_or(0);
        dispatch.strides.clone_from(&launch.strides);
        dispatch.exec = launch.exec.unwrap_or(dispatch.exec);
        if let Some(required) = interface.required_group.filter(|&size| size != dispatch.group) {
            return Err(LaunchError::RequiredGroup(kernel.into(), required).into());
        }
        let params = interface.params.as_deref();
        if let Some(takes) = params.map(<[_]>::len).filter(|&takes| takes != launch.args.len()) {
            let given = launch.args.len();
            return Err(LaunchError::ArgumentCount { kernel: kernel.into(), takes, given }.into());
        }
        self.workload.buffers.clear();
        for (index, spec) in launch.args.iter().enumerate() {
            let argument = self.argument(
                index,
                spec,
                params.map(|params| &params[index]),
                &mut dispatch.bindings,
            );
            dispatch
                .arguments
                .push(argument.map_err(|e| e.within(format!("argument {index} of {kernel}")))?);
        }
        self.bind_shader_inputs(&launch, &mut dispatch)?;
        self.workload.launches.push((kernel.into(), dispatch));
        Ok(())
    }

    fn bind_shader_inputs(
        &mut self,
        launch: &Launch,
        dispatch: &mut Dispatch,
    ) -> Result<(), Error> {
        let padded = dispatch.group_counts().into_iter().chain(dispatch.group);
        let items =
            padded.fold(1u64, |items, n| items.saturating_mul(n.into())).min(MAX_LIVE_IN_ITEMS);
        self.bind_pixels(launch, dispatch)?;
        let is_plain = |spec: &Spec| !spec.is_descriptor() && !matches!(spec, Spec::Pixel(_));
        for (register, spec) in launch.regs.iter().filter(|(_, spec)| is_plain(spec)) {
            let register = register.trim_start_matches('$').to_ascii_lowercase();
            let values = self.lane_values(&register, spec, items);
            let values = values.map_err(|error| error.within(format!("register {register}")))?;
            dispatch.live_ins.push(LiveIn { register, values });
        }
        let tables = [
            ("constant buffer", &launch.cbufs, &mut dispatch.cbufs),
            ("resource", &launch.resources, &mut dispatch.resources),
        ];
        for (kind, specs, bound) in tables {
            for (&number, spec) in specs {
                let name = format!("{kind} {number}");
                bound.insert(
                    number,
                    self.buffer(&name, &as_buffer(spec)).map_err(|e| e.within(name))?.id,
                );
            }
        }
        self.bind_images(launch, dispatch)
    }

    fn contents(&self, name: &str) -> Contents<'_> {
        Contents::new(self.file.seed, name, &self.counters, self.source.target())
    }

    fn named(&self, name: &str) -> Result<Buffer, Error> {
        self.named
            .get(name)
            .cloned()
            .ok_or_else(|| unknown_buffer(name, self.named.keys().copied()))
    }

    /// The buffer and the offset that `name` or `name+BYTES` stands for.
    fn pointer(&self, text: &str) -> Result<(Buffer, u32), Error> {
        if !self.named.contains_key(text)
            && let Some((name, offset)) = text.rsplit_once('+')
        {
            return Ok((self.named(name.trim())?, size(offset).map_err(LaunchError::from)?));
        }
        Ok((self.named(text)?, 0))
    }

    fn new_buffer(&mut self, name: &str, spec: &Spec) -> Result<Buffer, Error> {
        // A large buffer is filled where it lies, so that the host holds it only once.
        if let Spec::Buffer(element, length, ref fill) = *spec {
            let id = self.zeros(name, size_of_elements(element, length)?)?;
            let memory = &self.workload.memory;
            let write =
                &mut |offset, part: &[u8]| _ = memory.write(memory.address(id) + offset, part);
            self.contents(name).write_elements(element, length, fill, write)?;
            return Ok(Buffer {
                id,
                element: element.on(self.source.target()),
                arg: None,
                name: None,
            });
        }
        let contents = self.contents(name).buffer(spec)?;
        let (element, bytes) =
            contents.ok_or(LaunchError::Misplaced("a buffer, like `u32:256`"))?;
        let id = self.zeros(name, bytes.len() as u64)?;
        self.workload.memory.set_bytes(id, &bytes);
        Ok(Buffer { id, element: element.on(self.source.target()), arg: None, name: None })
    }

    fn zeros(&mut self, name: &str, bytes: u64) -> Result<BufferId, LaunchError> {
        let memory = &mut self.workload.memory;
        match self.file.addresses.get(name) {
            None => Ok(memory.add_zeros(name, bytes)?),
            Some(&address) => {
                let id = memory.add_zeros_at(name, address, bytes);
                id.ok_or_else(|| LaunchError::NoRoom("it".into(), address))
            }
        }
    }

    fn buffer(&mut self, name: &str, spec: &Spec) -> Result<Buffer, Error> {
        match spec {
            Spec::Named(name) => self.named(name),
            _ if self.file.steps.is_empty() => self.new_buffer(name, spec),
            _ => {
                Err(LaunchError::Misplaced("`@name`: a sequence names its buffers under `buffers`")
                    .into())
            }
        }
    }

    fn argument(
        &mut self,
        index: usize,
        spec: &Spec,
        param: Option<&Param>,
        bindings: &mut Bindings,
    ) -> Result<Argument, Error> {
        param.map_or(Ok(()), |param| check_opaque(spec, param))?;
        if let Some(argument) = self.opaque_argument(index, spec, bindings)? {
            return Ok(argument);
        }
        let name = format!("argument {index}");
        let argument = match *spec {
            Spec::Named(ref text) => {
                let (buffer, offset) = self.pointer(text)?;
                self.workload.buffers.push(Buffer { arg: Some(index), ..buffer });
                Argument::Buffer { id: buffer.id, offset }
            }
            Spec::Buffer(..) | Spec::File(..) => {
                let buffer = self.buffer(&name, spec)?;
                self.workload.buffers.push(Buffer { arg: Some(index), ..buffer });
                Argument::buffer(buffer.id)
            }
            Spec::Local(bytes) => Argument::Local(bytes),
            Spec::Null => Argument::Null,
            _ => {
                let value = self.contents(&name).value(spec)?;
                self.workload.assumes_alignment |= matches!(spec, Spec::Bytes(None, _))
                    && param.is_none()
                    && value.bytes.len().is_multiple_of(8);
                let align = param.map_or(value.align as u32, |param| param.align);
                Argument::Value { bytes: value.bytes, align }
            }
        };
        if let Some(param) = param {
            check_argument(&argument, param, &self.workload.memory)?;
            check_type(spec, param)?;
        }
        Ok(argument)
    }

    /// The dwords of a register for each work-item.
    fn lane_values(&self, register: &str, spec: &Spec, items: u64) -> Result<Vec<u32>, Error> {
        let dwords = PhysReg::from_name(register).map_or(1, |reg| reg.dwords);
        let mut contents = self.contents(register);
        let mut filled = |element: Element, fill: &Fill| {
            let per_item = (u64::from(dwords) * 4 / element.bytes().max(4) as u64).max(1);
            let length = if let Fill::List(list) = fill {
                list.len().max(1) as u64
            } else {
                items * per_item
            };
            contents.elements(element, length, fill).map(|bytes| (element, bytes))
        };
        let (element, bytes) = match spec {
            Spec::Value(element, fill) => filled(*element, fill)?,
            Spec::Untyped(fill) => {
                filled(suitable_type(fill, dwords == 2 && !register.starts_with('t')), fill)?
            }
            Spec::Named(name) => (
                Element::U64,
                self.workload.memory.address(self.named(name)?.id).to_le_bytes().into(),
            ),
            _ => contents
                .buffer(spec)?
                .ok_or(LaunchError::Misplaced("values, like `iota` or `f32=1.5`"))?,
        };
        let width = if element.bytes() == 8 && dwords > 1 { 2 } else { 1 };
        let widened = element.encodings(&bytes).map(|bits| match element.decode(bits) {
            Number::Int(value) => value as u64,
            Number::Float(_) => bits,
        });
        Ok(widened
            .flat_map(|bits| [bits as u32, (bits >> 32) as u32].into_iter().take(width))
            .collect())
    }
}

/// One to three sizes, padded to three.
fn axes(sizes: &[u32], padding: u32) -> Result<[u32; 3], LaunchError> {
    if sizes.len() > 3 {
        return Err(LaunchError::Dimensions);
    }
    Ok(std::array::from_fn(|axis| sizes.get(axis).copied().unwrap_or(padding)))
}

/// Where only a buffer will do, a list of values is one.
fn as_buffer(spec: &Spec) -> Spec {
    match spec {
        Spec::Value(element, fill @ Fill::List(list)) => {
            Spec::Buffer(*element, list.len() as u64, fill.clone())
        }
        _ => spec.clone(),
    }
}

fn suitable_type(fill: &Fill, wide: bool) -> Element {
    let numbers = match fill {
        Fill::List(list) => list.clone(),
        Fill::Random(Some((low, high))) => vec![*low, *high],
        _ => Vec::new(),
    };
    let is_float = numbers.iter().any(|number| matches!(number, Number::Float(_)));
    match (!is_float && numbers.iter().any(|number| number.to_f64() < 0.0), wide) {
        (true, true) => Element::I64,
        (true, false) => Element::I32,
        (false, _) => Element::sized(if wide { 8 } else { 4 }, is_float),
    }
}
