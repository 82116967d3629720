//! Executes the micro-operations of the texture unit and the interpolator, for one wavefront at a time.
//!
//! A result is undefined where an argument is. An implicit level of detail reads the registers of
//! the other lanes of the quad whether those are active or not, as a chip does. So code that has
//! not kept its helper lanes going gets an undefined or a stale value.

mod sample;

use wavesim_isa::chip::GcnGeneration;
use wavesim_isa::gcn::Packing;
use wavesim_isa::image::{Action, Argument, Channel, Image, Level, Parameter, Position, Shape};

use crate::engine::context::Context;
use crate::engine::gang::Gang;
use crate::engine::micro::texture::{
    Arguments, Binding, Data, Graphics, ImageAccess, ParameterLoad,
};
use crate::engine::slots::{M0, RowIndex, Slot};
use crate::event::Space;
use crate::fault::{FaultKind, Stop};
use crate::meaning::texel::{self, Texel};
use crate::meaning::{Format as _, Half};
use crate::memory::{Addresses, LaneAccess};
use crate::row::{LaneMask, MAX_LANES, Row, Value, lanes, lanes_where, whole_quads};
use crate::source::Register;

/// A value for each lane.
type ByLane<T> = [T; MAX_LANES];

impl Gang {
    pub(super) fn graphics(
        &mut self,
        graphics: &Graphics,
        wave: usize,
        cx: &mut Context<'_>,
    ) -> Result<(), Stop> {
        let selected = self.selected_in(wave);
        match graphics {
            Graphics::Parameter(load) => self.load_parameter(load, wave, cx),
            Graphics::Image(access) if selected != 0 => {
                return Unit { gang: self, cx, wave, access, selected, defined: LaneMask::MAX }
                    .execute();
            }
            Graphics::Image(access) => {
                if let Data::Place { found, .. } = access.data {
                    self.set_mask(found, wave, 0);
                }
            }
        }
        Ok(())
    }

    fn load_parameter(&mut self, load: &ParameterLoad, wave: usize, cx: &Context<'_>) {
        let bindings = &cx.setup.bindings;
        let m0 = match load.reads_m0 && bindings.stand_ins.is_some() {
            true => self.value(Register::Scalar(M0), wave),
            false => Value::defined(Row::ZERO),
        };
        let row =
            Row::from_fn(|lane| match load.parameter.or(Parameter::ALL.get(lane % 4).copied()) {
                Some(parameter) => {
                    bindings.parameter(load.attribute, load.channel, parameter, m0.row[0])
                }
                None => 0,
            });
        let selected = self.selected_in(wave);
        let written = if load.parameter.is_some() { selected } else { whole_quads(selected) };
        self.write_value(load.output, wave, &Value { row, ..m0 }, written);
    }

    fn write_value(&mut self, row: RowIndex, wave: usize, value: &Value, written: LaneMask) {
        self.registers.write_row(row, wave, &value.row, written);
        if let Some(shadow) = &mut self.shadow {
            let undefined =
                Row::from_fn(|lane| if value.word(lane).defined { 0 } else { u32::MAX });
            shadow.write_row(row, wave, &undefined, written);
        }
    }
}

/// One [`ImageAccess`] of one wavefront, while it is being made.
struct Unit<'a, 'cx> {
    gang: &'a mut Gang,
    cx: &'a mut Context<'cx>,
    wave: usize,
    access: &'a ImageAccess,
    selected: LaneMask,
    /// The lanes in which all that has been read so far is defined.
    defined: LaneMask,
}

/// Two rows that hold the addresses of the lanes of a mask.
struct Pointers {
    low: Row,
    high: Row,
    lanes: LaneMask,
}

impl Pointers {
    fn new(among: LaneMask, address: impl Fn(usize) -> Option<u64>) -> Self {
        let mut pointers = Self { low: Row::ZERO, high: Row::ZERO, lanes: 0 };
        for lane in lanes(among) {
            if let Some(address) = address(lane) {
                pointers.low[lane] = address as u32;
                pointers.high[lane] = (address >> 32) as u32;
                pointers.lanes |= 1 << lane;
            }
        }
        pointers
    }

    fn access(&self, bytes: u32, defined: LaneMask) -> LaneAccess<'_> {
        let addresses = Addresses { high: Some(&self.high), defined, ..Addresses::new(&self.low) };
        LaneAccess { space: Space::Global, addresses, lanes: self.lanes, bytes }
    }
}

