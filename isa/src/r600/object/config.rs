//! The resources that a kernel declares, and their form in `.AMDGPU.config`: for each function
//! in turn, pairs of a hardware register and its value.

use crate::chip::R600Generation;
use crate::r600::{AluKind, CfOp, CfOperands, Code};
use crate::{Chip, Stage};

/// SQ_PGM_RESOURCES of each stage from Evergreen on. Compute uses that of the LS stage.
const RESOURCES: [(Stage, u32); 4] = [
    (Stage::Compute, 0x288D4),
    (Stage::Vertex, 0x28860),
    (Stage::Geometry, 0x28878),
    (Stage::Pixel, 0x28844),
];
/// Before Evergreen LLVM uses one register for pixel shaders and one for all the rest.
const R600_RESOURCES_PS: u32 = 0x28850;
const R600_RESOURCES_VS: u32 = 0x28868;
const DB_SHADER_CONTROL: u32 = 0x2880C;
const KILL_ENABLE: u32 = 1 << 6;
const SQ_LDS_ALLOC: u32 = 0x288E8;

/// The resources that a kernel declares.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Config {
    /// NUM_GPRS: the highest register named, plus one. Indexed accesses may go past it.
    pub gprs: u8,
    /// STACK_SIZE. An ELF file cannot leave it open, and gets the largest value for `None`.
    pub stack_size: Option<u8>,
    /// Whether it kills pixels.
    pub kill_enable: bool,
    /// Its local memory, in dwords.
    pub lds_dwords: u32,
}

impl Config {
    /// What code that declares nothing is given.
    pub(in crate::r600) fn implied_by(code: &Code, chip: &Chip) -> Self {
        let groups = code.cf.iter().flat_map(|inst| match &inst.operands {
            CfOperands::Alu(clause) => clause.groups.as_slice(),
            _ => &[],
        });
        let mut ops = groups.flat_map(|group| &group.insts).map(|inst| inst.op);
        Self {
            gprs: code.gprs_named().try_into().unwrap_or(u8::MAX),
            stack_size: None,
            kill_enable: ops.clone().any(|op| op.kind() == AluKind::Kill)
                || code.cf.iter().any(|inst| inst.op == CfOp::Kill),
            lds_dwords: if ops.any(|op| op.is_lds()) { chip.lds_bytes / 4 } else { 0 },
        }
    }

    /// The words that describe one function.
    pub(super) fn write(self, stage: Stage, generation: R600Generation) -> Vec<u32> {
        let register = match RESOURCES.iter().find(|(known, _)| *known == stage) {
            Some(&(_, register)) if generation >= R600Generation::Evergreen => register,
            _ if stage == Stage::Pixel => R600_RESOURCES_PS,
            _ => R600_RESOURCES_VS,
        };
        let resources = u16::from_le_bytes([self.gprs, self.stack_size.unwrap_or(u8::MAX)]);
        let control = if self.kill_enable { KILL_ENABLE } else { 0 };
        let mut words = vec![register, resources.into(), DB_SHADER_CONTROL, control];
        if stage == Stage::Compute {
            words.extend([SQ_LDS_ALLOC, self.lds_dwords]);
        }
        words
    }

    /// The stage and configuration of each function that a section describes.
    pub(super) fn read_all(words: &[u32]) -> Vec<(Stage, Self)> {
        let mut functions: Vec<(Stage, Self)> = Vec::new();
        for &[register, value] in words.as_chunks().0 {
            let stage = match register {
                R600_RESOURCES_PS => Some(Stage::Pixel),
                R600_RESOURCES_VS => Some(Stage::Vertex),
                _ => RESOURCES.iter().find(|(_, known)| *known == register).map(|entry| entry.0),
            };
            match (stage, functions.last_mut()) {
                (Some(stage), _) => {
                    let [gprs, stack_size, ..] = value.to_le_bytes();
                    functions.push((
                        stage,
                        Self { gprs, stack_size: Some(stack_size), ..Self::default() },
                    ));
                }
                (None, Some((_, config))) if register == DB_SHADER_CONTROL => {
                    config.kill_enable = value & KILL_ENABLE != 0;
                }
                (None, Some((stage, config))) if register == SQ_LDS_ALLOC => {
                    (*stage, config.lds_dwords) = (Stage::Compute, value);
                }
                _ => {}
            }
        }
        functions
    }
}
