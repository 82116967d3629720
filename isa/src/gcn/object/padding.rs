//! Finds the user SGPRs of a kernel whose file records only their number, where that is padded.
//!
//! For an erratum of gfx1100 and gfx1102, LLVM gives every kernel of 32 lanes 16 initial SGPRs. The
//! number then says nothing, and only the code shows where the address of the arguments is.

use super::{Entry, EntryKind, UserSgprs};
use crate::Target;
use crate::abi::Abi;
use crate::gcn::{Codec, Operand};

/// The 16 include at most four system SGPRs.
const LEAST_PADDED_COUNT: u32 = 12;

/// The address of the arguments is in one of the first three pairs of SGPRs.
const PAIRS: [u32; 3] = [0, 2, 4];

pub(super) fn settle_user_sgprs(entry: &mut Entry, code: &[u32], target: &Target, abi: Abi) {
    let is_padded = entry.config.user_sgpr_count >= LEAST_PADDED_COUNT;
    if entry.kind == EntryKind::Kernel
        && is_padded
        && let Some(position) = argument_pointer(code, target, abi)
    {
        let earlier = [UserSgprs::DISPATCH_PTR, UserSgprs::QUEUE_PTR].into_iter();
        let later = [UserSgprs::KERNARG_SEGMENT_PTR, UserSgprs::DISPATCH_ID];
        entry.config.user_sgprs = earlier.take(position as usize / 2).chain(later).collect();
    }
}

/// The last pair that is the base of an access before anything writes it. Those in front of the
/// arguments' point to the dispatch packet and the queue.
fn argument_pointer(mut code: &[u32], target: &Target, abi: Abi) -> Option<u32> {
    let codec = Codec::new(target).ok()?;
    let (mut intact, mut found) = (Vec::from(PAIRS), None);
    while let Ok((inst, length)) = codec.decode(code) {
        if let Operand::Sgpr(base) = inst.address.base
            && intact.contains(&base)
            && inst.address.offset >= abi.first_argument_offset().cast_signed()
        {
            found = found.max(Some(base));
        }
        if let (Operand::Sgpr(first), Some(ty)) = (inst.dst, inst.op.row().dst) {
            intact.retain(|&pair| pair + 2 <= first || first + ty.dwords(target.wave()) <= pair);
        }
        code = &code[length..];
    }
    found
}