impl Unit<'_, '_> {
    fn execute(mut self) -> Result<(), Stop> {
        let image = self.image()?;
        match (self.access.data, &image) {
            (Data::Result(output), None) => self.deliver(output, &[[0; 4]; MAX_LANES]),
            (Data::Result(output), Some(image)) => {
                let mut results = self.read(image)?;
                if self.access.packing != Packing::Wide {
                    results
                        .as_flattened_mut()
                        .iter_mut()
                        .for_each(|it| *it = texel::narrow(*it, image.format));
                }
                self.deliver(output, &results);
            }
            (Data::Source(_), None) => {
                self.cx.require_defined(self.selected, self.defined, "an address")?
            }
            (Data::Source(data), Some(image)) => self.store(image, data)?,
            (Data::Place { pointer, found, dwords }, _) => {
                if image.is_some_and(|image| image.format.bytes() != 4 * dwords) {
                    return Err(self
                        .cx
                        .not_modelled("an atomic operation on a texel of another size"));
                }
                let pointers =
                    image.map_or(Pointers::new(0, |_| None), |image| self.locate(&image, None));
                self.cx.require_defined(self.selected, self.defined, "an address")?;
                for (row, half) in (pointer..).zip([pointers.low, pointers.high]) {
                    self.gang.write_value(
                        row,
                        self.wave,
                        &Value { row: half, defined: self.defined },
                        self.selected,
                    );
                }
                self.gang.set_mask(found, self.wave, pointers.lanes);
            }
        }
        Ok(())
    }

    fn generation(&self) -> GcnGeneration {
        self.cx.setup.resources.map_or(GcnGeneration::Gfx6, |resources| resources.generation)
    }

    /// Those beyond the first `count` are zero. None if any is undefined.
    fn descriptor<const N: usize>(&mut self, first: Slot, count: u32) -> Option<[u32; N]> {
        let mut dwords = [0; N];
        for (dword, slot) in dwords.iter_mut().zip(first..first + count) {
            *dword = self.gang.registers.slot(slot, self.wave);
            self.defined &= self.gang.defined(Register::Scalar(slot), self.wave);
        }
        (self.defined != 0).then_some(dwords)
    }

    fn image(&mut self) -> Result<Option<Image>, Stop> {
        let ImageAccess { operation, shape, image, data, .. } = *self.access;
        match image {
            Binding::Descriptor(first, count) => {
                let Some(dwords) = self.descriptor(first, count) else { return Ok(None) };
                let size = if let Data::Place { dwords, .. } = data { dwords } else { 0 };
                let image = self.cx.setup.bindings.described_image(
                    dwords,
                    self.generation(),
                    shape,
                    (operation.action, size),
                );
                image.map_err(|error| self.cx.not_modelled(error.to_string()))
            }
            Binding::Numbered(number) => {
                match self.cx.setup.bindings.numbered_image(number, operation.action) {
                    Some(image) => Ok(Some(image)),
                    None => {
                        let (kind, option) = if operation.writes() {
                            ("RAT", "rat")
                        } else {
                            ("texture resource", "image")
                        };
                        let message = format!(
                            "nothing is bound to {kind} {number}; give it with `--{option} {number}=...`"
                        );
                        Err(self.cx.fault(FaultKind::OutOfBounds, self.selected, message))
                    }
                }
            }
        }
    }

    /// The bits at a position of a register, and the lanes in which those are defined.
    fn field(&self, register: Register, Position { bit, width }: Position) -> Value {
        let of = |row: Row| Row::from_fn(|lane| row[lane] >> bit & u32::MAX >> (32 - width));
        let undefined = self
            .gang
            .shadow
            .as_ref()
            .map_or(Row::ZERO, |shadow| of(shadow.get(register, self.wave)));
        let row = of(self.gang.registers.get(register, self.wave));
        Value { row, defined: lanes_where(LaneMask::MAX, |lane| undefined[lane] == 0) }
    }

    /// An argument as a number, in every lane, with the lanes in which it is defined.
    fn peek(&mut self, argument: Argument, image: &Image) -> (ByLane<f64>, LaneMask) {
        let shape = self.access.shape.unwrap_or(image.shape);
        let Some((register, position)) = self.access.find(argument, shape) else {
            return ([0.0; MAX_LANES], 0);
        };
        // Which registers hold the address may only now be known.
        if let (Some(event), Some(register)) =
            (&mut self.cx.event, self.cx.setup.routine.register_at(register))
            && !event.omits_registers
            && !event.reads.contains(&register)
        {
            event.reads.push(register);
        }
        let Value { row, defined } = self.field(register, position);
        let is_float = self.access.operation.has_sampler() && argument != Argument::Offsets;
        let number = |bits: u32| match (is_float, position.width) {
            (false, _) => bits.cast_signed().into(),
            (true, 16) => Half::decode(bits.into()),
            (true, _) => f32::from_bits(bits).into(),
        };
        (row.0.map(number), defined)
    }

