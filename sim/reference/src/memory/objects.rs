//! The objects that the interpreter places for itself: variables, functions, local arguments and
//! the records that describe a launch.
//!
//! They lie far apart, and a pointer to one remembers which, so that an index that leaves an array
//! is seen whatever it lands on.

use std::borrow::Cow;

use wavesim_isa::abi::{ArgumentLayout, DISPATCH_PACKET, LaunchValue, LaunchValues, QUEUE, Record};
use wavesim_mir::AddressSpace;

use super::store::Store;
use crate::value::{Certainty, Scalar, Why, low_bits};
use crate::{Argument, Invocation, Prepared, View};

/// The least gap before each object, and its alignment.
const GUARD_BYTES: u64 = 1 << 16;
/// Set in the number of a private variable, whose other bits are its place on the stack.
pub(crate) const PRIVATE: u32 = 1 << 31;
/// The upper half of the addresses of global objects, where pointers have one.
const HIGH_OBJECTS: u64 = 0x7b00 << 32;
/// Their start where pointers have 32 bits.
const LOW_OBJECTS: u64 = 0xf000_0000;
/// Below this, local and private memory are used only by addresses that a program states itself.
const FIRST_SMALL_OBJECT: u64 = 1 << 24;

/// A memory with addresses of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Area {
    Global,
    Region,
    Local,
    Private,
}

impl Area {
    pub fn of(space: AddressSpace) -> Self {
        match space {
            AddressSpace::REGION => Self::Region,
            AddressSpace::LOCAL => Self::Local,
            AddressSpace::PRIVATE => Self::Private,
            _ => Self::Global,
        }
    }

    /// The upper half of a flat pointer into it.
    pub fn aperture(self) -> Option<u32> {
        match self {
            Self::Local => AddressSpace::LOCAL.aperture(),
            Self::Private => AddressSpace::PRIVATE.aperture(),
            Self::Global | Self::Region => None,
        }
    }
}

/// A record to which the launch gives a pointer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Segment {
    Arguments,
    Hidden,
    DispatchPacket,
    Queue,
}

/// Where an object lies.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Extent {
    pub area: Area,
    pub base: u64,
    pub size: u64,
    /// The alignment that every compilation gives it; none if all give it the same address.
    pub align: Option<u32>,
}

impl Extent {
    pub fn holds(self, address: u64, bytes: u32) -> bool {
        address
            .checked_sub(self.base)
            .is_some_and(|offset| offset.saturating_add(bytes.into()) <= self.size)
    }

    /// A pointer of `width` bits to `offset` within the object numbered `object`.
    pub fn pointer(self, object: u32, offset: i64, width: u32, view: View) -> Scalar {
        let high = u64::from(self.area.aperture().unwrap_or(0)) << 32;
        let pointer = Scalar::exact(width, (high | self.base).wrapping_add_signed(offset));
        let Some(align) = self.align else { return pointer };
        let varies = low_bits(if self.area == Area::Global { width } else { width.min(32) });
        let open = if view == View::Bounded { varies & !u64::from(align.max(1) - 1) } else { 0 };
        pointer.with(Certainty::Address { object, open })
    }
}

/// Hands out addresses.
#[derive(Clone, Copy)]
pub(crate) struct Placer {
    ends: [u64; 4],
}

impl Placer {
    pub fn new(has_wide_pointers: bool) -> Self {
        let global = if has_wide_pointers { HIGH_OBJECTS } else { LOW_OBJECTS };
        Self { ends: [global, FIRST_SMALL_OBJECT, FIRST_SMALL_OBJECT, FIRST_SMALL_OBJECT] }
    }

    pub fn place(&mut self, area: Area, size: u64, align: u32) -> Extent {
        place_after(&mut self.ends[area as usize], area, size, align)
    }
}

fn place_after(end: &mut u64, area: Area, size: u64, align: u32) -> Extent {
    let base = (*end + GUARD_BYTES).next_multiple_of(GUARD_BYTES.max(align.into()));
    *end = base + size;
    Extent { area, base, size, align: Some(align) }
}

/// A private variable, of which each lane has a copy.
pub(crate) struct PrivateVariable {
    pub extent: Extent,
    /// The lane is the upper half of each address.
    pub store: Store,
}

impl PrivateVariable {
    /// A new one on top of `stack`, unless private memory has no room.
    pub fn above(stack: &[Self], size: u64, align: u32) -> Option<Self> {
        let mut end =
            stack.last().map_or(FIRST_SMALL_OBJECT, |top| top.extent.base + top.extent.size);
        let extent = place_after(&mut end, Area::Private, size, align);
        (end < 1 << 32).then(|| Self { extent, store: Store::default() })
    }
}

pub(crate) struct Object<'a> {
    pub name: Cow<'a, str>,
    pub extent: Extent,
    /// What it starts with. The rest is undefined.
    pub contents: Cow<'a, [u8]>,
    /// Whether no work-item may write it, so that its loads need not be told.
    pub is_constant: bool,
}

/// All that is not private and not among the launch's buffers.
pub(crate) struct Objects<'a> {
    pub list: Vec<Object<'a>>,
    /// What has been written to each [`Area`]. For the buffers, only what is not exact.
    pub stores: [Store; 3],
    /// The object that each argument points to, if it is local.
    local_arguments: Vec<Option<u32>>,
    /// The first of the launch's records, which follow each other.
    first_record: u32,
    hidden_offset: u32,
    /// The local memory that addresses stated by the program may use.
    pub stated_local_bytes: u64,
}

