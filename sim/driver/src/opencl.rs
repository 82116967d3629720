//! OpenCL C as a platform sees it: a chip's extensions, and compiling and linking with a log.

pub mod images;

use wavesim_isa::{Chip, Family};

pub use crate::tools::clang::{Unit, compile, link, tools};

/// The extensions of a chip with local memory and atomics, which are core in OpenCL 1.2.
const CORE: [&str; 5] = [
    "cl_khr_byte_addressable_store",
    "cl_khr_global_int32_base_atomics",
    "cl_khr_global_int32_extended_atomics",
    "cl_khr_local_int32_base_atomics",
    "cl_khr_local_int32_extended_atomics",
];

/// Those that only GCN chips have.
const GCN: [&str; 4] =
    ["cl_khr_fp16", "cl_khr_fp64", "cl_khr_int64_base_atomics", "cl_khr_int64_extended_atomics"];

/// The extensions of OpenCL C that `chip` has.
pub fn extensions(chip: &Chip) -> Vec<&'static str> {
    let mut extensions = match chip.family() {
        Family::R600 if chip.lds_bytes == 0 => Vec::new(),
        Family::R600 => CORE.into(),
        Family::Gcn => [&CORE[..], &GCN].concat(),
    };
    extensions.extend(images::are_supported(chip).then_some("cl_khr_3d_image_writes"));
    extensions
}
