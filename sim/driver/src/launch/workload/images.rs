//! Makes a launch's images, and gives them and its samplers to the code in whichever way it looks
//! for them: as arguments, in registers, in a table, or by number.

use std::path::Path;

use wavesim_core::{Argument, Dispatch, LiveIn};
use wavesim_isa::abi::Abi;
use wavesim_isa::gcn::{Controls, NumberFormat, Operand};
use wavesim_isa::image::{Bindings, Channel, Format, Image, Sampler, Shape, descriptor_generation};
use wavesim_mir::convention::{Compiler, Convention};
use wavesim_mir::{PhysReg, Producer, RegFile};

use super::picture::{self, Picture};
use super::{Binder, Buffer, Workload};
use crate::launch::spec::{Bare, ImageSpec, Table};
use crate::source::Code;
use crate::{Element, Error, Launch, LaunchError, Spec, SpecError, opencl};

const MAX_TABLE_ENTRIES: u32 = 1 << 12;

fn refusal(why: impl ToString) -> Error {
    LaunchError::from(SpecError::Image(why.to_string())).into()
}

/// The image that `spec` and its `picture` describe together, at no address yet.
fn describe(spec: &ImageSpec, picture: &Picture) -> Result<Image, Error> {
    let mut sizes = if spec.size.is_empty() { &picture.size } else { &spec.size }.clone();
    let shape = spec.shape.unwrap_or(match (sizes.len(), spec.samples) {
        (3, Some(_)) => Shape::MultisampledPlanes,
        (_, Some(_)) => Shape::MultisampledPlane,
        (1, _) => Shape::Line,
        (3, _) => Shape::Volume,
        _ => Shape::Plane,
    });
    let wanted = shape.axes() + usize::from(shape.has_layers());
    match sizes[..] {
        [] => return Err(refusal("raw texels need a size, like `size=64x64`")),
        // A picture holds square layers, one below the other.
        [width, height] if wanted == 3 && spec.size.is_empty() && height.is_multiple_of(width) => {
            sizes = vec![width, width, height / width];
        }
        [_, _] if shape == Shape::Cube => sizes.push(6),
        _ if sizes.iter().skip(wanted).any(|&size| size != 1) => {
            return Err(refusal(format_args!("a {} image has {wanted} sizes", shape.name())));
        }
        _ => {}
    }
    sizes.resize(3, 1);
    let size = if shape == Shape::Lines {
        [sizes[0], 1, sizes[1]]
    } else {
        [sizes[0], sizes[1], sizes[2]]
    };
    let samples = spec.samples.unwrap_or(1);
    if size.iter().zip(Image::MAX_SIZE).any(|(size, most)| !(1..=most).contains(size)) {
        let [width, height, depth] = Image::MAX_SIZE;
        return Err(refusal(format_args!(
            "an image has from 1 to {width}x{height}x{depth} texels"
        )));
    } else if shape == Shape::Cube && (size[0] != size[1] || !size[2].is_multiple_of(6)) {
        return Err(refusal("a cube has six square faces, or several sixes"));
    } else if !matches!(samples, 1 | 2 | 4 | 8 | 16) || (samples > 1 && !shape.has_samples()) {
        return Err(refusal("only a multisampled image has samples: 1, 2, 4, 8 or 16"));
    }
    let image = Image::new(shape, spec.format.or(picture.format).unwrap_or(Format::BYTES), size);
    let most = if shape.has_samples() { 1 } else { image.most_levels() };
    let last_level = spec.levels.unwrap_or(1).clamp(1, most) - 1;
    Ok(Image { samples, last_level, channels: spec.channels.unwrap_or(Channel::IN_ORDER), ..image })
}

/// The type as which a buffer of texels is shown.
fn element_of(format: Format) -> Element {
    let width = format.widths[0];
    let is_plain = format.widths.iter().all(|&other| other == width) && width >= 8;
    match (format.number, width) {
        _ if !is_plain => Element::sized(format.bytes(), false),
        (NumberFormat::Snorm | NumberFormat::Sscaled | NumberFormat::Sint, 8) => Element::I8,
        (NumberFormat::Snorm | NumberFormat::Sscaled | NumberFormat::Sint, 16) => Element::I16,
        (NumberFormat::Sint, _) => Element::I32,
        (number, _) => Element::sized(width / 8, number == NumberFormat::Float),
    }
}