    /// The same for an argument that the result depends on, if the operation `has` it.
    fn argument(&mut self, has: bool, argument: Argument, image: &Image) -> ByLane<f64> {
        if !has {
            return [0.0; MAX_LANES];
        }
        let (numbers, defined) = self.peek(argument, image);
        self.defined &= defined;
        numbers
    }

    /// The coordinates in the order of the image's own shape, whatever the instruction's is.
    fn coordinates(&mut self, image: &Image) -> ByLane<[f64; 4]> {
        let stated = self.access.shape.unwrap_or(image.shape);
        let mut coordinates = [[0.0; 4]; MAX_LANES];
        for index in 0..stated.coordinates() {
            let own = match index {
                _ if stated.has_samples() && index + 1 == stated.coordinates() => 3,
                _ if index < stated.axes() => index,
                _ => image.shape.axes(),
            };
            let numbers = self.argument(true, Argument::Coordinate(index), image);
            coordinates.iter_mut().zip(numbers).for_each(|(lane, number)| lane[own] = number);
        }
        coordinates
    }

    /// The texels to add along each axis.
    fn offsets(&mut self, image: &Image) -> ByLane<[f64; 3]> {
        let Arguments::Channels(channels) = &self.access.arguments else {
            let packed = self.argument(self.access.operation.has_offsets, Argument::Offsets, image);
            return packed
                .map(|packed| [26, 18, 10].map(|shift| ((packed as i32) << shift >> 26).into()));
        };
        let mut offsets = [channels.offsets; MAX_LANES];
        for (axis, row) in
            channels.offset_rows.into_iter().flat_map(|first| first..).take(2).enumerate()
        {
            let Value { row, defined } = self.gang.value(Register::Vector(row), self.wave);
            self.defined &= defined;
            offsets
                .iter_mut()
                .zip(row.0)
                .for_each(|(lane, added)| lane[axis] += f64::from(added.cast_signed()));
        }
        offsets
    }

    /// The texel that each lane names by integers, if the image has it. `nth` picks one of the
    /// four samples around the one that is named.
    fn locate(&mut self, image: &Image, nth: Option<u32>) -> Pointers {
        let coordinates = self.coordinates(image);
        let offsets = self.offsets(image);
        let has_level =
            self.access.operation.level == Level::Explicit && !image.shape.has_samples();
        let levels = self.argument(has_level, Argument::Level, image);
        let axes = image.shape.axes();
        // A load from an undefined place is left out, while a store goes on to be reported.
        let among = if self.access.operation.writes() {
            self.selected
        } else {
            self.selected & self.defined
        };
        Pointers::new(among, |lane| {
            let whole = |number: f64| u32::try_from(number.floor() as i64).ok();
            let mut place = [0; 3];
            for axis in 0..axes {
                place[axis] = whole(coordinates[lane][axis] + offsets[lane][axis])?;
            }
            if image.shape.has_layers() {
                place[2] = whole(coordinates[lane][axes])?;
            }
            let sample = whole(coordinates[lane][3])?;
            image.texel_address(
                whole(levels[lane])?,
                place,
                nth.map_or(sample, |nth| sample & !3 | nth),
            )
        })
    }

    /// Reads a texel for each lane that has a pointer.
    fn fetch(&mut self, image: &Image, pointers: &Pointers) -> Result<ByLane<Option<Texel>>, Stop> {
        let bytes = image.format.bytes();
        let mut rows = [Row::ZERO; 4];
        if pointers.lanes != 0 {
            self.cx.load(
                &pointers.access(bytes, LaneMask::MAX),
                &mut rows[..bytes.div_ceil(4) as usize],
            )?;
        }
        Ok(std::array::from_fn(|lane| {
            let bits = rows.iter().rev().fold(0, |high, row| high << 32 | u128::from(row[lane]));
            (pointers.lanes >> lane & 1 != 0).then(|| Texel::decode(bits, image.format))
        }))
    }

