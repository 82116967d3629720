//! The rows of ALU and local-memory operations.

use super::{
    INSTRUCTION_SETS, all, before_evergreen, cayman, column, from_evergreen, not_cayman, not_r700,
    split, table,
};
use crate::chip::R600Generation;

/// The slots of a group in which an operation can run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// The vector slot of its destination channel or, if that is taken, the trans slot.
    Any,
    /// Only the vector slot of its destination channel.
    Vector,
    /// Only the trans slot.
    Trans,
    /// All four vector slots, each with its own operands, working as one.
    Reduction,
    /// Cayman's stand-in for the trans unit: the same instruction in this many slots from x on,
    /// or in all four. Copies whose result is not wanted have their write masked.
    Replicated(u8),
}

/// What an ALU operation does beside computing a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AluKind {
    /// Nothing.
    Plain,
    /// It may update the predicate and the execution mask.
    Predicate,
    /// It kills lanes.
    Kill,
    /// It loads the address register.
    LoadAddress,
    /// It waits for the rest of the work-group.
    Barrier,
    /// It accesses local memory and writes no register.
    Lds,
    /// It accesses local memory and puts a result in the output queue.
    LdsReturn,
}

type Units = [Unit; INSTRUCTION_SETS];

const ANY: Units = [Unit::Any, Unit::Any, Unit::Any, Unit::Vector];
const VECTOR: Units = [Unit::Vector; INSTRUCTION_SETS];
const REDUCTION: Units = [Unit::Reduction; INSTRUCTION_SETS];
const TRANS: Units = [Unit::Trans, Unit::Trans, Unit::Trans, Unit::Replicated(3)];
const MULTIPLY: Units = [Unit::Trans, Unit::Trans, Unit::Trans, Unit::Replicated(4)];
const CONVERT: Units = [Unit::Trans, Unit::Trans, Unit::Trans, Unit::Vector];
const LIGHTING: Units = CONVERT;
const SHIFT: Units = [Unit::Trans, Unit::Any, Unit::Any, Unit::Vector];
/// On Evergreen Mesa keeps FLT_TO_INT to the vector slots and LLVM does not; both are accepted.
const TO_INT: Units = [Unit::Trans, Unit::Trans, Unit::Any, Unit::Vector];

struct Traits {
    sources: u8,
    units: Units,
    kind: AluKind,
}

const fn op(sources: u8, units: Units) -> Traits {
    Traits { sources, units, kind: AluKind::Plain }
}

const fn predicate(sources: u8) -> Traits {
    Traits { sources, units: ANY, kind: AluKind::Predicate }
}

const fn mova(units: Units) -> Traits {
    Traits { sources: 1, units, kind: AluKind::LoadAddress }
}

const fn lds(sources: u8) -> Traits {
    Traits { sources, units: VECTOR, kind: AluKind::Lds }
}

const fn lds_ret(sources: u8) -> Traits {
    Traits { sources, units: VECTOR, kind: AluKind::LdsReturn }
}

const KILL: Traits = Traits { sources: 2, units: ANY, kind: AluKind::Kill };
const BARRIER: Traits = Traits { sources: 0, units: ANY, kind: AluKind::Barrier };

impl AluOp {
    /// How many source operands it reads, from 0 to 3.
    pub fn source_count(self) -> usize {
        self.row().traits.sources.into()
    }

    /// The slots in which it can run. Never [`Unit::Any`] or [`Unit::Trans`] on Cayman.
    pub fn unit(self, generation: R600Generation) -> Unit {
        self.row().traits.units[column(generation)]
    }

    /// What it does beside computing a value.
    pub fn kind(self) -> AluKind {
        self.row().traits.kind
    }

    /// Whether it accesses local memory.
    pub fn is_lds(self) -> bool {
        matches!(self.kind(), AluKind::Lds | AluKind::LdsReturn)
    }

    /// Whether it has the three-source encoding, which always writes its destination and has
    /// no absolute values or output modifier.
    pub fn is_op3(self) -> bool {
        self.source_count() == 3 && !self.is_lds()
    }
}