impl Binder<'_> {
    /// Levels that the texels leave out are filtered from the first.
    fn image(&mut self, name: &str, spec: &ImageSpec) -> Result<(Buffer, Image), Error> {
        let mut picture = spec.file.as_deref().map(picture::read).transpose()?.unwrap_or_default();
        let mut image = describe(spec, &picture)?;
        let shared = match &spec.data {
            Some(Spec::Named(name)) => Some(self.named(name)?),
            Some(data) => {
                let contents = self.contents(name).buffer(data)?;
                picture.bytes =
                    contents.ok_or(LaunchError::Misplaced("a buffer, like `u8:64=random`"))?.1;
                None
            }
            None => None,
        };
        let memory = &mut self.workload.memory;
        let given = shared
            .as_ref()
            .map_or(picture.bytes.len() as u64, |buffer| memory.size(buffer.id).into());
        let [first, all] = [image.bytes_of_levels(1), image.bytes()];
        let is_blank = spec.file.is_none() && spec.data.is_none();
        if !is_blank && given != all && (given != first || shared.is_some()) {
            return Err(refusal(format_args!(
                "its texels of {} take {all} bytes, but {given} are given",
                image.format
            )));
        }
        let buffer = match shared {
            Some(buffer) => buffer,
            None => {
                let id = memory.add_zeros(name, all).map_err(LaunchError::from)?;
                memory.set_bytes(id, &picture.bytes);
                Buffer { id, element: element_of(image.format), arg: None, name: None }
            }
        };
        image.address = memory.address(buffer.id);
        if given == first {
            memory.fill_levels(&image).map_err(refusal)?;
        }
        self.workload.images.insert(buffer.id, image);
        Ok((buffer, image))
    }

    fn image_descriptor(&self, image: &Image) -> Result<[u32; 8], Error> {
        let descriptor = image.descriptor(descriptor_generation(self.source.target()));
        descriptor.map_err(|error| refusal(format_args!("{error} is not modelled")))
    }

    fn sampler_descriptor(&self, sampler: &Sampler) -> [u32; 4] {
        sampler.descriptor(descriptor_generation(self.source.target()))
    }

    /// A pointer to the descriptor, if `spec` is an image or a sampler.
    pub(super) fn opaque_argument(
        &mut self,
        index: usize,
        spec: &Spec,
        bindings: &mut Bindings,
    ) -> Result<Option<Argument>, Error> {
        let dwords = match spec {
            Spec::Image(spec) => {
                let (buffer, image) = self.image(&format!("argument {index}"), spec)?;
                self.workload.buffers.push(Buffer { arg: Some(index), ..buffer });
                bindings.bind_image(bindings.images.len() as u32, image);
                opencl::images::argument_block(&image, self.image_descriptor(&image)?).to_vec()
            }
            Spec::Sampler(sampler) => {
                bindings.samplers.insert(bindings.samplers.len() as u32, *sampler);
                self.sampler_descriptor(sampler).to_vec()
            }
            _ => return Ok(None),
        };
        let memory = &mut self.workload.memory;
        let id = memory.add(&format!("the descriptor of argument {index}"), &bytes_of(&dwords));
        Ok(Some(Argument::Pointer(memory.address(id.map_err(LaunchError::from)?))))
    }

    /// Binds `--image`, `--sampler` and `--rat`, and the registers that are given a descriptor.
    pub(super) fn bind_images(
        &mut self,
        launch: &Launch,
        dispatch: &mut Dispatch,
    ) -> Result<(), Error> {
        for (&number, spec) in &launch.rats {
            let name = format!("RAT {number}");
            let (buffer, target) = self.target(&name, spec).map_err(|error| error.within(&name))?;
            self.list(Buffer { name: Some(format!("rat{number}")), ..buffer });
            dispatch.bindings.targets.insert(number, target);
        }
        let has_table = launch.regs.values().any(|spec| matches!(spec, Spec::Descriptors(_)));
        for (&number, Bare(spec)) in &launch.images {
            let Spec::Image(spec) = spec else { continue };
            let name = format!("image {number}");
            let (buffer, image) = self.image(&name, spec).map_err(|error| error.within(&name))?;
            self.workload
                .bound_images
                .push(Buffer { name: Some(format!("image{number}")), ..buffer });
            dispatch.bindings.bind_image(number, image);
            if !has_table {
                let dwords = self.image_descriptor(&image)?;
                self.pass(launch, dispatch, number, &dwords).map_err(|error| error.within(name))?;
            }
        }
        for (&number, Bare(spec)) in &launch.samplers {
            let Spec::Sampler(sampler) = spec else { continue };
            dispatch.bindings.samplers.insert(number, *sampler);
            if !has_table {
                let dwords = self.sampler_descriptor(sampler);
                self.pass(launch, dispatch, number, &dwords)
                    .map_err(|error| error.within(format!("sampler {number}")))?;
            }
        }
        for (name, spec) in launch.regs.iter().filter(|(_, spec)| spec.is_descriptor()) {
            self.give(name, spec, dispatch)
                .map_err(|error| error.within(format!("register {name}")))?;
        }
        let has_images = !self.workload.images.is_empty();
        if self.workload.memory.is_unbounded() && !has_images {
            dispatch.bindings.stand_ins = Some(launch.image_shape.unwrap_or_default());
        }
        Ok(())
    }

    /// Puts a descriptor where the code takes the one of its size that has this `number`.
    fn pass(
        &self,
        launch: &Launch,
        dispatch: &mut Dispatch,
        number: u32,
        dwords: &[u32],
    ) -> Result<(), Error> {
        match self.descriptor_registers(launch, dwords.len())?.get(number as usize) {
            Some(registers) => set(dispatch, registers.iter().copied(), dwords),
            None if self.source.target().gcn().is_none() => {}
            None => {
                return Err(refusal(
                    "the code takes no such descriptor in registers; give it with `--reg`, or point to a table with `--reg sgpr0_sgpr1=descriptors`",
                ));
            }
        }
        Ok(())
    }

    /// Puts a descriptor, or the address of a table of them, in the registers from `name` on.
    fn give(&mut self, name: &str, spec: &Spec, dispatch: &mut Dispatch) -> Result<(), Error> {
        const TABLE: &str = "the table of descriptors";
        let first = PhysReg::from_name(&name.trim_start_matches('$').to_ascii_lowercase());
        let first = first.ok_or_else(|| refusal("there is no such register"))?;
        let dwords =
            match spec {
                Spec::Image(spec) => {
                    let (_, image) = self.image(&format!("register {name}"), spec)?;
                    self.image_descriptor(&image)?.to_vec()
                }
                Spec::Sampler(sampler) => self.sampler_descriptor(sampler).to_vec(),
                Spec::Descriptors(layout) => {
                    let table = self.table(*layout, &dispatch.bindings)?;
                    let memory = &mut self.workload.memory;
                    if first.dwords == 1 {
                        let pointer = memory.add_for_short_pointer(TABLE, &table);
                        vec![pointer.ok_or_else(|| {
                            refusal("no pointer of 32 bits can reach a table here")
                        })?]
                    } else {
                        let id = memory.add(TABLE, &table).map_err(LaunchError::from)?;
                        vec![memory.address(id) as u32, (memory.address(id) >> 32) as u32]
                    }
                }
                _ => return Ok(()),
            };
        set(dispatch, PhysReg { dwords: dwords.len() as u8, ..first }.each_dword(), &dwords);
        Ok(())
    }

    /// An image with no sampler of its number gets the default, which is what the R600 family has.
    fn table(&self, layout: Table, bindings: &Bindings) -> Result<Vec<u8>, Error> {
        let last =
            bindings.images.keys().chain(bindings.samplers.keys()).copied().max().unwrap_or(0);
        if last >= MAX_TABLE_ENTRIES {
            return Err(refusal(format_args!("a table has up to {MAX_TABLE_ENTRIES} entries")));
        }
        let mut table = Vec::new();
        for number in 0..=last {
            let start = table.len();
            if let Some(image) = bindings.images.get(&number) {
                table.extend(bytes_of(&self.image_descriptor(image)?));
            }
            let sampler = bindings.samplers.get(&number).copied().unwrap_or_default();
            table.resize(start + layout.sampler_at as usize, 0);
            table.extend(bytes_of(&self.sampler_descriptor(&sampler)));
            table.resize(start + layout.stride as usize, 0);
        }
        Ok(table)
    }

    /// What is bound to a RAT. A buffer is a line of dwords.
    fn target(&mut self, name: &str, spec: &Spec) -> Result<(Buffer, Image), Error> {
        if let Spec::Image(spec) = spec {
            return self.image(name, spec);
        }
        let buffer = self.buffer(name, spec)?;
        let memory = &self.workload.memory;
        let line = Image::new(Shape::Line, Format::DWORD, [memory.size(buffer.id) / 4, 1, 1]);
        Ok((buffer.clone(), Image { address: memory.address(buffer.id), ..line }))
    }

    /// Shows a buffer among the results, unless the launch file has a name for it.
    fn list(&mut self, buffer: Buffer) {
        if self.named.values().all(|named| named.id != buffer.id) {
            self.workload.buffers.push(buffer);
        }
    }

    /// Where the parameters of `kernel` are, if it is known to have any and is written for GCN.
    fn convention(&self, kernel: &str) -> Option<Convention> {
        let (signature, abi, is_llc_s) = match &self.source.code {
            Code::Machine(object) => (self.source.signatures.get(kernel)?, object.abi(), true),
            Code::Mir(module) => {
                let function = module.function(kernel)?;
                let is_llc_s = matches!(function.producer, Producer::Llvm(_));
                (&function.signature, module.hint.abi(), is_llc_s)
            }
        };
        let compiler = if is_llc_s { Compiler::SelectionDag } else { Compiler::Wavesim };
        let has_descriptors = abi != Abi::R600 && !signature.params.is_empty();
        has_descriptors.then(|| Convention::new(signature, abi, self.source.target(), compiler))
    }

    /// The registers of each descriptor of so many `dwords` that a shader takes: its parameters of
    /// that size in order, or else the tuples that its image instructions name.
    fn descriptor_registers(
        &self,
        launch: &Launch,
        dwords: usize,
    ) -> Result<Vec<Vec<PhysReg>>, Error> {
        let kernel = self.source.pick_kernel(launch.kernel.as_deref())?;
        if let Some(Convention { parameters: pieces, .. }) = self.convention(kernel) {
            let descriptors = pieces.chunk_by(|a, b| a.parameter == b.parameter).filter(|pieces| {
                pieces.len() == dwords
                    && pieces.iter().all(|it| it.element == wavesim_mir::Element::Integer(32))
            });
            return Ok(descriptors
                .map(|pieces| pieces.iter().flat_map(|piece| piece.registers()).collect())
                .collect());
        }
        if self.source.target().gcn().is_none() {
            return Ok(Vec::new());
        }
        let program = self.source.program(Some(kernel))?;
        let Some(code) = program.code::<wavesim_core::gcn::Code>() else { return Ok(Vec::new()) };
        let mut tuples = Vec::new();
        for inst in program.sources().keys().filter_map(|op| code.instruction(op)) {
            if let Controls::Image(controls) = &inst.controls
                && let Operand::Sgpr(first) =
                    if dwords == 8 { inst.address.base } else { controls.sampler }
                && first < RegFile::Sgpr.dwords().into()
            {
                let tuple: Vec<_> =
                    PhysReg::new(RegFile::Sgpr, first as u16, dwords as u8).each_dword().collect();
                if !tuples.contains(&tuple) {
                    tuples.push(tuple);
                }
            }
        }
        Ok(tuples)
    }
}

fn bytes_of(dwords: &[u32]) -> Vec<u8> {
    dwords.iter().flat_map(|dword| dword.to_le_bytes()).collect()
}

fn set(dispatch: &mut Dispatch, registers: impl Iterator<Item = PhysReg>, dwords: &[u32]) {
    let given = registers
        .zip(dwords)
        .map(|(register, &dword)| LiveIn { register: register.to_string(), values: vec![dword] });
    dispatch.live_ins.extend(given);
}

impl Workload {
    /// Writes level 0 of an image as four channels, its layers one below the other.
    pub(super) fn save_image(&self, image: &Image, path: &Path) -> Result<(), Error> {
        let [width, height, depth] = image.level_size(0);
        let places = (0..height * depth)
            .flat_map(|row| (0..width).map(move |x| [x, row % height, row / height]));
        let pixels: Result<Vec<_>, _> =
            places.map(|place| self.memory.read_texel(image, place)).collect();
        let element = match image.format.number {
            NumberFormat::Uint => Element::U32,
            NumberFormat::Sint => Element::I32,
            _ => Element::F32,
        };
        picture::write(path, [width, height * depth], element, &pixels.map_err(refusal)?)
    }
}