impl<'a> Objects<'a> {
    pub fn new(prepared: &'a Prepared, launch: &Invocation<'_>) -> Self {
        let (mut placer, mut list) = (prepared.placer, Vec::new());
        let chip_bytes = u64::from(prepared.target.lds_bytes);
        for symbol in &prepared.symbols {
            let mut extent = symbol.extent;
            if symbol.is_dynamic_array() {
                let given = launch.values.dynamic_local_bytes;
                extent.size = if given == 0 { chip_bytes } else { given.into() };
            }
            let contents = prepared.contents(symbol).into();
            list.push(Object {
                name: symbol.name.as_str().into(),
                extent,
                contents,
                is_constant: symbol.is_constant,
            });
        }
        let mut local_arguments = Vec::new();
        for (index, argument) in launch.arguments.iter().enumerate() {
            local_arguments
                .push(matches!(argument, Argument::Local(_)).then_some(list.len() as u32));
            if let &Argument::Local(size) = argument {
                let (name, extent) =
                    (format!("argument {index}").into(), placer.place(Area::Local, size.into(), 4));
                list.push(Object { name, extent, contents: Cow::default(), is_constant: false });
            }
        }
        // A stated address beyond what has been laid out might be that of a variable.
        let is_placed = |object: &Object<'_>| {
            object.extent.area == Area::Local && object.extent.align.is_some()
        };
        let stated_local_bytes =
            if list.iter().any(is_placed) { prepared.laid_out_local_bytes } else { u64::MAX };
        let first_record = list.len() as u32;
        let stores = Default::default();
        let mut objects = Self {
            list,
            stores,
            local_arguments,
            first_record,
            hidden_offset: 0,
            stated_local_bytes,
        };
        if prepared.uses.records {
            objects.add_records(prepared, launch, &mut placer);
        }
        for symbol in prepared.symbols.iter().filter(|symbol| symbol.extent.area == Area::Global) {
            for pointer in &symbol.pointers {
                let value =
                    objects.pointer(pointer.target, pointer.offset, pointer.bits, launch.view);
                objects.stores[Area::Global as usize]
                    .write(symbol.extent.base + u64::from(pointer.at), value);
            }
        }
        objects
    }

    pub fn pointer(&self, object: u32, offset: i64, width: u32, view: View) -> Scalar {
        self.list[object as usize].extent.pointer(object, offset, width, view)
    }

    pub fn segment(&self, segment: Segment, width: u32, view: View) -> Scalar {
        let (record, offset) = match segment {
            Segment::Arguments => (0, 0),
            Segment::Hidden => (0, self.hidden_offset),
            Segment::DispatchPacket => (1, 0),
            Segment::Queue => (2, 0),
        };
        self.pointer(self.first_record + record, offset.into(), width, view)
    }

    /// The pointer that argument `index` is, if it is one to local memory.
    pub fn local_argument(&self, index: usize, view: View) -> Option<Scalar> {
        Some(self.pointer((*self.local_arguments.get(index)?)?, 0, 32, view))
    }

    fn add_records(&mut self, prepared: &Prepared, launch: &Invocation<'_>, placer: &mut Placer) {
        let (abi, params) = (prepared.segment_abi, &prepared.functions[0].signature.params);
        let layout = ArgumentLayout::of(
            params.iter().zip(&launch.arguments).map(|(param, _)| (param.size, param.align)),
        );
        let mut explicit = Vec::new();
        for ((argument, param), &offset) in launch.arguments.iter().zip(params).zip(&layout.offsets)
        {
            explicit.resize(offset as usize, 0);
            match *argument {
                Argument::Bytes(bytes) => explicit.extend(bytes),
                Argument::Address(address) => explicit.extend(address.to_le_bytes()),
                Argument::Local(_) => {}
            }
            explicit.resize((offset + param.size) as usize, 0);
        }
        let values = LaunchValues {
            private_aperture: Area::Private.aperture().unwrap_or(0),
            shared_aperture: Area::Local.aperture().unwrap_or(0),
            ..launch.values
        };
        self.hidden_offset = abi.hidden_offset(explicit.len() as u32);
        for (name, bytes, record, start) in [
            (
                "the kernel's arguments",
                abi.argument_segment(&explicit, &values),
                abi.hidden(),
                self.hidden_offset,
            ),
            ("the dispatch packet", DISPATCH_PACKET.lay_out(&values), DISPATCH_PACKET, 0),
            ("the queue", QUEUE.lay_out(&values), QUEUE, 0),
        ] {
            let extent = placer.place(Area::Global, bytes.len() as u64, 4);
            self.list.push(Object {
                name: name.into(),
                extent,
                contents: bytes.into(),
                is_constant: true,
            });
            self.open_chosen_fields(record, extent.base + u64::from(start));
        }
        let first = self.list[self.first_record as usize].extent.base
            + u64::from(abi.first_argument_offset());
        for (index, &offset) in layout.offsets.iter().enumerate() {
            if let Some(pointer) = self.local_argument(index, launch.view) {
                self.stores[Area::Global as usize].write(first + u64::from(offset), pointer);
            }
        }
    }

    /// Marks the fields whose values depend on where a compilation and a driver put things.
    fn open_chosen_fields(&mut self, record: Record, base: u64) {
        use LaunchValue::{ArgumentsAddress, LocalBytes, PrivateBytes, QueueAddress};
        for field in record.fields() {
            if matches!(field.value, ArgumentsAddress | LocalBytes | PrivateBytes | QueueAddress) {
                let value = Scalar::exact(8 * field.bytes, 0).unreliable(Why::Address);
                self.stores[Area::Global as usize].write(base + u64::from(field.offset), value);
            }
        }
    }
}