table! {
    /// An operation of an ALU clause.
    pub enum AluOp: Traits {
        // Float arithmetic.
        Add     "ADD"      all(0x00), op(2, ANY), ["ADD"];
        Mul     "MUL"      all(0x01), op(2, ANY), ["MUL"];
        MulIeee "MUL_IEEE" all(0x02), op(2, ANY), ["MUL_IEEE"];
        Max     "MAX"      all(0x03), op(2, ANY), ["MAX"];
        Min     "MIN"      all(0x04), op(2, ANY), ["MIN"];
        MaxDx10 "MAX_DX10" all(0x05), op(2, ANY), ["MAX_DX10"];
        MinDx10 "MIN_DX10" all(0x06), op(2, ANY), ["MIN_DX10"];
        Fract   "FRACT"    all(0x10), op(1, ANY), ["FRACT"];
        Trunc   "TRUNC"    all(0x11), op(1, ANY), ["TRUNC"];
        Ceil    "CEIL"     all(0x12), op(1, ANY), ["CEIL"];
        Rndne   "RNDNE"    all(0x13), op(1, ANY), ["RNDNE"];
        Floor   "FLOOR"    all(0x14), op(1, ANY), ["FLOOR"];
        Mov     "MOV"      all(0x19), op(1, ANY), ["MOV"];
        Nop     "NOP"      all(0x1A), op(0, ANY), [];

        // Comparisons.
        Sete      "SETE"       all(0x08), op(2, ANY), ["SETE"];
        Setgt     "SETGT"      all(0x09), op(2, ANY), ["SGT"];
        Setge     "SETGE"      all(0x0A), op(2, ANY), ["SGE"];
        Setne     "SETNE"      all(0x0B), op(2, ANY), ["SNE"];
        SeteDx10  "SETE_DX10"  all(0x0C), op(2, ANY), ["SETE_DX10"];
        SetgtDx10 "SETGT_DX10" all(0x0D), op(2, ANY), ["SETGT_DX10"];
        SetgeDx10 "SETGE_DX10" all(0x0E), op(2, ANY), ["SETGE_DX10"];
        SetneDx10 "SETNE_DX10" all(0x0F), op(2, ANY), ["SETNE_DX10"];
        SeteInt   "SETE_INT"   all(0x3A), op(2, ANY), ["SETE_INT"];
        SetgtInt  "SETGT_INT"  all(0x3B), op(2, ANY), ["SETGT_INT"];
        SetgeInt  "SETGE_INT"  all(0x3C), op(2, ANY), ["SETGE_INT"];
        SetneInt  "SETNE_INT"  all(0x3D), op(2, ANY), ["SETNE_INT"];
        SetgtUint "SETGT_UINT" all(0x3E), op(2, ANY), ["SETGT_UINT"];
        SetgeUint "SETGE_UINT" all(0x3F), op(2, ANY), ["SETGE_UINT"];

        // Predicates.
        PredSetgtUint "PRED_SETGT_UINT" all(0x1E), predicate(2), [];
        PredSetgeUint "PRED_SETGE_UINT" all(0x1F), predicate(2), [];
        PredSete      "PRED_SETE"       all(0x20), predicate(2), ["PRED_SETE"];
        PredSetgt     "PRED_SETGT"      all(0x21), predicate(2), ["PRED_SETGT"];
        PredSetge     "PRED_SETGE"      all(0x22), predicate(2), ["PRED_SETGE"];
        PredSetne     "PRED_SETNE"      all(0x23), predicate(2), ["PRED_SETNE"];
        PredSeteInt   "PRED_SETE_INT"   all(0x42), predicate(2), ["PRED_SETE_INT"];
        PredSetgtInt  "PRED_SETGT_INT"  all(0x43), predicate(2), ["PRED_SETGT_INT"];
        PredSetgeInt  "PRED_SETGE_INT"  all(0x44), predicate(2), ["PRED_SETGE_INT"];
        PredSetneInt  "PRED_SETNE_INT"  all(0x45), predicate(2), ["PRED_SETNE_INT"];

        // Predicates that keep a nesting counter in a register.
        PredSetInv       "PRED_SET_INV"        all(0x24), predicate(1), [];
        PredSetPop       "PRED_SET_POP"        all(0x25), predicate(2), [];
        PredSetClr       "PRED_SET_CLR"        all(0x26), predicate(0), [];
        PredSetRestore   "PRED_SET_RESTORE"    all(0x27), predicate(1), [];
        PredSetePush     "PRED_SETE_PUSH"      all(0x28), predicate(2), [];
        PredSetgtPush    "PRED_SETGT_PUSH"     all(0x29), predicate(2), [];
        PredSetgePush    "PRED_SETGE_PUSH"     all(0x2A), predicate(2), [];
        PredSetnePush    "PRED_SETNE_PUSH"     all(0x2B), predicate(2), [];
        PredSetePushInt  "PRED_SETE_PUSH_INT"  all(0x4A), predicate(2), [];
        PredSetgtPushInt "PRED_SETGT_PUSH_INT" all(0x4B), predicate(2), [];
        PredSetgePushInt "PRED_SETGE_PUSH_INT" all(0x4C), predicate(2), [];
        PredSetnePushInt "PRED_SETNE_PUSH_INT" all(0x4D), predicate(2), [];
        PredSetltPushInt "PRED_SETLT_PUSH_INT" all(0x4E), predicate(2), [];
        PredSetlePushInt "PRED_SETLE_PUSH_INT" all(0x4F), predicate(2), [];

        // Kills.
        Kille      "KILLE"       all(0x2C), KILL, [];
        Killgt     "KILLGT"      all(0x2D), KILL, ["KILLGT"];
        Killge     "KILLGE"      all(0x2E), KILL, [];
        Killne     "KILLNE"      all(0x2F), KILL, [];
        KillgtUint "KILLGT_UINT" all(0x40), KILL, [];
        KillgeUint "KILLGE_UINT" all(0x41), KILL, [];
        KilleInt   "KILLE_INT"   all(0x46), KILL, [];
        KillgtInt  "KILLGT_INT"  all(0x47), KILL, [];
        KillgeInt  "KILLGE_INT"  all(0x48), KILL, [];
        KillneInt  "KILLNE_INT"  all(0x49), KILL, [];

        // Integer arithmetic.
        AndInt   "AND_INT"   all(0x30),            op(2, ANY),   ["AND_INT"];
        OrInt    "OR_INT"    all(0x31),            op(2, ANY),   ["OR_INT"];
        XorInt   "XOR_INT"   all(0x32),            op(2, ANY),   ["XOR_INT"];
        NotInt   "NOT_INT"   all(0x33),            op(1, ANY),   ["NOT_INT"];
        AddInt   "ADD_INT"   all(0x34),            op(2, ANY),   ["ADD_INT"];
        SubInt   "SUB_INT"   all(0x35),            op(2, ANY),   ["SUB_INT"];
        MaxInt   "MAX_INT"   all(0x36),            op(2, ANY),   ["MAX_INT"];
        MinInt   "MIN_INT"   all(0x37),            op(2, ANY),   ["MIN_INT"];
        MaxUint  "MAX_UINT"  all(0x38),            op(2, ANY),   ["MAX_UINT"];
        MinUint  "MIN_UINT"  all(0x39),            op(2, ANY),   ["MIN_UINT"];
        Ashr     "ASHR"      split(0x70, 0x15),    op(2, SHIFT), ["ASHR_r600", "ASHR_eg"];
        Lshr     "LSHR"      split(0x71, 0x16),    op(2, SHIFT), ["LSHR_r600", "LSHR_eg"];
        Lshl     "LSHL"      split(0x72, 0x17),    op(2, SHIFT), ["LSHL_r600", "LSHL_eg"];
        AddcUint "ADDC_UINT" from_evergreen(0x52), op(2, ANY),   ["ADDC_UINT"];
        SubbUint "SUBB_UINT" from_evergreen(0x53), op(2, ANY),   ["SUBB_UINT"];

        // Integer multiplication and division.
        MulloInt     "MULLO_INT"     split(0x73, 0x8F),             op(2, MULTIPLY), ["MULLO_INT_r600", "MULLO_INT_eg", "MULLO_INT_cm"];
        MulhiInt     "MULHI_INT"     split(0x74, 0x90),             op(2, MULTIPLY), ["MULHI_INT_r600", "MULHI_INT_eg", "MULHI_INT_cm"];
        MulloUint    "MULLO_UINT"    split(0x75, 0x91),             op(2, MULTIPLY), ["MULLO_UINT_r600", "MULLO_UINT_eg", "MULLO_UINT_cm"];
        MulhiUint    "MULHI_UINT"    split(0x76, 0x92),             op(2, MULTIPLY), ["MULHI_UINT_r600", "MULHI_UINT_eg", "MULHI_UINT_cm"];
        RecipInt     "RECIP_INT"     not_cayman(split(0x77, 0x93)), op(1, TRANS),    [];
        RecipUint    "RECIP_UINT"    not_cayman(split(0x78, 0x94)), op(1, TRANS),    ["RECIP_UINT_r600", "RECIP_UINT_eg"];
        MulUint24    "MUL_UINT24"    from_evergreen(0xB5),          op(2, VECTOR),   ["MUL_UINT24_eg"];
        MulhiUint24  "MULHI_UINT24"  from_evergreen(0xB2),          op(2, VECTOR),   ["MULHI_UINT24_eg", "MULHI_UINT_cm24"];
        MulInt24     "MUL_INT24"     cayman(0x5B),                  op(2, VECTOR),   ["MUL_INT24_cm"];
        MulhiInt24   "MULHI_INT24"   cayman(0x5C),                  op(2, VECTOR),   ["MULHI_INT_cm24"];
        MuladdUint24 "MULADD_UINT24" from_evergreen(0x10),          op(3, VECTOR),   ["MULADD_UINT24_eg"];
        MuladdInt24  "MULADD_INT24"  cayman(0x08),                  op(3, VECTOR),   ["MULADD_INT24_cm"];

        // Bit fields.
        BfrevInt     "BFREV_INT"      from_evergreen(0x51), op(1, ANY),    [];
        BfmInt       "BFM_INT"        from_evergreen(0xA0), op(2, VECTOR), ["BFM_INT_eg"];
        BcntInt      "BCNT_INT"       from_evergreen(0xAA), op(1, VECTOR), ["BCNT_INT"];
        FfbhUint     "FFBH_UINT"      from_evergreen(0xAB), op(1, VECTOR), ["FFBH_UINT"];
        FfblInt      "FFBL_INT"       from_evergreen(0xAC), op(1, VECTOR), ["FFBL_INT"];
        FfbhInt      "FFBH_INT"       from_evergreen(0xAD), op(1, VECTOR), [];
        BfeUint      "BFE_UINT"       from_evergreen(0x04), op(3, VECTOR), ["BFE_UINT_eg"];
        BfeInt       "BFE_INT"        from_evergreen(0x05), op(3, VECTOR), ["BFE_INT_eg"];
        BfiInt       "BFI_INT"        from_evergreen(0x06), op(3, VECTOR), ["BFI_INT_eg"];
        BitAlignInt  "BIT_ALIGN_INT"  from_evergreen(0x0C), op(3, VECTOR), ["BIT_ALIGN_INT_eg"];
        ByteAlignInt "BYTE_ALIGN_INT" from_evergreen(0x0D), op(3, VECTOR), [];

        // Conversions.
        FltToInt      "FLT_TO_INT"       split(0x6B, 0x50),    op(1, TO_INT),  ["FLT_TO_INT_r600", "FLT_TO_INT_eg"];
        FltToUint     "FLT_TO_UINT"      split(0x79, 0x9A),    op(1, CONVERT), ["FLT_TO_UINT_r600", "FLT_TO_UINT_eg"];
        IntToFlt      "INT_TO_FLT"       split(0x6C, 0x9B),    op(1, CONVERT), ["INT_TO_FLT_r600", "INT_TO_FLT_eg"];
        UintToFlt     "UINT_TO_FLT"      split(0x6D, 0x9C),    op(1, CONVERT), ["UINT_TO_FLT_r600", "UINT_TO_FLT_eg"];
        Flt32ToFlt16  "FLT32_TO_FLT16"   from_evergreen(0xA2), op(1, VECTOR),  ["FLT32_TO_FLT16"];
        Flt16ToFlt32  "FLT16_TO_FLT32"   from_evergreen(0xA3), op(1, VECTOR),  ["FLT16_TO_FLT32"];
        Ubyte0Flt     "UBYTE0_FLT"       from_evergreen(0xA4), op(1, VECTOR),  [];
        Ubyte1Flt     "UBYTE1_FLT"       from_evergreen(0xA5), op(1, VECTOR),  [];
        Ubyte2Flt     "UBYTE2_FLT"       from_evergreen(0xA6), op(1, VECTOR),  [];
        Ubyte3Flt     "UBYTE3_FLT"       from_evergreen(0xA7), op(1, VECTOR),  [];
        FltToUint4    "FLT_TO_UINT4"     from_evergreen(0xAE), op(1, VECTOR),  [];
        FltToIntRpi   "FLT_TO_INT_RPI"   from_evergreen(0xB0), op(1, VECTOR),  [];
        FltToIntFloor "FLT_TO_INT_FLOOR" from_evergreen(0xB1), op(1, VECTOR),  [];
        FltToIntTrunc "FLT_TO_INT_TRUNC" cayman(0x5D),         op(1, VECTOR),  [];
        OffsetToFlt   "OFFSET_TO_FLT"    from_evergreen(0xB4), op(1, VECTOR),  [];

        // Transcendentals.
        ExpIeee          "EXP_IEEE"          split(0x61, 0x81), op(1, TRANS), ["EXP_IEEE_r600", "EXP_IEEE_eg", "EXP_IEEE_cm"];
        LogClamped       "LOG_CLAMPED"       split(0x62, 0x82), op(1, TRANS), ["LOG_CLAMPED_r600", "LOG_CLAMPED_eg"];
        LogIeee          "LOG_IEEE"          split(0x63, 0x83), op(1, TRANS), ["LOG_IEEE_r600", "LOG_IEEE_eg", "LOG_IEEE_cm"];
        RecipClamped     "RECIP_CLAMPED"     split(0x64, 0x84), op(1, TRANS), ["RECIP_CLAMPED_r600", "RECIP_CLAMPED_eg", "RECIP_CLAMPED_cm"];
        RecipFf          "RECIP_FF"          split(0x65, 0x85), op(1, TRANS), [];
        RecipIeee        "RECIP_IEEE"        split(0x66, 0x86), op(1, TRANS), ["RECIP_IEEE_r600", "RECIP_IEEE_eg", "RECIP_IEEE_cm"];
        RecipsqrtClamped "RECIPSQRT_CLAMPED" split(0x67, 0x87), op(1, TRANS), ["RECIPSQRT_CLAMPED_r600", "RECIPSQRT_CLAMPED_eg", "RECIPSQRT_CLAMPED_cm"];
        RecipsqrtFf      "RECIPSQRT_FF"      split(0x68, 0x88), op(1, TRANS), [];
        RecipsqrtIeee    "RECIPSQRT_IEEE"    split(0x69, 0x89), op(1, TRANS), ["RECIPSQRT_IEEE_r600", "RECIPSQRT_IEEE_eg", "RECIPSQRT_IEEE_cm"];
        SqrtIeee         "SQRT_IEEE"         split(0x6A, 0x8A), op(1, TRANS), [];
        Sin              "SIN"               split(0x6E, 0x8D), op(1, TRANS), ["SIN_r600", "SIN_r700", "SIN_eg", "SIN_cm"];
        Cos              "COS"               split(0x6F, 0x8E), op(1, TRANS), ["COS_r600", "COS_r700", "COS_eg", "COS_cm"];

        // Multiply-adds and selects.
        Muladd       "MULADD"         split(0x10, 0x14),      op(3, ANY),      ["MULADD_r600", "MULADD_eg"];
        MuladdM2     "MULADD_M2"      split(0x11, 0x15),      op(3, ANY),      [];
        MuladdM4     "MULADD_M4"      split(0x12, 0x16),      op(3, ANY),      [];
        MuladdD2     "MULADD_D2"      split(0x13, 0x17),      op(3, ANY),      [];
        MuladdIeee   "MULADD_IEEE"    split(0x14, 0x18),      op(3, ANY),      ["MULADD_IEEE_r600", "MULADD_IEEE_eg"];
        MuladdIeeeM2 "MULADD_IEEE_M2" before_evergreen(0x15), op(3, ANY),      [];
        MuladdIeeeM4 "MULADD_IEEE_M4" before_evergreen(0x16), op(3, ANY),      [];
        MuladdIeeeD2 "MULADD_IEEE_D2" before_evergreen(0x17), op(3, ANY),      [];
        Fma          "FMA"            from_evergreen(0x07),   op(3, VECTOR),   ["FMA_eg"];
        MulLit       "MUL_LIT"        split(0x0C, 0x1F),      op(3, LIGHTING), ["MUL_LIT_r600", "MUL_LIT_eg"];
        MulLitM2     "MUL_LIT_M2"     before_evergreen(0x0D), op(3, LIGHTING), [];
        MulLitM4     "MUL_LIT_M4"     before_evergreen(0x0E), op(3, LIGHTING), [];
        MulLitD2     "MUL_LIT_D2"     before_evergreen(0x0F), op(3, LIGHTING), [];
        Cnde         "CNDE"           split(0x18, 0x19),      op(3, ANY),      ["CNDE_r600", "CNDE_eg"];
        Cndgt        "CNDGT"          split(0x19, 0x1A),      op(3, ANY),      ["CNDGT_r600", "CNDGT_eg"];
        Cndge        "CNDGE"          split(0x1A, 0x1B),      op(3, ANY),      ["CNDGE_r600", "CNDGE_eg"];
        CndeInt      "CNDE_INT"       all(0x1C),              op(3, ANY),      ["CNDE_INT"];
        CndgtInt     "CNDGT_INT"      all(0x1D),              op(3, ANY),      ["CNDGT_INT"];
        CndgeInt     "CNDGE_INT"      all(0x1E),              op(3, ANY),      ["CNDGE_INT"];

        // Operations across the four vector slots.
        Dot4     "DOT4"      split(0x50, 0xBE), op(2, REDUCTION), ["DOT4_r600", "DOT4_eg"];
        Dot4Ieee "DOT4_IEEE" split(0x51, 0xBF), op(2, REDUCTION), [];
        Cube     "CUBE"      split(0x52, 0xC0), op(2, REDUCTION), ["CUBE_r600_real", "CUBE_eg_real"];
        Max4     "MAX4"      split(0x53, 0xC1), op(1, REDUCTION), [];

        // Interpolation.
        InterpXy      "INTERP_XY"       from_evergreen(0xD6), op(2, REDUCTION), ["INTERP_XY"];
        InterpZw      "INTERP_ZW"       from_evergreen(0xD7), op(2, REDUCTION), ["INTERP_ZW"];
        InterpX       "INTERP_X"        from_evergreen(0xD8), op(2, VECTOR),    [];
        InterpZ       "INTERP_Z"        from_evergreen(0xD9), op(2, VECTOR),    [];
        InterpLoadP0  "INTERP_LOAD_P0"  from_evergreen(0xE0), op(1, VECTOR),    ["INTERP_LOAD_P0"];
        InterpLoadP10 "INTERP_LOAD_P10" from_evergreen(0xE1), op(1, VECTOR),    [];
        InterpLoadP20 "INTERP_LOAD_P20" from_evergreen(0xE2), op(1, VECTOR),    [];

        // The address register, and state of the wavefront and its group.
        MovaInt        "MOVA_INT"         split(0x18, 0xCC),                mova(VECTOR),  ["MOVA_INT_eg"];
        Mova           "MOVA"             before_evergreen(0x15),           mova(VECTOR),  [];
        MovaFloor      "MOVA_FLOOR"       before_evergreen(0x16),           mova(VECTOR),  [];
        MovaGprInt     "MOVA_GPR_INT"     not_r700(before_evergreen(0x60)), mova(TRANS),   [];
        GroupBarrier   "GROUP_BARRIER"    from_evergreen(0x54),             BARRIER,       ["GROUP_BARRIER"];
        GroupSeqBegin  "GROUP_SEQ_BEGIN"  not_cayman(from_evergreen(0x55)), op(0, ANY),    [];
        GroupSeqEnd    "GROUP_SEQ_END"    not_cayman(from_evergreen(0x56)), op(0, ANY),    [];
        SetMode        "SET_MODE"         from_evergreen(0x57),             op(2, ANY),    [];
        SetCfIdx0      "SET_CF_IDX0"      not_cayman(from_evergreen(0x58)), op(0, ANY),    [];
        SetCfIdx1      "SET_CF_IDX1"      not_cayman(from_evergreen(0x59)), op(0, ANY),    [];
        SetLdsSize     "SET_LDS_SIZE"     from_evergreen(0x5A),             op(2, ANY),    [];
        StoreFlags     "STORE_FLAGS"      from_evergreen(0xDA),             op(1, VECTOR), [];
        LoadStoreFlags "LOAD_STORE_FLAGS" from_evergreen(0xDB),             op(1, VECTOR), [];

        // Operations chained from one slot to the next, and media operations.
        Dot                   "DOT"                       from_evergreen(0xD0), op(2, VECTOR), [];
        DotIeee               "DOT_IEEE"                  from_evergreen(0xAF), op(2, VECTOR), [];
        MulPrev               "MUL_PREV"                  from_evergreen(0xD1), op(1, VECTOR), [];
        MulIeeePrev           "MUL_IEEE_PREV"             from_evergreen(0xD2), op(1, VECTOR), [];
        AddPrev               "ADD_PREV"                  from_evergreen(0xD3), op(1, VECTOR), [];
        MuladdPrev            "MULADD_PREV"               from_evergreen(0xD4), op(2, VECTOR), [];
        MuladdIeeePrev        "MULADD_IEEE_PREV"          from_evergreen(0xD5), op(2, VECTOR), [];
        BcntAccumPrevInt      "BCNT_ACCUM_PREV_INT"       from_evergreen(0xB6), op(1, VECTOR), [];
        Mbcnt32hiInt          "MBCNT_32HI_INT"            from_evergreen(0xB3), op(1, VECTOR), [];
        Mbcnt32loAccumPrevInt "MBCNT_32LO_ACCUM_PREV_INT" from_evergreen(0xB7), op(1, VECTOR), [];
        SadAccumPrevUint      "SAD_ACCUM_PREV_UINT"       from_evergreen(0xCF), op(2, VECTOR), [];
        SadAccumUint          "SAD_ACCUM_UINT"            from_evergreen(0x0E), op(3, VECTOR), [];
        SadAccumHiUint        "SAD_ACCUM_HI_UINT"         from_evergreen(0x0F), op(3, VECTOR), [];
        LerpUint              "LERP_UINT"                 from_evergreen(0x0B), op(3, VECTOR), [];

        // Double precision.
        Add64              "ADD_64"               split(0x17, 0xCB),      op(2, VECTOR), [];
        Mul64              "MUL_64"               split(0x1B, 0xCA),      op(2, VECTOR), [];
        Min64              "MIN_64"               from_evergreen(0xBC),   op(2, VECTOR), [];
        Max64              "MAX_64"               from_evergreen(0xBD),   op(2, VECTOR), [];
        Frexp64            "FREXP_64"             split(0x07, 0xC4),      op(1, VECTOR), [];
        Ldexp64            "LDEXP_64"             split(0x7A, 0xC5),      op(2, VECTOR), [];
        Fract64            "FRACT_64"             split(0x7B, 0xC6),      op(1, VECTOR), [];
        Flt64ToFlt32       "FLT64_TO_FLT32"       split(0x1C, 0xCD),      op(1, VECTOR), [];
        Flt32ToFlt64       "FLT32_TO_FLT64"       split(0x1D, 0xCE),      op(1, VECTOR), [];
        Sete64             "SETE_64"              from_evergreen(0xB8),   op(2, VECTOR), [];
        Setne64            "SETNE_64"             from_evergreen(0xB9),   op(2, VECTOR), [];
        Setgt64            "SETGT_64"             from_evergreen(0xBA),   op(2, VECTOR), [];
        Setge64            "SETGE_64"             from_evergreen(0xBB),   op(2, VECTOR), [];
        PredSetgt64        "PRED_SETGT_64"        split(0x7C, 0xC7),      op(2, VECTOR), [];
        PredSete64         "PRED_SETE_64"         split(0x7D, 0xC8),      op(2, VECTOR), [];
        PredSetge64        "PRED_SETGE_64"        split(0x7E, 0xC9),      op(2, VECTOR), [];
        Recip64            "RECIP_64"             from_evergreen(0x95),   op(2, TRANS),  [];
        RecipClamped64     "RECIP_CLAMPED_64"     from_evergreen(0x96),   op(2, TRANS),  [];
        Recipsqrt64        "RECIPSQRT_64"         from_evergreen(0x97),   op(2, TRANS),  [];
        RecipsqrtClamped64 "RECIPSQRT_CLAMPED_64" from_evergreen(0x98),   op(2, TRANS),  [];
        Sqrt64             "SQRT_64"              from_evergreen(0x99),   op(2, TRANS),  [];
        Cndne64            "CNDNE_64"             from_evergreen(0x09),   op(3, VECTOR), [];
        Fma64              "FMA_64"               from_evergreen(0x0A),   op(3, VECTOR), [];
        Muladd64           "MULADD_64"            before_evergreen(0x08), op(3, VECTOR), [];
        Muladd64M2         "MULADD_64_M2"         before_evergreen(0x09), op(3, VECTOR), [];
        Muladd64M4         "MULADD_64_M4"         before_evergreen(0x0A), op(3, VECTOR), [];
        Muladd64D2         "MULADD_64_D2"         before_evergreen(0x0B), op(3, VECTOR), [];

        // Local memory. The opcode is the LDS_OP field of an LDS_IDX_OP.
        LdsAdd         "LDS_ADD"           from_evergreen(0x00), lds(2), ["LDS_ADD"];
        LdsSub         "LDS_SUB"           from_evergreen(0x01), lds(2), ["LDS_SUB"];
        LdsRsub        "LDS_RSUB"          from_evergreen(0x02), lds(2), [];
        LdsInc         "LDS_INC"           from_evergreen(0x03), lds(2), [];
        LdsDec         "LDS_DEC"           from_evergreen(0x04), lds(2), [];
        LdsMinInt      "LDS_MIN_INT"       from_evergreen(0x05), lds(2), ["LDS_MIN_INT"];
        LdsMaxInt      "LDS_MAX_INT"       from_evergreen(0x06), lds(2), ["LDS_MAX_INT"];
        LdsMinUint     "LDS_MIN_UINT"      from_evergreen(0x07), lds(2), ["LDS_MIN_UINT"];
        LdsMaxUint     "LDS_MAX_UINT"      from_evergreen(0x08), lds(2), ["LDS_MAX_UINT"];
        LdsAnd         "LDS_AND"           from_evergreen(0x09), lds(2), ["LDS_AND"];
        LdsOr          "LDS_OR"            from_evergreen(0x0A), lds(2), ["LDS_OR"];
        LdsXor         "LDS_XOR"           from_evergreen(0x0B), lds(2), ["LDS_XOR"];
        LdsMskor       "LDS_MSKOR"         from_evergreen(0x0C), lds(3), [];
        LdsWrite       "LDS_WRITE"         from_evergreen(0x0D), lds(2), ["LDS_WRITE", "LDS_WRXCHG"];
        LdsWriteRel    "LDS_WRITE_REL"     from_evergreen(0x0E), lds(3), [];
        LdsWrite2      "LDS_WRITE2"        from_evergreen(0x0F), lds(3), [];
        LdsCmpStore    "LDS_CMP_STORE"     from_evergreen(0x10), lds(3), ["LDS_CMPST"];
        LdsCmpStoreSpf "LDS_CMP_STORE_SPF" from_evergreen(0x11), lds(3), [];
        LdsByteWrite   "LDS_BYTE_WRITE"    from_evergreen(0x12), lds(2), ["LDS_BYTE_WRITE"];
        LdsShortWrite  "LDS_SHORT_WRITE"   from_evergreen(0x13), lds(2), ["LDS_SHORT_WRITE"];

        // Local memory, with a result for the output queue.
        LdsAddRet        "LDS_ADD_RET"          from_evergreen(0x20), lds_ret(2), ["LDS_ADD_RET"];
        LdsSubRet        "LDS_SUB_RET"          from_evergreen(0x21), lds_ret(2), ["LDS_SUB_RET"];
        LdsRsubRet       "LDS_RSUB_RET"         from_evergreen(0x22), lds_ret(2), [];
        LdsIncRet        "LDS_INC_RET"          from_evergreen(0x23), lds_ret(2), [];
        LdsDecRet        "LDS_DEC_RET"          from_evergreen(0x24), lds_ret(2), [];
        LdsMinIntRet     "LDS_MIN_INT_RET"      from_evergreen(0x25), lds_ret(2), ["LDS_MIN_INT_RET"];
        LdsMaxIntRet     "LDS_MAX_INT_RET"      from_evergreen(0x26), lds_ret(2), ["LDS_MAX_INT_RET"];
        LdsMinUintRet    "LDS_MIN_UINT_RET"     from_evergreen(0x27), lds_ret(2), ["LDS_MIN_UINT_RET"];
        LdsMaxUintRet    "LDS_MAX_UINT_RET"     from_evergreen(0x28), lds_ret(2), ["LDS_MAX_UINT_RET"];
        LdsAndRet        "LDS_AND_RET"          from_evergreen(0x29), lds_ret(2), ["LDS_AND_RET"];
        LdsOrRet         "LDS_OR_RET"           from_evergreen(0x2A), lds_ret(2), ["LDS_OR_RET"];
        LdsXorRet        "LDS_XOR_RET"          from_evergreen(0x2B), lds_ret(2), ["LDS_XOR_RET"];
        LdsMskorRet      "LDS_MSKOR_RET"        from_evergreen(0x2C), lds_ret(3), [];
        LdsXchgRet       "LDS_XCHG_RET"         from_evergreen(0x2D), lds_ret(2), ["LDS_WRXCHG_RET"];
        LdsXchgRelRet    "LDS_XCHG_REL_RET"     from_evergreen(0x2E), lds_ret(3), [];
        LdsXchg2Ret      "LDS_XCHG2_RET"        from_evergreen(0x2F), lds_ret(3), [];
        LdsCmpXchgRet    "LDS_CMP_XCHG_RET"     from_evergreen(0x30), lds_ret(3), ["LDS_CMPST_RET"];
        LdsCmpXchgSpfRet "LDS_CMP_XCHG_SPF_RET" from_evergreen(0x31), lds_ret(3), [];
        LdsReadRet       "LDS_READ_RET"         from_evergreen(0x32), lds_ret(1), ["LDS_READ_RET"];
        LdsReadRelRet    "LDS_READ_REL_RET"     from_evergreen(0x33), lds_ret(1), [];
        LdsRead2Ret      "LDS_READ2_RET"        from_evergreen(0x34), lds_ret(2), [];
        LdsReadwriteRet  "LDS_READWRITE_RET"    from_evergreen(0x35), lds_ret(3), [];
        LdsByteReadRet   "LDS_BYTE_READ_RET"    from_evergreen(0x36), lds_ret(1), ["LDS_BYTE_READ_RET"];
        LdsUbyteReadRet  "LDS_UBYTE_READ_RET"   from_evergreen(0x37), lds_ret(1), ["LDS_UBYTE_READ_RET"];
        LdsShortReadRet  "LDS_SHORT_READ_RET"   from_evergreen(0x38), lds_ret(1), ["LDS_SHORT_READ_RET"];
        LdsUshortReadRet "LDS_USHORT_READ_RET"  from_evergreen(0x39), lds_ret(1), ["LDS_USHORT_READ_RET"];
    }
}