    /// The four channels of each lane's result.
    fn read(&mut self, image: &Image) -> Result<ByLane<[u32; 4]>, Stop> {
        let gathered = image.channels[self.access.mask.trailing_zeros() as usize % 4];
        match self.access.operation.action {
            Action::Size => {
                Ok(self.argument(true, Argument::Level, image).map(|level| size(image, level)))
            }
            Action::Load => {
                let pointers = self.locate(image, None);
                let channels = |texel: Texel| {
                    image.channels.map(|channel| texel.channel(channel, image.format))
                };
                Ok(self.fetch(image, &pointers)?.map(|texel| texel.map_or([0; 4], channels)))
            }
            Action::LoadSamples => {
                let mut results = [[0; 4]; MAX_LANES];
                for nth in 0..4 {
                    let pointers = self.locate(image, Some(nth as u32));
                    for (result, texel) in results.iter_mut().zip(self.fetch(image, &pointers)?) {
                        result[nth] =
                            texel.map_or(0, |texel| texel.channel(gathered, image.format));
                    }
                }
                Ok(results)
            }
            _ => self.sample(image, gathered),
        }
    }

    /// The channels that are transferred, in order.
    fn channels(&self) -> impl Iterator<Item = usize> + use<> {
        let mask = if self.access.operation.gathers() { 0xf } else { self.access.mask };
        (0..4).filter(move |channel| mask >> channel & 1 != 0)
    }

    /// The row and the place in it of the `nth` value that is transferred.
    fn place_of(&self, first: RowIndex, nth: u32) -> (RowIndex, Position) {
        match self.access.packing {
            Packing::Wide => (first + nth, Position { bit: 0, width: 32 }),
            Packing::Narrow => (first + nth, Position { bit: 0, width: 16 }),
            Packing::Pairs => (first + nth / 2, Position { bit: nth % 2 * 16, width: 16 }),
        }
    }

    fn deliver(&mut self, output: RowIndex, results: &ByLane<[u32; 4]>) {
        let mut rows = [Row::ZERO; 4];
        for (nth, channel) in (0..).zip(self.channels()) {
            let (row, at) = self.place_of(0, nth);
            lanes(self.selected)
                .for_each(|lane| rows[row as usize][lane] |= results[lane][channel] << at.bit);
        }
        let dwords = self.access.packing.dwords(self.access.components());
        for (index, row) in (output..).zip(rows).take(dwords.into()) {
            self.gang.write_value(
                index,
                self.wave,
                &Value { row, defined: self.defined },
                self.selected,
            );
        }
    }

    /// A channel that the instruction lacks is stored as 0, and from gfx12 as the first that it has.
    fn store(&mut self, image: &Image, data: RowIndex) -> Result<(), Stop> {
        let pointers = self.locate(image, None);
        let given = |nth| {
            let (row, at) = self.place_of(data, nth);
            let mut value = self.field(Register::Vector(row), at);
            if at.width == 16 {
                value.row = Row(value.row.0.map(|half| texel::widen(half, image.format)));
            }
            value
        };
        let zero = Value::defined(Row::ZERO);
        let mut channels =
            [if self.generation().traits().repeats_first_component { given(0) } else { zero }; 4];
        (0..).zip(self.channels()).for_each(|(nth, channel)| channels[channel] = given(nth));
        let components = Channel::IN_ORDER
            .map(|component| image.channel_of(component).map_or(zero, |channel| channels[channel]));

        let mut rows = [Row::ZERO; 4];
        for lane in lanes(pointers.lanes) {
            let bits =
                Texel(components.each_ref().map(|value| value.row[lane])).encode(image.format);
            (0..).zip(&mut rows).for_each(|(dword, row)| row[lane] = (bits >> (32 * dword)) as u32);
        }
        let mut defined = [0; 4];
        for ((offset, _), component) in image.format.fields().zip(&components) {
            defined[offset as usize / 32] |= component.defined;
        }
        let bytes = image.format.bytes();
        let dwords = bytes.div_ceil(4) as usize;
        self.cx.require_defined(self.selected & !pointers.lanes, self.defined, "an address")?;
        if pointers.lanes == 0 {
            return Ok(());
        }
        self.cx.store(&pointers.access(bytes, self.defined), &rows[..dwords], &defined[..dwords])
    }
}

/// The size of a level, which is zero for one that does not exist, and the levels or samples.
fn size(image: &Image, level: f64) -> [u32; 4] {
    let exists = (0.0..image.levels().into()).contains(&level);
    let [width, height, depth] = if exists { image.level_size(level as u32) } else { [0; 3] };
    let count = if image.shape.has_samples() { image.samples } else { image.levels() };
    [width, if image.shape == Shape::Lines { depth } else { height }, depth, count]
}
