//! What the wavefronts of one launch have in common, and what tells them apart.

use std::sync::Arc;

use wavesim_isa::chip::GcnGeneration;
use wavesim_isa::image::Bindings;

use super::routine::Routine;
use crate::fault::WaveId;
use crate::outcome::{Moment, StackUse};
use crate::row::{LaneMask, Row};
use crate::source::Register;

/// How a GCN wavefront reaches memory through buffer resources.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Resources {
    pub(crate) generation: GcnGeneration,
    /// The upper half of the base of a resource that stands for private memory.
    pub(crate) scratch: u32,
}

/// A routine bound to one dispatch.
#[derive(Clone, Debug)]
pub(crate) struct Setup {
    pub(crate) routine: Arc<Routine>,
    /// The scalar file as every wavefront starts with it.
    pub(crate) scalars: Vec<u32>,
    /// The bits of that file that are undefined, if the sanitizers run.
    pub(crate) undefined: Option<Vec<u32>>,
    /// Live-in registers that the code never names. Their rows follow its own.
    pub(crate) extra_rows: Vec<Register>,
    pub(crate) resources: Option<Resources>,
    pub(crate) bindings: Bindings,
    /// The R600 family has no trap instruction, so a store to one address stands for it.
    pub(crate) trap_address: Option<u64>,
    /// The private memory that a lane declares, and the most that it may use.
    pub(crate) declared_scratch_bytes: u32,
    pub(crate) scratch_bytes: u32,
    /// Whether memory is [unbounded](crate::Memory::unbounded), and so private memory too.
    pub(crate) is_unbounded: bool,
    /// Local memory for each work-group, arguments included.
    pub(crate) local_bytes: u32,
    /// Whether a compiler may drop the barriers of a work-group that fits one wavefront.
    pub(crate) elides_barriers: bool,
    /// The registers in which the program returns values.
    pub(crate) returns: Vec<Register>,
    /// For code that uses the R600 family's hardware stack, what it declares.
    pub(crate) stack: Option<StackUse>,
}

impl Setup {
    pub(crate) fn rows(&self) -> u32 {
        self.routine.rows + self.extra_rows.len() as u32
    }

    /// Where a register lies, if wavefronts have a place for it.
    pub(crate) fn place_of(&self, register: Register) -> Option<Register> {
        match self.routine.place_of(register) {
            Some(Register::Scalar(slot)) if slot as usize >= self.scalars.len() => None,
            Some(place) => Some(place),
            None => {
                let index = self.extra_rows.iter().position(|&extra| extra == register)?;
                Some(Register::Vector(self.routine.rows + index as u32))
            }
        }
    }

    /// What a register holds before anything writes it. Where every address exists, code is being
    /// judged, and must not be right because it happens to find zero.
    pub(crate) fn blank(is_unbounded: bool) -> u32 {
        // As a descriptor this is of no image, and of a buffer that is not swizzled.
        if is_unbounded { 0x0b1a_4c3d } else { 0 }
    }

    /// Roughly the host memory that one wavefront takes.
    pub(crate) fn wavefront_bytes(&self) -> u64 {
        let rows = u64::from(self.rows() + self.declared_scratch_bytes / 4);
        let bytes = rows * size_of::<Row>() as u64 + size_of_val(&self.scalars[..]) as u64;
        if self.undefined.is_some() { 2 * bytes } else { bytes }
    }
}

/// The place of one wavefront in the grid.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Seat {
    pub(crate) id: WaveId,
    /// The lanes that start active.
    pub(crate) lanes: LaneMask,
    /// The number of the work-item in lane 0.
    pub(crate) first_item: u64,
    /// The work-group's id in each dimension.
    pub(crate) group_id: [u32; 3],
    /// The hardware wavefront of the work-group. It differs from `id.index` where lanes run alone.
    pub(crate) position: u32,
    /// Which of the local memories at hand is its work-group's.
    pub(crate) local: u32,
    /// The wavefronts of the gang that are in the same work-group.
    pub(crate) mates: u32,
    /// Where the runner's reports for it belong in the stepper's order.
    pub(crate) moment: Moment,
}

/// What a wavefront's ids are made from.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Origin<'a> {
    /// The work-group's id in each dimension.
    pub(crate) group_id: [u32; 3],
    /// The number of the hardware wavefront within its work-group.
    pub(crate) index: u32,
    /// Each lane's id within the work-group, by dimension.
    pub(crate) local_ids: &'a [Row; 3],
}

/// A value that tells a wavefront, or its lanes, from the others.
#[derive(Clone, Copy)]
pub(crate) enum Identity<'a> {
    Uniform(u32),
    /// A scalar takes lane 0.
    ByLane(&'a Row),
}

impl Identity<'_> {
    #[inline(always)]
    pub(super) fn lane(self, lane: usize) -> u32 {
        match self {
            Identity::Uniform(value) => value,
            Identity::ByLane(row) => row[lane],
        }
    }
}
