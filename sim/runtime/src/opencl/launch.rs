//! The commands that run a kernel.

use opencl_sys::*;
use wavesim_core::{Argument, Dispatch, MAX_WORK_ITEMS};

use super::device::MAX_GROUP_SIZE;
use super::event::Event;
use super::handle::Id;
use super::kernel::Kernel;
use super::queue::{Events, Queue};
use super::{Answer, status};
use crate::ffi::{In, Out};
use crate::require;

/// The sizes of one launch. The axes that it does not use have one work-item.
struct Range {
    dimensions: cl_uint,
    offset: [usize; 3],
    grid: [usize; 3],
    group: Option<[usize; 3]>,
}

impl Range {
    fn dispatch(&self, kernel: &Kernel) -> Answer<Dispatch> {
        let narrow = |sizes: [usize; 3], error| {
            require(sizes.iter().all(|&size| u32::try_from(size).is_ok()), error)?;
            Ok::<_, cl_int>(sizes.map(|size| size as u32))
        };
        let grid = narrow(self.grid, CL_INVALID_GLOBAL_WORK_SIZE)?;
        let items: u128 = grid.into_iter().map(u128::from).product();
        require((1..=MAX_WORK_ITEMS.into()).contains(&items), CL_INVALID_GLOBAL_WORK_SIZE)?;
        let last =
            std::array::from_fn(|axis| self.offset[axis].saturating_add(self.grid[axis] - 1));
        narrow(last, CL_INVALID_GLOBAL_OFFSET)?;

        let required = kernel.declaration().required_group;
        let group = self.group.or(required).unwrap_or_else(|| chosen_group(self.grid));
        let size = group.into_iter().fold(1, usize::saturating_mul);
        let divides = self.grid.iter().zip(group).all(|(grid, size)| grid.is_multiple_of(size));
        let is_allowed =
            size <= kernel.code.max_group_size as usize && required.is_none_or(|own| own == group);
        require(divides && is_allowed, CL_INVALID_WORK_GROUP_SIZE)?;
        Ok(Dispatch {
            offset: narrow(self.offset, CL_INVALID_GLOBAL_OFFSET)?,
            dimensions: self.dimensions,
            ..Dispatch::new(grid, narrow(group, CL_INVALID_WORK_ITEM_SIZE)?)
        })
    }
}

/// A work-group that divides `grid`, as large as can be along x, then y, then z.
fn chosen_group(grid: [usize; 3]) -> [usize; 3] {
    let mut room = MAX_GROUP_SIZE;
    grid.map(|items| {
        let size = (1..=room.min(items)).rfind(|&size| items.is_multiple_of(size)).unwrap_or(1);
        room /= size;
        size
    })
}

/// Chips allocate local memory in blocks, and programs get away with asking for a little less than
/// they use. So each argument keeps the room up to where the next would start.
fn pad_local(argument: &mut Argument) {
    const ALIGNMENT: u32 = 16;
    if let Argument::Local(bytes) = argument {
        *bytes = bytes.checked_next_multiple_of(ALIGNMENT).unwrap_or(u32::MAX);
    }
}

fn enqueue(
    queue: Id<Queue>,
    kernel: Id<Kernel>,
    kind: cl_command_type,
    range: Answer<Range>,
    events: Events,
) -> cl_int {
    status(|| {
        let queue = queue.get()?;
        let kernel = kernel.get()?;
        let context = queue.context.clone();
        context.owns(&kernel.program.context)?;
        let (mut arguments, buffers) = kernel.arguments()?;
        if !context.gpu().session.model.sanitize {
            arguments.iter_mut().for_each(pad_local);
        }
        let dispatch =
            Dispatch { arguments, bindings: kernel.bindings(), ..range?.dispatch(&kernel)? };
        require(
            kernel.local_bytes() <= context.gpu().target.lds_bytes.into(),
            CL_OUT_OF_RESOURCES,
        )?;
        let code = kernel.code.clone();
        queue.enqueue(kind, CL_FALSE, events, move || {
            let launched = context.gpu().launch(&code, dispatch);
            drop(buffers);
            launched.map_err(|failure| {
                context.report(&failure.to_string());
                CL_OUT_OF_RESOURCES
            })
        })
    })
}

pub extern "C" fn range(
    queue: Id<Queue>,
    kernel: Id<Kernel>,
    dimensions: cl_uint,
    offset: In<usize>,
    grid: In<usize>,
    group: In<usize>,
    waits: cl_uint,
    wait_list: In<Id<Event>>,
    event: Out<Id<Event>>,
) -> cl_int {
    let padded = |sizes: In<usize>, padding| {
        let given = sizes.list(dimensions as usize)?;
        Some(std::array::from_fn(|axis| given.get(axis).copied().unwrap_or(padding)))
    };
    let range = require((1..=3).contains(&dimensions), CL_INVALID_WORK_DIMENSION).and_then(|()| {
        Ok(Range {
            dimensions,
            offset: padded(offset, 0).unwrap_or_default(),
            grid: padded(grid, 1).ok_or(CL_INVALID_GLOBAL_WORK_SIZE)?,
            group: padded(group, 1),
        })
    });
    enqueue(queue, kernel, CL_COMMAND_NDRANGE_KERNEL, range, Events(waits, wait_list, event))
}

pub extern "C" fn task(
    queue: Id<Queue>,
    kernel: Id<Kernel>,
    waits: cl_uint,
    wait_list: In<Id<Event>>,
    event: Out<Id<Event>>,
) -> cl_int {
    let range = Range { dimensions: 1, offset: [0; 3], grid: [1; 3], group: Some([1; 3]) };
    enqueue(queue, kernel, CL_COMMAND_TASK, Ok(range), Events(waits, wait_list, event))
}
