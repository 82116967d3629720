//! The listed rows of the instruction table.
//!
//! A row reads: the MIR name and perhaps an alias; the source and result types; the latency class;
//! the flags; and its [`cells!`], which give its encodings. With `[]`, only MIR has the operation.

use super::history::cells;
use super::list::{option, table};
use super::{Access, Class, Cond, Entry, Flags, ImageOp, MatrixOp, Row, Space, Type};

table! {
    // Scalar moves and bit counts.
    S_MOV_B32 (U32) -> U32, Salu [Gfx6: Sop1 0x03, Gfx8: 0x00, Gfx11: 0x00];
    S_MOV_B64 (U64) -> U64, Salu [Gfx6: Sop1 0x04, Gfx8: 0x01, Gfx11: 0x01];
    S_CMOV_B32 (U32) -> U32, Salu, READS_SCC | MERGES [Gfx6: Sop1 0x05, Gfx8: 0x02, Gfx11: 0x02];
    S_CMOV_B64 (U64) -> U64, Salu, READS_SCC | MERGES [Gfx6: Sop1 0x06, Gfx8: 0x03, Gfx11: 0x03];
    S_NOT_B32 (U32) -> U32, Salu, SCC [Gfx6: Sop1 0x07, Gfx8: 0x04, Gfx11: 0x1e];
    S_NOT_B64 (U64) -> U64, Salu, SCC [Gfx6: Sop1 0x08, Gfx8: 0x05, Gfx11: 0x1f];
    S_WQM_B32 (U32) -> U32, Salu, SCC [Gfx6: Sop1 0x09, Gfx8: 0x06, Gfx11: 0x1c];
    S_WQM_B64 (U64) -> U64, Salu, SCC [Gfx6: Sop1 0x0a, Gfx8: 0x07, Gfx11: 0x1d];
    S_BREV_B32 (U32) -> U32, Salu [Gfx6: Sop1 0x0b, Gfx8: 0x08, Gfx11: 0x04];
    S_BREV_B64 (U64) -> U64, Salu [Gfx6: Sop1 0x0c, Gfx8: 0x09, Gfx11: 0x05];
    S_BCNT0_I32_B32 (U32) -> I32, Salu, SCC [Gfx6: Sop1 0x0d, Gfx8: 0x0a, Gfx11: 0x16];
    S_BCNT0_I32_B64 (U64) -> I32, Salu, SCC [Gfx6: Sop1 0x0e, Gfx8: 0x0b, Gfx11: 0x17];
    S_BCNT1_I32_B32 (U32) -> I32, Salu, SCC [Gfx6: Sop1 0x0f, Gfx8: 0x0c, Gfx11: 0x18];
    S_BCNT1_I32_B64 (U64) -> I32, Salu, SCC [Gfx6: Sop1 0x10, Gfx8: 0x0d, Gfx11: 0x19];
    S_FF0_I32_B32 (U32) -> I32, Salu [Gfx6: Sop1 0x11, Gfx8: 0x0e, Gfx11: _];
    S_FF0_I32_B64 (U64) -> I32, Salu [Gfx6: Sop1 0x12, Gfx8: 0x0f, Gfx11: _];
    S_FF1_I32_B32 (U32) -> I32, Salu [Gfx6: Sop1 0x13, Gfx8: 0x10, Gfx11: 0x08 "s_ctz_i32_b32"];
    S_FF1_I32_B64 (U64) -> I32, Salu [Gfx6: Sop1 0x14, Gfx8: 0x11, Gfx11: 0x09 "s_ctz_i32_b64"];
    S_FLBIT_I32_B32 (U32) -> I32, Salu [Gfx6: Sop1 0x15, Gfx8: 0x12, Gfx11: 0x0a "s_clz_i32_u32"];
    S_FLBIT_I32_B64 (U64) -> I32, Salu [Gfx6: Sop1 0x16, Gfx8: 0x13, Gfx11: 0x0b "s_clz_i32_u64"];
    S_FLBIT_I32 (I32) -> I32, Salu [Gfx6: Sop1 0x17, Gfx8: 0x14, Gfx11: 0x0c "s_cls_i32"];
    S_FLBIT_I32_I64 (I64) -> I32, Salu [Gfx6: Sop1 0x18, Gfx8: 0x15, Gfx11: 0x0d "s_cls_i32_i64"];
    S_SEXT_I32_I8 (U32) -> I32, Salu [Gfx6: Sop1 0x19, Gfx8: 0x16, Gfx11: 0x0e];
    S_SEXT_I32_I16 (U32) -> I32, Salu [Gfx6: Sop1 0x1a, Gfx8: 0x17, Gfx11: 0x0f];
    S_BITSET0_B32 (U32) -> U32, Salu, MERGES [Gfx6: Sop1 0x1b, Gfx8: 0x18, Gfx11: 0x10];
    S_BITSET0_B64 (U32) -> U64, Salu, MERGES [Gfx6: Sop1 0x1c, Gfx8: 0x19, Gfx11: 0x11];
    S_BITSET1_B32 (U32) -> U32, Salu, MERGES [Gfx6: Sop1 0x1d, Gfx8: 0x1a, Gfx11: 0x12];
    S_BITSET1_B64 (U32) -> U64, Salu, MERGES [Gfx6: Sop1 0x1e, Gfx8: 0x1b, Gfx11: 0x13];
    S_QUADMASK_B32 (U32) -> U32, Salu, SCC [Gfx6: Sop1 0x2c, Gfx8: 0x28, Gfx11: 0x1a];
    S_QUADMASK_B64 (U64) -> U64, Salu, SCC [Gfx6: Sop1 0x2d, Gfx8: 0x29, Gfx11: 0x1b];
    S_MOVRELS_B32 (U32) -> U32, Salu, READS_M0 | RELATIVE_SRC
        [Gfx6: Sop1 0x2e, Gfx8: 0x2a, Gfx11: 0x40];
    S_MOVRELS_B64 (U64) -> U64, Salu, READS_M0 | RELATIVE_SRC
        [Gfx6: Sop1 0x2f, Gfx8: 0x2b, Gfx11: 0x41];
    S_MOVRELD_B32 (U32) -> U32, Salu, READS_M0 | RELATIVE_DST
        [Gfx6: Sop1 0x30, Gfx8: 0x2c, Gfx11: 0x42];
    S_MOVRELD_B64 (U64) -> U64, Salu, READS_M0 | RELATIVE_DST
        [Gfx6: Sop1 0x31, Gfx8: 0x2d, Gfx11: 0x43];
    S_MOVRELSD_2_B32 (U32) -> U32, Salu, READS_M0 | RELATIVE_SRC | RELATIVE_DST | CODE_ONLY
        [Gfx10: Sop1 0x49, Gfx11: 0x44];
    S_ABS_I32 (I32) -> I32, Salu, SCC [Gfx6: Sop1 0x34, Gfx8: 0x30, Gfx11: 0x15];
    S_BITREPLICATE_B64_B32 (U32) -> U64, Salu [Gfx9: Sop1 0x37, Gfx10: Sop1 0x3b, Gfx11: 0x14];

    // Operations on EXEC.
    S_AND_SAVEEXEC_B64 (U64) -> U64, Salu, SCC | READS_EXEC | WRITES_EXEC
        [Gfx6: Sop1 0x24, Gfx8: 0x20, Gfx11: 0x21];
    S_OR_SAVEEXEC_B64 (U64) -> U64, Salu, SCC | READS_EXEC | WRITES_EXEC
        [Gfx6: Sop1 0x25, Gfx8: 0x21, Gfx11: 0x23];
    S_XOR_SAVEEXEC_B64 (U64) -> U64, Salu, SCC | READS_EXEC | WRITES_EXEC
        [Gfx6: Sop1 0x26, Gfx8: 0x22, Gfx11: 0x25];
    S_ANDN2_SAVEEXEC_B64 (U64) -> U64, Salu, SCC | READS_EXEC | WRITES_EXEC
        [Gfx6: Sop1 0x27, Gfx8: 0x23, Gfx11: 0x31 "s_and_not1_saveexec_b64"];
    S_ORN2_SAVEEXEC_B64 (U64) -> U64, Salu, SCC | READS_EXEC | WRITES_EXEC
        [Gfx6: Sop1 0x28, Gfx8: 0x24, Gfx11: 0x33 "s_or_not1_saveexec_b64"];
    S_NAND_SAVEEXEC_B64 (U64) -> U64, Salu, SCC | READS_EXEC | WRITES_EXEC
        [Gfx6: Sop1 0x29, Gfx8: 0x25, Gfx11: 0x27];
    S_NOR_SAVEEXEC_B64 (U64) -> U64, Salu, SCC | READS_EXEC | WRITES_EXEC
        [Gfx6: Sop1 0x2a, Gfx8: 0x26, Gfx11: 0x29];
    S_XNOR_SAVEEXEC_B64 (U64) -> U64, Salu, SCC | READS_EXEC | WRITES_EXEC
        [Gfx6: Sop1 0x2b, Gfx8: 0x27];
    S_ANDN1_SAVEEXEC_B64 (U64) -> U64, Salu, SCC | READS_EXEC | WRITES_EXEC
        [Gfx9: Sop1 0x33, Gfx10: Sop1 0x37, Gfx11: 0x2d "s_and_not0_saveexec_b64"];
    S_ORN1_SAVEEXEC_B64 (U64) -> U64, Salu, SCC | READS_EXEC | WRITES_EXEC
        [Gfx9: Sop1 0x34, Gfx10: Sop1 0x38, Gfx11: 0x2f "s_or_not0_saveexec_b64"];
    S_ANDN1_WREXEC_B64 (U64) -> U64, Salu, SCC | READS_EXEC | WRITES_EXEC
        [Gfx9: Sop1 0x35, Gfx10: Sop1 0x39, Gfx11: 0x35 "s_and_not0_wrexec_b64"];
    S_ANDN2_WREXEC_B64 (U64) -> U64, Salu, SCC | READS_EXEC | WRITES_EXEC
        [Gfx9: Sop1 0x36, Gfx10: Sop1 0x3a, Gfx11: 0x37 "s_and_not1_wrexec_b64"];
    S_AND_SAVEEXEC_B32 (U32) -> U32, Salu, SCC | READS_EXEC | WRITES_EXEC
        [Gfx10: Sop1 0x3c, Gfx11: 0x20];
    S_OR_SAVEEXEC_B32 (U32) -> U32, Salu, SCC | READS_EXEC | WRITES_EXEC
        [Gfx10: Sop1 0x3d, Gfx11: 0x22];
    S_XOR_SAVEEXEC_B32 (U32) -> U32, Salu, SCC | READS_EXEC | WRITES_EXEC
        [Gfx10: Sop1 0x3e, Gfx11: 0x24];
    S_ANDN2_SAVEEXEC_B32 (U32) -> U32, Salu, SCC | READS_EXEC | WRITES_EXEC
        [Gfx10: Sop1 0x3f, Gfx11: 0x30 "s_and_not1_saveexec_b32"];
    S_ORN2_SAVEEXEC_B32 (U32) -> U32, Salu, SCC | READS_EXEC | WRITES_EXEC
        [Gfx10: Sop1 0x40, Gfx11: 0x32 "s_or_not1_saveexec_b32"];
    S_NAND_SAVEEXEC_B32 (U32) -> U32, Salu, SCC | READS_EXEC | WRITES_EXEC
        [Gfx10: Sop1 0x41, Gfx11: 0x26];
    S_NOR_SAVEEXEC_B32 (U32) -> U32, Salu, SCC | READS_EXEC | WRITES_EXEC
        [Gfx10: Sop1 0x42, Gfx11: 0x28];
    S_XNOR_SAVEEXEC_B32 (U32) -> U32, Salu, SCC | READS_EXEC | WRITES_EXEC
        [Gfx10: Sop1 0x43, Gfx11: 0x2a];
    S_ANDN1_SAVEEXEC_B32 (U32) -> U32, Salu, SCC | READS_EXEC | WRITES_EXEC
        [Gfx10: Sop1 0x44, Gfx11: 0x2c "s_and_not0_saveexec_b32"];
    S_ORN1_SAVEEXEC_B32 (U32) -> U32, Salu, SCC | READS_EXEC | WRITES_EXEC
        [Gfx10: Sop1 0x45, Gfx11: 0x2e "s_or_not0_saveexec_b32"];
    S_ANDN1_WREXEC_B32 (U32) -> U32, Salu, SCC | READS_EXEC | WRITES_EXEC
        [Gfx10: Sop1 0x46, Gfx11: 0x34 "s_and_not0_wrexec_b32"];
    S_ANDN2_WREXEC_B32 (U32) -> U32, Salu, SCC | READS_EXEC | WRITES_EXEC
        [Gfx10: Sop1 0x47, Gfx11: 0x36 "s_and_not1_wrexec_b32"];

    // Scalar arithmetic.
    S_ADD_U32 (U32, U32) -> U32, Salu, SCC | COMMUTES [Gfx6: Sop2 0x00, Gfx12: 0x00 "s_add_co_u32"];
    S_SUB_U32 (U32, U32) -> U32, Salu, SCC [Gfx6: Sop2 0x01, Gfx12: 0x01 "s_sub_co_u32"];
    S_ADD_I32 (I32, I32) -> I32, Salu, SCC | COMMUTES [Gfx6: Sop2 0x02, Gfx12: 0x02 "s_add_co_i32"];
    S_SUB_I32 (I32, I32) -> I32, Salu, SCC [Gfx6: Sop2 0x03, Gfx12: 0x03 "s_sub_co_i32"];
    S_ADDC_U32 (U32, U32) -> U32, Salu, SCC | READS_SCC | COMMUTES
        [Gfx6: Sop2 0x04, Gfx12: 0x04 "s_add_co_ci_u32"];
    S_SUBB_U32 (U32, U32) -> U32, Salu, SCC | READS_SCC
        [Gfx6: Sop2 0x05, Gfx12: 0x05 "s_sub_co_ci_u32"];
    S_MIN_I32 (I32, I32) -> I32, Salu, SCC [Gfx6: Sop2 0x06, Gfx11: 0x12];
    S_MIN_U32 (U32, U32) -> U32, Salu, SCC [Gfx6: Sop2 0x07, Gfx11: 0x13];
    S_MAX_I32 (I32, I32) -> I32, Salu, SCC [Gfx6: Sop2 0x08, Gfx11: 0x14];
    S_MAX_U32 (U32, U32) -> U32, Salu, SCC [Gfx6: Sop2 0x09, Gfx11: 0x15];
    S_CSELECT_B32 (U32, U32) -> U32, Salu, READS_SCC [Gfx6: Sop2 0x0a, Gfx11: 0x30];
    S_CSELECT_B64 (U64, U64) -> U64, Salu, READS_SCC [Gfx6: Sop2 0x0b, Gfx11: 0x31];
    S_AND_B32 (U32, U32) -> U32, Salu, SCC | COMMUTES [Gfx6: Sop2 0x0e, Gfx8: 0x0c, Gfx11: 0x16];
    S_AND_B64 (U64, U64) -> U64, Salu, SCC | COMMUTES [Gfx6: Sop2 0x0f, Gfx8: 0x0d, Gfx11: 0x17];
    S_OR_B32 (U32, U32) -> U32, Salu, SCC | COMMUTES [Gfx6: Sop2 0x10, Gfx8: 0x0e, Gfx11: 0x18];
    S_OR_B64 (U64, U64) -> U64, Salu, SCC | COMMUTES [Gfx6: Sop2 0x11, Gfx8: 0x0f, Gfx11: 0x19];
    S_XOR_B32 (U32, U32) -> U32, Salu, SCC | COMMUTES [Gfx6: Sop2 0x12, Gfx8: 0x10, Gfx11: 0x1a];
    S_XOR_B64 (U64, U64) -> U64, Salu, SCC | COMMUTES [Gfx6: Sop2 0x13, Gfx8: 0x11, Gfx11: 0x1b];
    S_ANDN2_B32 (U32, U32) -> U32, Salu, SCC
        [Gfx6: Sop2 0x14, Gfx8: 0x12, Gfx11: 0x22 "s_and_not1_b32"];
    S_ANDN2_B64 (U64, U64) -> U64, Salu, SCC
        [Gfx6: Sop2 0x15, Gfx8: 0x13, Gfx11: 0x23 "s_and_not1_b64"];
    S_ORN2_B32 (U32, U32) -> U32, Salu, SCC
        [Gfx6: Sop2 0x16, Gfx8: 0x14, Gfx11: 0x24 "s_or_not1_b32"];
    S_ORN2_B64 (U64, U64) -> U64, Salu, SCC
        [Gfx6: Sop2 0x17, Gfx8: 0x15, Gfx11: 0x25 "s_or_not1_b64"];
    S_NAND_B32 (U32, U32) -> U32, Salu, SCC | COMMUTES [Gfx6: Sop2 0x18, Gfx8: 0x16, Gfx11: 0x1c];
    S_NAND_B64 (U64, U64) -> U64, Salu, SCC | COMMUTES [Gfx6: Sop2 0x19, Gfx8: 0x17, Gfx11: 0x1d];
    S_NOR_B32 (U32, U32) -> U32, Salu, SCC | COMMUTES [Gfx6: Sop2 0x1a, Gfx8: 0x18, Gfx11: 0x1e];
    S_NOR_B64 (U64, U64) -> U64, Salu, SCC | COMMUTES [Gfx6: Sop2 0x1b, Gfx8: 0x19, Gfx11: 0x1f];
    S_XNOR_B32 (U32, U32) -> U32, Salu, SCC | COMMUTES [Gfx6: Sop2 0x1c, Gfx8: 0x1a, Gfx11: 0x20];
    S_XNOR_B64 (U64, U64) -> U64, Salu, SCC | COMMUTES [Gfx6: Sop2 0x1d, Gfx8: 0x1b, Gfx11: 0x21];
    S_LSHL_B32 (U32, U32) -> U32, Salu, SCC [Gfx6: Sop2 0x1e, Gfx8: 0x1c, Gfx11: 0x08];
    S_LSHL_B64 (U64, U32) -> U64, Salu, SCC [Gfx6: Sop2 0x1f, Gfx8: 0x1d, Gfx11: 0x09];
    S_LSHR_B32 (U32, U32) -> U32, Salu, SCC [Gfx6: Sop2 0x20, Gfx8: 0x1e, Gfx11: 0x0a];
    S_LSHR_B64 (U64, U32) -> U64, Salu, SCC [Gfx6: Sop2 0x21, Gfx8: 0x1f, Gfx11: 0x0b];
    S_ASHR_I32 (I32, U32) -> I32, Salu, SCC [Gfx6: Sop2 0x22, Gfx8: 0x20, Gfx11: 0x0c];
    S_ASHR_I64 (I64, U32) -> I64, Salu, SCC [Gfx6: Sop2 0x23, Gfx8: 0x21, Gfx11: 0x0d];
    S_BFM_B32 (U32, U32) -> U32, Salu [Gfx6: Sop2 0x24, Gfx8: 0x22, Gfx11: 0x2a];
    S_BFM_B64 (U32, U32) -> U64, Salu [Gfx6: Sop2 0x25, Gfx8: 0x23, Gfx11: 0x2b];
    S_MUL_I32 (I32, I32) -> I32, Salu, COMMUTES [Gfx6: Sop2 0x26, Gfx8: 0x24, Gfx11: 0x2c];
    S_BFE_U32 (U32, U32) -> U32, Salu, SCC [Gfx6: Sop2 0x27, Gfx8: 0x25, Gfx11: 0x26];
    S_BFE_I32 (I32, U32) -> I32, Salu, SCC [Gfx6: Sop2 0x28, Gfx8: 0x26, Gfx11: 0x27];
    S_BFE_U64 (U64, U32) -> U64, Salu, SCC [Gfx6: Sop2 0x29, Gfx8: 0x27, Gfx11: 0x28];
    S_BFE_I64 (I64, U32) -> I64, Salu, SCC [Gfx6: Sop2 0x2a, Gfx8: 0x28, Gfx11: 0x29];
    S_ABSDIFF_I32 (I32, I32) -> I32, Salu, SCC [Gfx6: Sop2 0x2c, Gfx8: 0x2a, Gfx11: 0x06];
    S_LSHL1_ADD_U32 (U32, U32) -> U32, Salu, SCC [Gfx9: Sop2 0x2e, Gfx10: Sop2 0x2e, Gfx11: 0x0e];
    S_LSHL2_ADD_U32 (U32, U32) -> U32, Salu, SCC [Gfx9: Sop2 0x2f, Gfx10: Sop2 0x2f, Gfx11: 0x0f];
    S_LSHL3_ADD_U32 (U32, U32) -> U32, Salu, SCC [Gfx9: Sop2 0x30, Gfx10: Sop2 0x30, Gfx11: 0x10];
    S_LSHL4_ADD_U32 (U32, U32) -> U32, Salu, SCC [Gfx9: Sop2 0x31, Gfx10: Sop2 0x31, Gfx11: 0x11];
    S_PACK_LL_B32_B16 (U32, U32) -> U32, Salu [Gfx9: Sop2 0x32, Gfx10: Sop2 0x32];
    S_PACK_LH_B32_B16 (U32, U32) -> U32, Salu [Gfx9: Sop2 0x33, Gfx10: Sop2 0x33];
    S_PACK_HH_B32_B16 (U32, U32) -> U32, Salu [Gfx9: Sop2 0x34, Gfx10: Sop2 0x34];
    S_PACK_HL_B32_B16 (U32, U32) -> U32, Salu [Gfx11: Sop2 0x35];
    S_MUL_HI_U32 (U32, U32) -> U32, Salu, COMMUTES [Gfx9: Sop2 0x2c, Gfx10: Sop2 0x35, Gfx11: 0x2d];
    S_MUL_HI_I32 (I32, I32) -> I32, Salu, COMMUTES [Gfx9: Sop2 0x2d, Gfx10: Sop2 0x36, Gfx11: 0x2e];
    S_ADD_U64 (U64, U64) -> U64, Salu, COMMUTES [Gfx12: Sop2 0x53 "s_add_nc_u64"];
    S_SUB_U64 (U64, U64) -> U64, Salu [Gfx12: Sop2 0x54 "s_sub_nc_u64"];
    S_MUL_U64 (U64, U64) -> U64, Salu, COMMUTES [Gfx12: Sop2 0x55];
    S_BITCMP0_B32 (U32, U32), Salu, SCC [Gfx6: Sopc 0x0c];
    S_BITCMP1_B32 (U32, U32), Salu, SCC [Gfx6: Sopc 0x0d];
    S_BITCMP0_B64 (U64, U32), Salu, SCC [Gfx6: Sopc 0x0e];
    S_BITCMP1_B64 (U64, U32), Salu, SCC [Gfx6: Sopc 0x0f];

    // The last source of these is a 16-bit constant.
    S_MOVK_I32 (I32) -> I32, Salu [Gfx6: Sopk 0x00];
    S_CMOVK_I32 (I32) -> I32, Salu, READS_SCC | MERGES [Gfx6: Sopk 0x02, Gfx8: 0x01];
    S_ADDK_I32 (I32, I32) -> I32, Salu, SCC | IN_PLACE
        [Gfx6: Sopk 0x0f, Gfx8: 0x0e, Gfx12: 0x0f "s_addk_co_i32"];
    S_MULK_I32 (I32, I32) -> I32, Salu, IN_PLACE [Gfx6: Sopk 0x10, Gfx8: 0x0f];

    // Scalar floats, from gfx11.5.
    S_ADD_F32 (F32, F32) -> F32, Salu, COMMUTES [Gfx11_5: Sop2 0x40];
    S_SUB_F32 (F32, F32) -> F32, Salu [Gfx11_5: Sop2 0x41];
    S_MUL_F32 (F32, F32) -> F32, Salu, COMMUTES [Gfx11_5: Sop2 0x44];
    S_MIN_F32 (F32, F32) -> F32, Salu, COMMUTES [Gfx11_5: Sop2 0x42, Gfx12: 0x42 "s_min_num_f32"];
    S_MAX_F32 (F32, F32) -> F32, Salu, COMMUTES [Gfx11_5: Sop2 0x43, Gfx12: 0x43 "s_max_num_f32"];
    S_MINIMUM_F32 (F32, F32) -> F32, Salu, COMMUTES [Gfx12: Sop2 0x4f];
    S_MAXIMUM_F32 (F32, F32) -> F32, Salu, COMMUTES [Gfx12: Sop2 0x50];
    S_CEIL_F32 (F32) -> F32, Salu [Gfx11_5: Sop1 0x60];
    S_FLOOR_F32 (F32) -> F32, Salu [Gfx11_5: Sop1 0x61];
    S_TRUNC_F32 (F32) -> F32, Salu [Gfx11_5: Sop1 0x62];
    S_RNDNE_F32 (F32) -> F32, Salu [Gfx11_5: Sop1 0x63];
    S_FMAC_F32 (F32, F32, F32) -> F32, Salu, ACCUMULATES | COMMUTES [Gfx11_5: Sop2 0x47];
    S_ADD_F16 (F16, F16) -> F16, Salu, COMMUTES [Gfx11_5: Sop2 0x49];
    S_SUB_F16 (F16, F16) -> F16, Salu [Gfx11_5: Sop2 0x4a];
    S_MUL_F16 (F16, F16) -> F16, Salu, COMMUTES [Gfx11_5: Sop2 0x4d];
    S_MIN_F16 (F16, F16) -> F16, Salu, COMMUTES [Gfx11_5: Sop2 0x4b, Gfx12: 0x4b "s_min_num_f16"];
    S_MAX_F16 (F16, F16) -> F16, Salu, COMMUTES [Gfx11_5: Sop2 0x4c, Gfx12: 0x4c "s_max_num_f16"];
    S_MINIMUM_F16 (F16, F16) -> F16, Salu, COMMUTES [Gfx12: Sop2 0x51];
    S_MAXIMUM_F16 (F16, F16) -> F16, Salu, COMMUTES [Gfx12: Sop2 0x52];
    S_CEIL_F16 (F16) -> F16, Salu [Gfx11_5: Sop1 0x6b];
    S_FLOOR_F16 (F16) -> F16, Salu [Gfx11_5: Sop1 0x6c];
    S_TRUNC_F16 (F16) -> F16, Salu [Gfx11_5: Sop1 0x6d];
    S_RNDNE_F16 (F16) -> F16, Salu [Gfx11_5: Sop1 0x6e];
    S_FMAC_F16 (F16, F16, F16) -> F16, Salu, ACCUMULATES | COMMUTES [Gfx11_5: Sop2 0x4e];
    S_FMAAK_F32 (F32, F32, F32) -> F32, Salu, LITERAL_2 [Gfx11_5: Sop2 0x45];
    S_FMAMK_F32 (F32, F32, F32) -> F32, Salu, LITERAL_1 [Gfx11_5: Sop2 0x46];
    S_CVT_F32_I32 (I32) -> F32, Salu [Gfx11_5: Sop1 0x64];
    S_CVT_F32_U32 (U32) -> F32, Salu [Gfx11_5: Sop1 0x65];
    S_CVT_I32_F32 (F32) -> I32, Salu [Gfx11_5: Sop1 0x66];
    S_CVT_U32_F32 (F32) -> U32, Salu [Gfx11_5: Sop1 0x67];
    S_CVT_F16_F32 (F32) -> F16, Salu [Gfx11_5: Sop1 0x68];
    S_CVT_F32_F16 (F16) -> F32, Salu [Gfx11_5: Sop1 0x69];
    S_CVT_HI_F32_F16 (PkF16) -> F32, Salu [Gfx11_5: Sop1 0x6a];
    S_CVT_PK_RTZ_F16_F32 (F32, F32) -> PkF16, Salu [Gfx11_5: Sop2 0x48];

    // Control flow.
    S_ENDPGM (), Branch, IMM | NO_FALLTHROUGH | EFFECT [Gfx6: Sopp 0x01, Gfx11: 0x30];
    S_BRANCH (), Branch, TARGET | NO_FALLTHROUGH [Gfx6: Sopp 0x02, Gfx11: 0x20];
    S_CBRANCH_SCC0 (), Branch, TARGET | READS_SCC [Gfx6: Sopp 0x04, Gfx11: 0x21];
    S_CBRANCH_SCC1 (), Branch, TARGET | READS_SCC [Gfx6: Sopp 0x05, Gfx11: 0x22];
    S_CBRANCH_VCCZ (), Branch, TARGET | READS_VCC [Gfx6: Sopp 0x06, Gfx11: 0x23];
    S_CBRANCH_VCCNZ (), Branch, TARGET | READS_VCC [Gfx6: Sopp 0x07, Gfx11: 0x24];
    S_CBRANCH_EXECZ (), Branch, TARGET | READS_EXEC [Gfx6: Sopp 0x08, Gfx11: 0x25];
    S_CBRANCH_EXECNZ (), Branch, TARGET | READS_EXEC [Gfx6: Sopp 0x09, Gfx11: 0x26];
    S_GETPC_B64 () -> U64, Salu, EFFECT [Gfx6: Sop1 0x1f, Gfx8: 0x1c, Gfx11: 0x47];
    S_SETPC_B64 (U64), Branch, NO_FALLTHROUGH [Gfx6: Sop1 0x20, Gfx8: 0x1d, Gfx11: 0x48];
    S_SWAPPC_B64 (U64) -> U64, Branch, EFFECT [Gfx6: Sop1 0x21, Gfx8: 0x1e, Gfx11: 0x49];
    S_CALL_B64 () -> U64, Branch, TARGET | EFFECT [Gfx9: Sopk 0x15, Gfx10: Sopk 0x16, Gfx11: 0x14];
    S_TRAP (), Control, IMM | EFFECT [Gfx6: Sopp 0x12, Gfx11: 0x10];
    S_SETHALT (), Control, IMM | EFFECT [Gfx6: Sopp 0x0d, Gfx11: 0x02];
    S_CODE_END (), Control, EFFECT [Gfx10: Sopp 0x1f];

    // Traps, debugging and forks.
    S_RFE_B64 (U64), Branch, NO_FALLTHROUGH | EFFECT | CODE_ONLY
        [Gfx6: Sop1 0x22, Gfx8: 0x1f, Gfx11: 0x4a];
    S_RFE_RESTORE_B64 (U64, U32), Branch, EFFECT | CODE_ONLY [Gfx8: Sop2 0x2b];
    S_SETKILL (), Control, IMM | EFFECT | CODE_ONLY [Gfx6: Sopp 0x0b, Gfx11: 0x01];
    S_ENDPGM_SAVED (), Branch, NO_FALLTHROUGH | EFFECT | CODE_ONLY
        [Gfx8: Sopp 0x1b, Gfx10: Sopp 0x1b, Gfx11: 0x31];
    S_ENDPGM_ORDERED_PS_DONE (), Branch, NO_FALLTHROUGH | EFFECT | CODE_ONLY
        [Gfx9: Sopp 0x1e, Gfx10: Sopp 0x1e, Gfx11: 0x32, Gfx12: _];
    S_CBRANCH_CDBGSYS (), Branch, TARGET | CODE_ONLY [Gfx6: Sopp 0x17, Gfx11: 0x27, Gfx12: _];
    S_CBRANCH_CDBGUSER (), Branch, TARGET | CODE_ONLY [Gfx6: Sopp 0x18, Gfx11: 0x28, Gfx12: _];
    S_CBRANCH_CDBGSYS_OR_USER (), Branch, TARGET | CODE_ONLY
        [Gfx6: Sopp 0x19, Gfx11: 0x29, Gfx12: _];
    S_CBRANCH_CDBGSYS_AND_USER (), Branch, TARGET | CODE_ONLY
        [Gfx6: Sopp 0x1a, Gfx11: 0x2a, Gfx12: _];
    S_CBRANCH_I_FORK (U64), Branch, TARGET | EFFECT | CODE_ONLY
        [Gfx6: Sopk 0x11, Gfx8: 0x10, Gfx10: _];
    S_CBRANCH_G_FORK (U64, U64), Branch, EFFECT | CODE_ONLY [Gfx6: Sop2 0x2b, Gfx8: 0x29, Gfx10: _];
    S_CBRANCH_JOIN (U32), Branch, NO_FALLTHROUGH | EFFECT | CODE_ONLY
        [Gfx6: Sop1 0x32, Gfx8: 0x2e, Gfx10: _];
    S_SUBVECTOR_LOOP_BEGIN () -> U32, Branch, TARGET | EFFECT | CODE_ONLY
        [Gfx10: Sopk 0x1b, Gfx11: 0x16, Gfx12: _];
    S_SUBVECTOR_LOOP_END () -> U32, Branch, TARGET | EFFECT | CODE_ONLY
        [Gfx10: Sopk 0x1c, Gfx11: 0x17, Gfx12: _];
    S_SETVSKIP (U32, U32), Control, EFFECT | CODE_ONLY [Gfx6: Sopc 0x10, Gfx10: _];
    S_ALLOC_VGPR (U32), Control, SCC | EFFECT | CODE_ONLY [Gfx12: Sop1 0x53];
    S_GET_WAVEID_IN_WORKGROUP () -> U32, Smem, EFFECT | CODE_ONLY [Gfx10: Smem 0x2a, Gfx10_3: _];

    // Barriers, messages and modes.
    S_BARRIER (), Control, EFFECT [Gfx6: Sopp 0x0a, Gfx11: 0x3d, Gfx12: _];
    S_BARRIER_SIGNAL_IMM (), Control, IMM | EFFECT [Gfx12: Sop1 0x4e "s_barrier_signal"];
    S_BARRIER_SIGNAL_ISFIRST_IMM (), Control, IMM | SCC | EFFECT | CODE_ONLY
        [Gfx12: Sop1 0x4f "s_barrier_signal_isfirst"];
    S_BARRIER_SIGNAL_M0 (U32), Control, EFFECT | CODE_ONLY [Gfx12: Sop1 0x4e "s_barrier_signal"];
    S_BARRIER_SIGNAL_ISFIRST_M0 (U32), Control, SCC | EFFECT | CODE_ONLY
        [Gfx12: Sop1 0x4f "s_barrier_signal_isfirst"];
    S_BARRIER_INIT (U32), Control, EFFECT | CODE_ONLY [Gfx12: Sop1 0x51];
    S_BARRIER_JOIN (U32), Control, EFFECT | CODE_ONLY [Gfx12: Sop1 0x52];
    S_BARRIER_LEAVE (), Control, EFFECT | CODE_ONLY [Gfx12: Sopp 0x15];
    S_GET_BARRIER_STATE (U32) -> U32, Control, EFFECT | CODE_ONLY [Gfx12: Sop1 0x50];
    S_BARRIER_WAIT (), Control, IMM | EFFECT [Gfx12: Sopp 0x14];
    S_SENDMSG (), Control, IMM | READS_M0 | READS_EXEC | EFFECT [Gfx6: Sopp 0x10, Gfx11: 0x36];
    S_SENDMSGHALT (), Control, IMM | READS_M0 | READS_EXEC | EFFECT [Gfx6: Sopp 0x11, Gfx11: 0x37];
    S_SENDMSG_RTN_B32 () -> U32, Control, IMM | EFFECT [Gfx11: Sop1 0x4c];
    S_SENDMSG_RTN_B64 () -> U64, Control, IMM | EFFECT [Gfx11: Sop1 0x4d];
    S_GETREG_B32 () -> U32, Salu, IMM | EFFECT [Gfx6: Sopk 0x12, Gfx8: 0x11, Gfx11: 0x11];
    S_SETREG_B32 (U32), Salu, IMM | EFFECT [Gfx6: Sopk 0x13, Gfx8: 0x12, Gfx11: 0x12];
    S_SETREG_IMM32_B32 (U32), Salu, IMM | EFFECT [Gfx6: Sopk 0x15, Gfx8: 0x14, Gfx11: 0x13];
    S_ROUND_MODE (), Control, IMM | EFFECT [Gfx10: Sopp 0x24, Gfx11: 0x11];
    S_DENORM_MODE (), Control, IMM | EFFECT [Gfx10: Sopp 0x25, Gfx11: 0x12];
    S_SET_GPR_IDX_ON (U32), Salu, IMM | READS_M0 | EFFECT [Gfx8: Sopc 0x11];
    S_SET_GPR_IDX_OFF (), Control, EFFECT [Gfx8: Sopp 0x1c];
    S_SET_GPR_IDX_IDX (U32), Salu, READS_M0 | EFFECT | CODE_ONLY [Gfx8: Sop1 0x32];
    S_SET_GPR_IDX_MODE (), Control, IMM | READS_M0 | EFFECT | CODE_ONLY [Gfx8: Sopp 0x1d];
    S_MEMTIME () -> U64, Smem, EFFECT [Gfx6: Smem 0x1e, Gfx8: 0x24, Gfx10: 0x24, Gfx11: _];
    S_MEMREALTIME () -> U64, Smem, EFFECT [Gfx8: Smem 0x25, Gfx10: Smem 0x25, Gfx11: _];

    // Waits for memory.
    S_WAITCNT (), Control, IMM | EFFECT [Gfx6: Sopp 0x0c, Gfx11: 0x09];
    S_WAITCNT_VSCNT (U32), Control, IMM | EFFECT [Gfx10: Sopk 0x17, Gfx11: 0x18, Gfx12: _];
    S_WAITCNT_VMCNT (U32), Control, IMM | EFFECT [Gfx10: Sopk 0x18, Gfx11: 0x19, Gfx12: _];
    S_WAITCNT_EXPCNT (U32), Control, IMM | EFFECT [Gfx10: Sopk 0x19, Gfx11: 0x1a, Gfx12: _];
    S_WAITCNT_LGKMCNT (U32), Control, IMM | EFFECT [Gfx10: Sopk 0x1a, Gfx11: 0x1b, Gfx12: _];
    S_WAIT_IDLE (), Control, EFFECT [Gfx10: Sopp 0x22, Gfx11: 0x0a];
    S_WAIT_LOADCNT (), Control, IMM | EFFECT [Gfx12: Sopp 0x40];
    S_WAIT_STORECNT (), Control, IMM | EFFECT [Gfx12: Sopp 0x41];
    S_WAIT_EXPCNT (), Control, IMM | EFFECT [Gfx12: Sopp 0x44];
    S_WAIT_DSCNT (), Control, IMM | EFFECT [Gfx12: Sopp 0x46];
    S_WAIT_KMCNT (), Control, IMM | EFFECT [Gfx12: Sopp 0x47];
    S_WAIT_LOADCNT_DSCNT (), Control, IMM | EFFECT [Gfx12: Sopp 0x48];
    S_WAIT_STORECNT_DSCNT (), Control, IMM | EFFECT [Gfx12: Sopp 0x49];

    // Hints, hazards and caches.
    S_NOP (), Control, IMM | HINT [Gfx6: Sopp 0x00];
    S_WAKEUP (), Control, HINT [Gfx8: Sopp 0x03, Gfx10: Sopp 0x03, Gfx11: 0x34];
    S_SLEEP (), Control, IMM | HINT [Gfx6: Sopp 0x0e, Gfx11: 0x03];
    S_SETPRIO (), Control, IMM | HINT [Gfx6: Sopp 0x0f, Gfx11: 0x35];
    S_ICACHE_INV (), Control, HINT [Gfx6: Sopp 0x13, Gfx11: 0x3c];
    S_INCPERFLEVEL (), Control, IMM | HINT [Gfx6: Sopp 0x14, Gfx11: 0x38];
    S_DECPERFLEVEL (), Control, IMM | HINT [Gfx6: Sopp 0x15, Gfx11: 0x39];
    S_TTRACEDATA (), Control, READS_M0 | HINT [Gfx6: Sopp 0x16, Gfx11: 0x3a];
    S_TTRACEDATA_IMM (), Control, IMM | HINT [Gfx10: Sopp 0x28, Gfx11: 0x3b];
    S_INST_PREFETCH (), Control, IMM | HINT
        [Gfx10: Sopp 0x20, Gfx11: 0x04 "s_set_inst_prefetch_distance", Gfx12: _];
    S_CLAUSE (), Control, IMM | HINT [Gfx10: Sopp 0x21, Gfx11: 0x05];
    S_WAITCNT_DEPCTR (), Control, IMM | HINT
        [Gfx10: Sopp 0x23, Gfx11: 0x08, Gfx12: 0x08 "s_wait_alu"];
    S_DELAY_ALU (), Control, IMM | HINT [Gfx11: Sopp 0x07];
    S_WAIT_SAMPLECNT (), Control, IMM | EFFECT [Gfx12: Sopp 0x42];
    S_WAIT_BVHCNT (), Control, IMM | HINT [Gfx12: Sopp 0x43];
    S_WAIT_XCNT (), Control, IMM | HINT [];
    S_WAIT_EVENT (), Control, IMM | HINT [Gfx11: Sopp 0x0b];
    S_WAIT_ASYNCCNT (), Control, IMM | HINT [];
    S_WAIT_TENSORCNT (), Control, IMM | HINT [];
    S_SETPRIO_INC_WG (), Control, IMM | HINT [];
    S_SET_VGPR_MSB (), Control, IMM | HINT [];
    S_SINGLEUSE_VDST (), Control, IMM | HINT [];
    S_SLEEP_VAR (U32), Control, HINT [Gfx12: Sop1 0x58];
    S_VERSION (), Control, IMM | HINT | CODE_ONLY [Gfx10: Sopk 0x01];
    S_DCACHE_WB_VOL (), Smem, HINT [Gfx8: Smem 0x23];
    S_DCACHE_INV (), Smem, HINT [Gfx6: Smem 0x1f, Gfx8: 0x20, Gfx10: 0x20, Gfx11: 0x21];
    S_DCACHE_INV_VOL (), Smem, HINT [Gfx7: Smem 0x1d, Gfx8: 0x22, Gfx10: _];
    S_DCACHE_WB (), Smem, HINT [Gfx8: Smem 0x21, Gfx10: Smem 0x21, Gfx10_3: _];
    S_GL1_INV (), Smem, HINT [Gfx10: Smem 0x1f, Gfx11: 0x20, Gfx12: _];
    S_DCACHE_DISCARD (), Smem, HINT | CODE_ONLY [Gfx9: Smem 0x28, Gfx10: Smem 0x28, Gfx10_3: _];
    S_DCACHE_DISCARD_X2 (), Smem, HINT | CODE_ONLY [Gfx9: Smem 0x29, Gfx10: Smem 0x29, Gfx10_3: _];
    S_ATC_PROBE (), Smem, IMM | HINT | CODE_ONLY [Gfx8: Smem 0x26, Gfx10: Smem 0x26, Gfx11: 0x22];
    S_ATC_PROBE_BUFFER (), Smem, IMM | HINT | CODE_ONLY
        [Gfx8: Smem 0x27, Gfx10: Smem 0x27, Gfx11: 0x23];
    S_PREFETCH_INST (), Smem, IMM | HINT | CODE_ONLY [Gfx12: Smem 0x24];
    S_PREFETCH_DATA (), Smem, IMM | HINT | CODE_ONLY [Gfx12: Smem 0x26];
    S_BUFFER_PREFETCH_DATA (), Smem, IMM | HINT | CODE_ONLY [Gfx12: Smem 0x27];
    S_PREFETCH_INST_PC_REL (), Smem, IMM | HINT | NO_ADDRESS | CODE_ONLY [Gfx12: Smem 0x25];
    S_PREFETCH_DATA_PC_REL (), Smem, IMM | HINT | NO_ADDRESS | CODE_ONLY [Gfx12: Smem 0x28];
    BUFFER_WBINVL1_SC (), Vmem, HINT [Gfx6: Mubuf 0x70, Gfx7: _];
    BUFFER_WBINVL1 (), Vmem, HINT [Gfx6: Mubuf 0x71, Gfx8: 0x3e, Gfx942: _, Gfx10: _];
    BUFFER_WBINVL1_VOL (), Vmem, HINT [Gfx7: Mubuf 0x70, Gfx8: 0x3f, Gfx942: _, Gfx10: _];
    BUFFER_GL0_INV (), Vmem, HINT [Gfx10: Mubuf 0x71, Gfx11: 0x2b, Gfx12: _];
    BUFFER_GL1_INV (), Vmem, HINT [Gfx10: Mubuf 0x72, Gfx11: 0x2c, Gfx12: _];
    BUFFER_INVL2 (), Vmem, HINT [Gfx90a: Mubuf 0x29, Gfx942: _];
    BUFFER_INV (), Vmem, IMM | HINT [Gfx942: Mubuf 0x29];
    BUFFER_WBL2 (), Vmem, IMM | HINT [Gfx90a: Mubuf 0x28];
    GLOBAL_INV (), Vmem, IMM | HINT [Gfx12: Global 0x2b];
    GLOBAL_WB (), Vmem, IMM | HINT [Gfx12: Global 0x2c];
    GLOBAL_WBINV (), Vmem, IMM | HINT [Gfx12: Global 0x4f];
    V_NOP (), Valu, HINT [Gfx6: Vop1 0x00];
    V_CLREXCP (), Valu, HINT | CODE_ONLY [Gfx6: Vop1 0x41, Gfx8: 0x35, Gfx11: _];
    V_PIPEFLUSH (), Valu, HINT | CODE_ONLY [Gfx10: Vop1 0x1b];

    // Accesses to memory that are not products of a space and an access.
    S_SCRATCH_LOAD_DWORD () -> U32, Smem, LOADS | CODE_ONLY
        [Gfx9: Smem 0x05, Gfx10: Smem 0x05, Gfx10_3: _];
    S_SCRATCH_LOAD_DWORDX2 () -> U64, Smem, LOADS | CODE_ONLY
        [Gfx9: Smem 0x06, Gfx10: Smem 0x06, Gfx10_3: _];
    S_SCRATCH_LOAD_DWORDX4 () -> Dwords(4), Smem, LOADS | CODE_ONLY
        [Gfx9: Smem 0x07, Gfx10: Smem 0x07, Gfx10_3: _];
    S_SCRATCH_STORE_DWORD (U32), Smem, STORES | CODE_ONLY
        [Gfx9: Smem 0x15, Gfx10: Smem 0x15, Gfx10_3: _];
    S_SCRATCH_STORE_DWORDX2 (U64), Smem, STORES | CODE_ONLY
        [Gfx9: Smem 0x16, Gfx10: Smem 0x16, Gfx10_3: _];
    S_SCRATCH_STORE_DWORDX4 (Dwords(4)), Smem, STORES | CODE_ONLY
        [Gfx9: Smem 0x17, Gfx10: Smem 0x17, Gfx10_3: _];
    BUFFER_LOAD_FORMAT_D16_HI_X () -> U32, Vmem, LOADS | MERGES | CODE_ONLY
        [Gfx9: Mubuf 0x26, Gfx10: Mubuf 0x26, Gfx11: 0x26 "buffer_load_d16_hi_format_x"];
    BUFFER_STORE_FORMAT_D16_HI_X (U32), Vmem, STORES | CODE_ONLY
        [Gfx9: Mubuf 0x27, Gfx10: Mubuf 0x27, Gfx11: 0x27 "buffer_store_d16_hi_format_x"];
    BUFFER_STORE_LDS_DWORD (), Vmem, STORES | READS_M0 | NO_ADDRESS | CODE_ONLY
        [Gfx8: Mubuf 0x3d, Gfx942: _];
    GLOBAL_LOAD_DWORD_ADDTID () -> U32, Vmem, LOADS | NO_ADDRESS | CODE_ONLY
        [Gfx10_3: Global 0x16, Gfx11: 0x28 "global_load_addtid_b32"];
    GLOBAL_STORE_DWORD_ADDTID (U32), Vmem, STORES | NO_ADDRESS | CODE_ONLY
        [Gfx10_3: Global 0x17, Gfx11: 0x29 "global_store_addtid_b32"];
    GLOBAL_LOAD_TR_B64 () -> Spread(2), Vmem, LOADS | CROSS_LANE [Gfx12: Global 0x58];
    GLOBAL_LOAD_TR_B128 () -> Spread(4), Vmem, LOADS | CROSS_LANE [Gfx12: Global 0x57];
    GLOBAL_LOAD_BLOCK () -> Dwords(32), Vmem, LOADS | READS_M0 | MERGES | CODE_ONLY
        [Gfx12: Global 0x53];
    SCRATCH_LOAD_BLOCK () -> Dwords(32), Vmem, LOADS | READS_M0 | MERGES | CODE_ONLY
        [Gfx12: Scratch 0x53];
    GLOBAL_STORE_BLOCK (Dwords(32)), Vmem, STORES | READS_M0 | CODE_ONLY [Gfx12: Global 0x54];
    SCRATCH_STORE_BLOCK (Dwords(32)), Vmem, STORES | READS_M0 | CODE_ONLY [Gfx12: Scratch 0x54];
    GLOBAL_ATOMIC_ORDERED_ADD_B64 (U64), Vmem, LOADS | STORES | CODE_ONLY [Gfx12: Global 0x73];
    GLOBAL_ATOMIC_ORDERED_ADD_B64_RTN (U64) -> U64, Vmem, LOADS | STORES | CODE_ONLY
        [Gfx12: Global 0x73 "global_atomic_ordered_add_b64"];
    DS_NOP (), Lds, HINT | NO_ADDRESS | CODE_ONLY [Gfx7: Ds 0x14];
    DS_WRXCHG2_RTN_B32 (U32, U32) -> U64, Lds, LOADS | STORES
        [Gfx6: Ds 0x2e, Gfx11: 0x2e "ds_storexchg_2addr_rtn_b32"];
    DS_WRXCHG2ST64_RTN_B32 (U32, U32) -> U64, Lds, LOADS | STORES
        [Gfx6: Ds 0x2f, Gfx11: 0x2f "ds_storexchg_2addr_stride64_rtn_b32"];
    DS_WRXCHG2_RTN_B64 (U64, U64) -> Dwords(4), Lds, LOADS | STORES
        [Gfx6: Ds 0x6e, Gfx11: 0x6e "ds_storexchg_2addr_rtn_b64"];
    DS_WRXCHG2ST64_RTN_B64 (U64, U64) -> Dwords(4), Lds, LOADS | STORES
        [Gfx6: Ds 0x6f, Gfx11: 0x6f "ds_storexchg_2addr_stride64_rtn_b64"];
    DS_WRAP_RTN_B32 (U32, U32) -> U32, Lds, LOADS | STORES | CODE_ONLY [Gfx7: Ds 0x34, Gfx12: _];
    DS_CONDXCHG32_RTN_B64 (U64) -> U64, Lds, LOADS | STORES | CODE_ONLY [Gfx7: Ds 0x7e];
    DS_READ_ADDTID_B32 () -> U32, Lds, LOADS | READS_M0 | NO_ADDRESS | CODE_ONLY
        [Gfx9: Ds 0xb6, Gfx10: Ds 0xb1, Gfx11: 0xb1 "ds_load_addtid_b32"];
    DS_WRITE_ADDTID_B32 (U32), Lds, STORES | READS_M0 | NO_ADDRESS | CODE_ONLY
        [Gfx9: Ds 0x1d, Gfx10: Ds 0xb0, Gfx11: 0xb0 "ds_store_addtid_b32"];
    DS_READ_B64_TR_B4 () -> U64, Lds, LOADS | CROSS_LANE [Gfx950: Ds 0xe0];
    DS_READ_B64_TR_B8 () -> U64, Lds, LOADS | CROSS_LANE [Gfx950: Ds 0xe2];
    DS_READ_B64_TR_B16 () -> U64, Lds, LOADS | CROSS_LANE [Gfx950: Ds 0xe3];
    DS_READ_B96_TR_B6 () -> Dwords(3), Lds, LOADS | CROSS_LANE [Gfx950: Ds 0xe1];
    DS_ADD_SRC2_U32 (), Lds, LOADS | STORES | CODE_ONLY [Gfx6: Ds 0x80, Gfx90a: _, Gfx10_3: _];
    DS_ADD_SRC2_U64 (), Lds, LOADS | STORES | CODE_ONLY [Gfx6: Ds 0xc0, Gfx90a: _, Gfx10_3: _];
    DS_SUB_SRC2_U32 (), Lds, LOADS | STORES | CODE_ONLY [Gfx6: Ds 0x81, Gfx90a: _, Gfx10_3: _];
    DS_SUB_SRC2_U64 (), Lds, LOADS | STORES | CODE_ONLY [Gfx6: Ds 0xc1, Gfx90a: _, Gfx10_3: _];
    DS_RSUB_SRC2_U32 (), Lds, LOADS | STORES | CODE_ONLY [Gfx6: Ds 0x82, Gfx90a: _, Gfx10_3: _];
    DS_RSUB_SRC2_U64 (), Lds, LOADS | STORES | CODE_ONLY [Gfx6: Ds 0xc2, Gfx90a: _, Gfx10_3: _];
    DS_INC_SRC2_U32 (), Lds, LOADS | STORES | CODE_ONLY [Gfx6: Ds 0x83, Gfx90a: _, Gfx10_3: _];
    DS_INC_SRC2_U64 (), Lds, LOADS | STORES | CODE_ONLY [Gfx6: Ds 0xc3, Gfx90a: _, Gfx10_3: _];
    DS_DEC_SRC2_U32 (), Lds, LOADS | STORES | CODE_ONLY [Gfx6: Ds 0x84, Gfx90a: _, Gfx10_3: _];
    DS_DEC_SRC2_U64 (), Lds, LOADS | STORES | CODE_ONLY [Gfx6: Ds 0xc4, Gfx90a: _, Gfx10_3: _];
    DS_MIN_SRC2_U32 (), Lds, LOADS | STORES | CODE_ONLY [Gfx6: Ds 0x87, Gfx90a: _, Gfx10_3: _];
    DS_MIN_SRC2_U64 (), Lds, LOADS | STORES | CODE_ONLY [Gfx6: Ds 0xc7, Gfx90a: _, Gfx10_3: _];
    DS_MAX_SRC2_U32 (), Lds, LOADS | STORES | CODE_ONLY [Gfx6: Ds 0x88, Gfx90a: _, Gfx10_3: _];
    DS_MAX_SRC2_U64 (), Lds, LOADS | STORES | CODE_ONLY [Gfx6: Ds 0xc8, Gfx90a: _, Gfx10_3: _];
    DS_MIN_SRC2_I32 (), Lds, LOADS | STORES | CODE_ONLY [Gfx6: Ds 0x85, Gfx90a: _, Gfx10_3: _];
    DS_MIN_SRC2_I64 (), Lds, LOADS | STORES | CODE_ONLY [Gfx6: Ds 0xc5, Gfx90a: _, Gfx10_3: _];
    DS_MIN_SRC2_F32 (), Lds, LOADS | STORES | CODE_ONLY [Gfx6: Ds 0x92, Gfx90a: _, Gfx10_3: _];
    DS_MIN_SRC2_F64 (), Lds, LOADS | STORES | CODE_ONLY [Gfx6: Ds 0xd2, Gfx90a: _, Gfx10_3: _];
    DS_MAX_SRC2_I32 (), Lds, LOADS | STORES | CODE_ONLY [Gfx6: Ds 0x86, Gfx90a: _, Gfx10_3: _];
    DS_MAX_SRC2_I64 (), Lds, LOADS | STORES | CODE_ONLY [Gfx6: Ds 0xc6, Gfx90a: _, Gfx10_3: _];
    DS_MAX_SRC2_F32 (), Lds, LOADS | STORES | CODE_ONLY [Gfx6: Ds 0x93, Gfx90a: _, Gfx10_3: _];
    DS_MAX_SRC2_F64 (), Lds, LOADS | STORES | CODE_ONLY [Gfx6: Ds 0xd3, Gfx90a: _, Gfx10_3: _];
    DS_AND_SRC2_B32 (), Lds, LOADS | STORES | CODE_ONLY [Gfx6: Ds 0x89, Gfx90a: _, Gfx10_3: _];
    DS_AND_SRC2_B64 (), Lds, LOADS | STORES | CODE_ONLY [Gfx6: Ds 0xc9, Gfx90a: _, Gfx10_3: _];
    DS_OR_SRC2_B32 (), Lds, LOADS | STORES | CODE_ONLY [Gfx6: Ds 0x8a, Gfx90a: _, Gfx10_3: _];
    DS_OR_SRC2_B64 (), Lds, LOADS | STORES | CODE_ONLY [Gfx6: Ds 0xca, Gfx90a: _, Gfx10_3: _];
    DS_XOR_SRC2_B32 (), Lds, LOADS | STORES | CODE_ONLY [Gfx6: Ds 0x8b, Gfx90a: _, Gfx10_3: _];
    DS_XOR_SRC2_B64 (), Lds, LOADS | STORES | CODE_ONLY [Gfx6: Ds 0xcb, Gfx90a: _, Gfx10_3: _];
    DS_WRITE_SRC2_B32 (), Lds, LOADS | STORES | CODE_ONLY [Gfx6: Ds 0x8d, Gfx90a: _, Gfx10_3: _];
    DS_WRITE_SRC2_B64 (), Lds, LOADS | STORES | CODE_ONLY [Gfx6: Ds 0xcd, Gfx90a: _, Gfx10_3: _];
    DS_ADD_SRC2_F32 (), Lds, LOADS | STORES | CODE_ONLY
        [Gfx8: Ds 0x95, Gfx90a: _, Gfx10: Ds 0x95, Gfx10_3: _];
    DS_BVH_STACK_RTN_B32 (U32, Dwords(4)) -> U32, Lds, LOADS | STORES | CODE_ONLY
        [Gfx11: Ds 0xad, Gfx12: _];
    DS_BVH_STACK_PUSH4_POP1_RTN_B32 (U32, Dwords(4)) -> U32, Lds, LOADS | STORES | CODE_ONLY
        [Gfx12: Ds 0xe0];
    DS_BVH_STACK_PUSH8_POP1_RTN_B32 (U32, Dwords(8)) -> U32, Lds, LOADS | STORES | CODE_ONLY
        [Gfx12: Ds 0xe1];
    DS_BVH_STACK_PUSH8_POP2_RTN_B64 (U32, Dwords(8)) -> U64, Lds, LOADS | STORES | CODE_ONLY
        [Gfx12: Ds 0xe2];

    // The global data share.
    DS_GWS_INIT (), Lds, GDS_ONLY | EFFECT | CODE_ONLY [Gfx6: Ds 0x19, Gfx8: 0x99, Gfx12: _];
    DS_GWS_SEMA_BR (), Lds, GDS_ONLY | EFFECT | CODE_ONLY [Gfx6: Ds 0x1b, Gfx8: 0x9b, Gfx12: _];
    DS_GWS_BARRIER (), Lds, GDS_ONLY | EFFECT | CODE_ONLY [Gfx6: Ds 0x1d, Gfx8: 0x9d, Gfx12: _];
    DS_GWS_SEMA_V (), Lds, GDS_ONLY | NO_ADDRESS | EFFECT | CODE_ONLY
        [Gfx6: Ds 0x1a, Gfx8: 0x9a, Gfx12: _];
    DS_GWS_SEMA_P (), Lds, GDS_ONLY | NO_ADDRESS | EFFECT | CODE_ONLY
        [Gfx6: Ds 0x1c, Gfx8: 0x9c, Gfx12: _];
    DS_GWS_SEMA_RELEASE_ALL (), Lds, GDS_ONLY | NO_ADDRESS | EFFECT | CODE_ONLY
        [Gfx7: Ds 0x18, Gfx8: 0x98, Gfx12: _];
    DS_ORDERED_COUNT () -> U32, Lds, GDS_ONLY | EFFECT | CODE_ONLY
        [Gfx6: Ds 0x3f, Gfx8: 0xbf, Gfx90a: _, Gfx12: _];
    DS_ADD_GS_REG_RTN (U32) -> U64, Lds, GDS_ONLY | NO_ADDRESS | EFFECT | CODE_ONLY
        [Gfx11: Ds 0x7a, Gfx12: _];
    DS_SUB_GS_REG_RTN (U32) -> U64, Lds, GDS_ONLY | NO_ADDRESS | EFFECT | CODE_ONLY
        [Gfx11: Ds 0x7b, Gfx12: _];

    // Vector moves and selects.
    V_MOV_B32 (U32) -> U32, Valu [Gfx6: Vop1 0x01];
    V_MOV_B16 (U16) -> U16, Valu [Gfx11: Vop1 0x1c];
    V_MOV_B64 (U64) -> U64, Valu [Gfx942: Vop1 0x38];
    V_ACCVGPR_READ_B32 (U32) -> U32, Valu [Gfx908: Vop3p 0x58];
    V_ACCVGPR_WRITE_B32 (U32) -> U32, Valu [Gfx908: Vop3p 0x59];
    V_ACCVGPR_MOV_B32 (U32) -> U32, Valu, ONE_FORM [Gfx90a: Vop1 0x52];
    V_CNDMASK_B32 (U32, U32, Mask) -> U32, Valu, SIGN_MODS [Gfx6: Vop2 0x00, Gfx10: 0x01];
    V_CNDMASK_B16 (U16, U16, Mask) -> U16, Valu, SIGN_MODS [Gfx11: Vop3 0x25d];
    V_CNDMASK_B64 (U64, U64, Mask) -> U64, Wide, ONE_FORM [];
    V_MOVRELD_B32 (U32) -> U32, Valu, READS_M0 | RELATIVE_DST
        [Gfx6: Vop1 0x42, Gfx8: 0x36, Gfx9: _];
    V_MOVRELS_B32 (U32) -> U32, Valu, READS_M0 | RELATIVE_SRC
        [Gfx6: Vop1 0x43, Gfx8: 0x37, Gfx9: _];
    V_MOVRELSD_B32 (U32) -> U32, Valu, READS_M0 | RELATIVE_SRC | RELATIVE_DST
        [Gfx6: Vop1 0x44, Gfx8: 0x38, Gfx9: _];
    V_MOVRELSD_2_B32 (U32) -> U32, Valu, READS_M0 | RELATIVE_SRC | RELATIVE_DST | CODE_ONLY
        [Gfx10: Vop1 0x48];
    V_SWAPREL_B32 (U32) -> U32, Valu, READS_M0 | RELATIVE_SRC | SWAPS | ONE_FORM | CODE_ONLY
        [Gfx10: Vop1 0x68];
    V_SWAP_B32 (U32) -> U32, Valu, SWAPS | ONE_FORM [Gfx9: Vop1 0x51, Gfx10: Vop1 0x65];
    V_SWAP_B16 (U16) -> U16, Valu, SWAPS | ONE_FORM [Gfx11: Vop1 0x66];

    // Across lanes.
    V_READFIRSTLANE_B32 (U32) -> U32, Valu, CROSS_LANE | SCALAR_DST | ONE_FORM [Gfx6: Vop1 0x02];
    V_READLANE_B32 (U32, U32) -> U32, Valu, CROSS_LANE | SCALAR_DST | IGNORES_EXEC | ONE_FORM
        [Gfx6: Vop2 0x01, Gfx8: Vop3 0x289, Gfx10: Vop3 0x360];
    V_WRITELANE_B32 (U32, U32) -> U32, Valu, CROSS_LANE | MERGES | IGNORES_EXEC | ONE_FORM
        [Gfx6: Vop2 0x02, Gfx8: Vop3 0x28a, Gfx10: Vop3 0x361];
    V_PERMLANE16_B32 (U32, U32, U32) -> U32, Valu, CROSS_LANE | MERGES | OP_SEL
        [Gfx10: Vop3 0x377, Gfx11: 0x25b];
    V_PERMLANEX16_B32 (U32, U32, U32) -> U32, Valu, CROSS_LANE | MERGES | OP_SEL
        [Gfx10: Vop3 0x378, Gfx11: 0x25c];
    V_PERMLANE16_VAR_B32 (U32, U32) -> U32, Valu, CROSS_LANE | MERGES | OP_SEL [Gfx12: Vop3 0x30f];
    V_PERMLANEX16_VAR_B32 (U32, U32) -> U32, Valu, CROSS_LANE | MERGES | OP_SEL [Gfx12: Vop3 0x310];
    V_PERMLANE64_B32 (U32) -> U32, Valu, CROSS_LANE | ONE_FORM [Gfx11: Vop1 0x67];
    V_PERMLANE16_SWAP_B32 (U32) -> U32, Valu, CROSS_LANE | SWAPS [Gfx950: Vop1 0x59];
    V_PERMLANE32_SWAP_B32 (U32) -> U32, Valu, CROSS_LANE | SWAPS [Gfx950: Vop1 0x5a];
    V_MBCNT_LO_U32_B32 (U32, U32) -> U32, Valu, CROSS_LANE
        [Gfx6: Vop2 0x23, Gfx8: Vop3 0x28c, Gfx10: Vop3 0x365, Gfx11: 0x31f];
    V_MBCNT_HI_U32_B32 (U32, U32) -> U32, Valu, CROSS_LANE
        [Gfx6: Vop2 0x24, Gfx8: Vop3 0x28d, Gfx10: Vop3 0x366, Gfx11: 0x320];
    DS_SWIZZLE_B32 () -> U32, Lds, CROSS_LANE [Gfx6: Ds 0x35, Gfx8: 0x3d];
    DS_PERMUTE_B32 (U32) -> U32, Lds, CROSS_LANE [Gfx8: Ds 0x3e, Gfx10: Ds 0xb2];
    DS_BPERMUTE_B32 (U32) -> U32, Lds, CROSS_LANE [Gfx8: Ds 0x3f, Gfx10: Ds 0xb3];
    DS_BPERMUTE_FI_B32 (U32) -> U32, Lds, CROSS_LANE [Gfx12: Ds 0xcd];
    DS_CONSUME () -> U32, Lds, CROSS_LANE | READS_M0 | LOADS | STORES | NO_ADDRESS
        [Gfx6: Ds 0x3d, Gfx8: 0xbd];
    DS_APPEND () -> U32, Lds, CROSS_LANE | READS_M0 | LOADS | STORES | NO_ADDRESS
        [Gfx6: Ds 0x3e, Gfx8: 0xbe];

    // 32-bit integer arithmetic.
    V_ADD_CO_U32 (U32, U32) -> U32, Valu, CARRY | CLAMP | COMMUTES
        [Gfx6: Vop2 0x25 "v_add_i32", Gfx8: 0x19 "v_add_u32", Gfx9: 0x19 "v_add_co_u32",
         Gfx10: Vop3 0x30f "v_add_co_u32", Gfx11: 0x300];
    V_SUB_CO_U32 (U32, U32) -> U32, Valu, CARRY | CLAMP
        [Gfx6: Vop2 0x26 "v_sub_i32", Gfx8: 0x1a "v_sub_u32", Gfx9: 0x1a "v_sub_co_u32",
         Gfx10: Vop3 0x310 "v_sub_co_u32", Gfx11: 0x301];
    V_SUBREV_CO_U32 (U32, U32) -> U32, Valu, CARRY | CLAMP
        [Gfx6: Vop2 0x27 "v_subrev_i32", Gfx8: 0x1b "v_subrev_u32", Gfx9: 0x1b "v_subrev_co_u32",
         Gfx10: Vop3 0x319 "v_subrev_co_u32", Gfx11: 0x302];
    V_ADDC_U32 (U32, U32, Mask) -> U32, Valu, CARRY | CLAMP | COMMUTES
        [Gfx6: Vop2 0x28, Gfx8: 0x1c, Gfx9: 0x1c "v_addc_co_u32", Gfx10: 0x28 "v_add_co_ci_u32",
         Gfx11: 0x20];
    V_SUBB_U32 (U32, U32, Mask) -> U32, Valu, CARRY | CLAMP
        [Gfx6: Vop2 0x29, Gfx8: 0x1d, Gfx9: 0x1d "v_subb_co_u32", Gfx10: 0x29 "v_sub_co_ci_u32",
         Gfx11: 0x21];
    V_SUBBREV_U32 (U32, U32, Mask) -> U32, Valu, CARRY | CLAMP
        [Gfx6: Vop2 0x2a, Gfx8: 0x1e, Gfx9: 0x1e "v_subbrev_co_u32",
         Gfx10: 0x2a "v_subrev_co_ci_u32", Gfx11: 0x22];
    V_ADD_U32 (U32, U32) -> U32, Valu, CLAMP | COMMUTES
        [Gfx9: Vop2 0x34, Gfx10: Vop2 0x25 "v_add_nc_u32"];
    V_SUB_U32 (U32, U32) -> U32, Valu, CLAMP [Gfx9: Vop2 0x35, Gfx10: Vop2 0x26 "v_sub_nc_u32"];
    V_SUBREV_U32 (U32, U32) -> U32, Valu, CLAMP
        [Gfx9: Vop2 0x36, Gfx10: Vop2 0x27 "v_subrev_nc_u32"];
    V_ADD_I32 (I32, I32) -> I32, Valu, CLAMP | COMMUTES
        [Gfx9: Vop3 0x29c, Gfx10: Vop3 0x37f "v_add_nc_i32", Gfx11: 0x326];
    V_SUB_I32 (I32, I32) -> I32, Valu, CLAMP
        [Gfx9: Vop3 0x29d, Gfx10: Vop3 0x376 "v_sub_nc_i32", Gfx11: 0x325];
    V_ADD3_U32 (U32, U32, U32) -> U32, Valu, COMMUTES
        [Gfx9: Vop3 0x1ff, Gfx10: Vop3 0x36d, Gfx11: 0x255];
    V_XAD_U32 (U32, U32, U32) -> U32, Valu, COMMUTES
        [Gfx9: Vop3 0x1f3, Gfx10: Vop3 0x345, Gfx11: 0x245];
    V_LSHL_ADD_U32 (U32, U32, U32) -> U32, Valu [Gfx9: Vop3 0x1fd, Gfx10: Vop3 0x346, Gfx11: 0x246];
    V_ADD_LSHL_U32 (U32, U32, U32) -> U32, Valu, COMMUTES
        [Gfx9: Vop3 0x1fe, Gfx10: Vop3 0x347, Gfx11: 0x247];
    V_MUL_I32_I24 (I32, I32) -> I32, Valu, CLAMP | COMMUTES [Gfx6: Vop2 0x09, Gfx8: 0x06];
    V_MUL_HI_I32_I24 (I32, I32) -> I32, Valu, COMMUTES [Gfx6: Vop2 0x0a, Gfx8: 0x07];
    V_MUL_U32_U24 (U32, U32) -> U32, Valu, CLAMP | COMMUTES [Gfx6: Vop2 0x0b, Gfx8: 0x08];
    V_MUL_HI_U32_U24 (U32, U32) -> U32, Valu, COMMUTES [Gfx6: Vop2 0x0c, Gfx8: 0x09];
    V_MAD_I32_I24 (I32, I32, I32) -> I32, Valu, CLAMP | COMMUTES
        [Gfx6: Vop3 0x142, Gfx8: 0x1c2, Gfx11: 0x20a];
    V_MAD_U32_U24 (U32, U32, U32) -> U32, Valu, CLAMP | COMMUTES
        [Gfx6: Vop3 0x143, Gfx8: 0x1c3, Gfx11: 0x20b];
    V_MAD_U32 (U32, U32, U32) -> U32, Multiply, COMMUTES [];
    V_MUL_LO_U32 (U32, U32) -> U32, Multiply, COMMUTES
        [Gfx6: Vop3 0x169, Gfx8: 0x285, Gfx11: 0x32c];
    V_MUL_HI_U32 (U32, U32) -> U32, Multiply, COMMUTES
        [Gfx6: Vop3 0x16a, Gfx8: 0x286, Gfx11: 0x32d];
    V_MUL_LO_I32 (I32, I32) -> I32, Multiply, COMMUTES [Gfx6: Vop3 0x16b, Gfx8: _, Gfx10_3: _];
    V_MUL_HI_I32 (I32, I32) -> I32, Multiply, COMMUTES
        [Gfx6: Vop3 0x16c, Gfx8: 0x287, Gfx11: 0x32e];
    V_MIN_I32 (I32, I32) -> I32, Valu, COMMUTES [Gfx6: Vop2 0x11, Gfx8: 0x0c];
    V_MAX_I32 (I32, I32) -> I32, Valu, COMMUTES [Gfx6: Vop2 0x12, Gfx8: 0x0d];
    V_MIN_U32 (U32, U32) -> U32, Valu, COMMUTES [Gfx6: Vop2 0x13, Gfx8: 0x0e];
    V_MAX_U32 (U32, U32) -> U32, Valu, COMMUTES [Gfx6: Vop2 0x14, Gfx8: 0x0f];
    V_MIN3_I32 (I32, I32, I32) -> I32, Valu, COMMUTES [Gfx6: Vop3 0x152, Gfx8: 0x1d1, Gfx11: 0x21a];
    V_MIN3_U32 (U32, U32, U32) -> U32, Valu, COMMUTES [Gfx6: Vop3 0x153, Gfx8: 0x1d2, Gfx11: 0x21b];
    V_MAX3_I32 (I32, I32, I32) -> I32, Valu, COMMUTES [Gfx6: Vop3 0x155, Gfx8: 0x1d4, Gfx11: 0x21d];
    V_MAX3_U32 (U32, U32, U32) -> U32, Valu, COMMUTES [Gfx6: Vop3 0x156, Gfx8: 0x1d5, Gfx11: 0x21e];
    V_MED3_I32 (I32, I32, I32) -> I32, Valu, COMMUTES [Gfx6: Vop3 0x158, Gfx8: 0x1d7, Gfx11: 0x220];
    V_MED3_U32 (U32, U32, U32) -> U32, Valu, COMMUTES [Gfx6: Vop3 0x159, Gfx8: 0x1d8, Gfx11: 0x221];
    V_MINMAX_I32 (I32, I32, I32) -> I32, Valu, COMMUTES [Gfx11: Vop3 0x265];
    V_MINMAX_U32 (U32, U32, U32) -> U32, Valu, COMMUTES [Gfx11: Vop3 0x263];
    V_MAXMIN_I32 (I32, I32, I32) -> I32, Valu, COMMUTES [Gfx11: Vop3 0x264];
    V_MAXMIN_U32 (U32, U32, U32) -> U32, Valu, COMMUTES [Gfx11: Vop3 0x262];
    V_ADD_MIN_I32 (I32, I32, I32) -> I32, Valu, CLAMP [];
    V_ADD_MIN_U32 (U32, U32, U32) -> U32, Valu, CLAMP [];
    V_ADD_MAX_I32 (I32, I32, I32) -> I32, Valu, CLAMP [];
    V_ADD_MAX_U32 (U32, U32, U32) -> U32, Valu, CLAMP [];
    V_LERP_U8 (U32, U32, U32) -> U32, Valu [Gfx6: Vop3 0x14d, Gfx8: 0x1cd, Gfx11: 0x215];
    V_SAD_U8 (U32, U32, U32) -> U32, Valu, CLAMP | COMMUTES
        [Gfx6: Vop3 0x15a, Gfx8: 0x1d9, Gfx11: 0x222];
    V_SAD_HI_U8 (U32, U32, U32) -> U32, Valu, CLAMP | COMMUTES
        [Gfx6: Vop3 0x15b, Gfx8: 0x1da, Gfx11: 0x223];
    V_SAD_U16 (U32, U32, U32) -> U32, Valu, CLAMP | COMMUTES
        [Gfx6: Vop3 0x15c, Gfx8: 0x1db, Gfx11: 0x224];
    V_SAD_U32 (U32, U32, U32) -> U32, Valu, CLAMP | COMMUTES
        [Gfx6: Vop3 0x15d, Gfx8: 0x1dc, Gfx11: 0x225];
    V_MSAD_U8 (U32, U32, U32) -> U32, Valu, CLAMP [Gfx6: Vop3 0x171, Gfx8: 0x1e4, Gfx11: 0x239];
    V_QSAD_PK_U16_U8 (U64, U32, U64) -> U64, Multiply, CLAMP
        [Gfx7: Vop3 0x172, Gfx8: 0x1e5, Gfx11: 0x23a];
    V_MQSAD_PK_U16_U8 (U64, U32, U64) -> U64, Multiply, CLAMP
        [Gfx6: Vop3 0x173, Gfx8: 0x1e6, Gfx11: 0x23b];
    V_MQSAD_U32_U8 (U64, U32, Dwords(4)) -> Dwords(4), Multiply, CLAMP
        [Gfx7: Vop3 0x175, Gfx8: 0x1e7, Gfx11: 0x23d];
    V_PRNG_B32 (U32) -> U32, Valu [Gfx950: Vop1 0x58];
    V_SCREEN_PARTITION_4SE_B32 (U32) -> U32, Valu, CODE_ONLY [Gfx9: Vop1 0x37];

    // Bits.
    V_NOT_B32 (U32) -> U32, Valu [Gfx6: Vop1 0x37, Gfx8: 0x2b];
    V_BFREV_B32 (U32) -> U32, Valu [Gfx6: Vop1 0x38, Gfx8: 0x2c];
    V_FFBH_U32 (U32) -> U32, Valu [Gfx6: Vop1 0x39, Gfx8: 0x2d, Gfx11: 0x39 "v_clz_i32_u32"];
    V_FFBL_B32 (U32) -> U32, Valu [Gfx6: Vop1 0x3a, Gfx8: 0x2e, Gfx11: 0x3a "v_ctz_i32_b32"];
    V_FFBH_I32 (I32) -> I32, Valu [Gfx6: Vop1 0x3b, Gfx8: 0x2f, Gfx11: 0x3b "v_cls_i32"];
    V_BCNT_U32_B32 (U32, U32) -> U32, Valu
        [Gfx6: Vop2 0x22, Gfx8: Vop3 0x28b, Gfx10: Vop3 0x364, Gfx11: 0x31e];
    V_LSHR_B32 (U32, U32) -> U32, Valu [Gfx6: Vop2 0x15, Gfx8: _, Gfx10: _];
    V_LSHRREV_B32 (U32, U32) -> U32, Valu [Gfx6: Vop2 0x16, Gfx8: 0x10, Gfx11: 0x19];
    V_ASHR_I32 (I32, U32) -> I32, Valu [Gfx6: Vop2 0x17, Gfx8: _, Gfx10: _];
    V_ASHRREV_I32 (U32, I32) -> I32, Valu [Gfx6: Vop2 0x18, Gfx8: 0x11, Gfx11: 0x1a];
    V_LSHL_B32 (U32, U32) -> U32, Valu [Gfx6: Vop2 0x19, Gfx8: _, Gfx10: _];
    V_LSHLREV_B32 (U32, U32) -> U32, Valu [Gfx6: Vop2 0x1a, Gfx8: 0x12, Gfx11: 0x18];
    V_AND_B32 (U32, U32) -> U32, Valu, COMMUTES [Gfx6: Vop2 0x1b, Gfx8: 0x13];
    V_OR_B32 (U32, U32) -> U32, Valu, COMMUTES [Gfx6: Vop2 0x1c, Gfx8: 0x14];
    V_XOR_B32 (U32, U32) -> U32, Valu, COMMUTES [Gfx6: Vop2 0x1d, Gfx8: 0x15];
    V_XNOR_B32 (U32, U32) -> U32, Valu, COMMUTES [Gfx906: Vop2 0x3d, Gfx10: Vop2 0x1e];
    V_BFM_B32 (U32, U32) -> U32, Valu
        [Gfx6: Vop2 0x1e, Gfx8: Vop3 0x293, Gfx10: Vop3 0x363, Gfx11: 0x31d];
    V_BFE_U32 (U32, U32, U32) -> U32, Valu [Gfx6: Vop3 0x148, Gfx8: 0x1c8, Gfx11: 0x210];
    V_BFE_I32 (I32, U32, U32) -> I32, Valu [Gfx6: Vop3 0x149, Gfx8: 0x1c9, Gfx11: 0x211];
    V_BFI_B32 (U32, U32, U32) -> U32, Valu [Gfx6: Vop3 0x14a, Gfx8: 0x1ca, Gfx11: 0x212];
    V_ALIGNBIT_B32 (U32, U32, U32) -> U32, Valu [Gfx6: Vop3 0x14e, Gfx8: 0x1ce, Gfx11: 0x216];
    V_ALIGNBYTE_B32 (U32, U32, U32) -> U32, Valu [Gfx6: Vop3 0x14f, Gfx8: 0x1cf, Gfx11: 0x217];
    V_PERM_B32 (U32, U32, U32) -> U32, Valu [Gfx8: Vop3 0x1ed, Gfx10: Vop3 0x344, Gfx11: 0x244];
    V_XOR3_B32 (U32, U32, U32) -> U32, Valu, COMMUTES [Gfx10: Vop3 0x178, Gfx11: 0x240];
    V_OR3_B32 (U32, U32, U32) -> U32, Valu, COMMUTES
        [Gfx9: Vop3 0x202, Gfx10: Vop3 0x372, Gfx11: 0x258];
    V_AND_OR_B32 (U32, U32, U32) -> U32, Valu, COMMUTES
        [Gfx9: Vop3 0x201, Gfx10: Vop3 0x371, Gfx11: 0x257];
    V_LSHL_OR_B32 (U32, U32, U32) -> U32, Valu [Gfx9: Vop3 0x200, Gfx10: Vop3 0x36f, Gfx11: 0x256];
    V_BITOP3_B32 (U32, U32, U32) -> U32, Valu, IMM [Gfx950: Vop3 0x234];
    V_BITOP3_B16 (U16, U16, U16) -> U16, Valu, IMM | OP_SEL [Gfx950: Vop3 0x233];

    // 64-bit integers.
    V_LSHL_B64 (U64, U32) -> U64, Wide [Gfx6: Vop3 0x161, Gfx8: _, Gfx10: _];
    V_LSHR_B64 (U64, U32) -> U64, Wide [Gfx6: Vop3 0x162, Gfx8: _, Gfx10: _];
    V_ASHR_I64 (I64, U32) -> I64, Wide [Gfx6: Vop3 0x163, Gfx8: _, Gfx10: _];
    V_LSHLREV_B64 (U32, U64) -> U64, Wide
        [Gfx8: Vop3 0x28f, Gfx10: Vop3 0x2ff, Gfx11: 0x33c, Gfx12: Vop2 0x1f];
    V_LSHRREV_B64 (U32, U64) -> U64, Wide [Gfx8: Vop3 0x290, Gfx10: Vop3 0x300, Gfx11: 0x33d];
    V_ASHRREV_I64 (U32, I64) -> I64, Wide [Gfx8: Vop3 0x291, Gfx10: Vop3 0x301, Gfx11: 0x33e];
    V_ADD_U64 (U64, U64) -> U64, Wide, CLAMP | COMMUTES [];
    V_SUB_U64 (U64, U64) -> U64, Wide, CLAMP [];
    V_LSHL_ADD_U64 (U64, U32, U64) -> U64, Wide [Gfx942: Vop3 0x208];
    V_MUL_U64 (U64, U64) -> U64, Multiply, COMMUTES [];
    V_MIN_I64 (I64, I64) -> I64, Wide, COMMUTES [];
    V_MIN_U64 (U64, U64) -> U64, Wide, COMMUTES [];
    V_MAX_I64 (I64, I64) -> I64, Wide, COMMUTES [];
    V_MAX_U64 (U64, U64) -> U64, Wide, COMMUTES [];
    V_MAD_NC_U64_U32 (U32, U32, U64) -> U64, Multiply, CLAMP [];
    V_MAD_NC_I64_I32 (I32, I32, I64) -> I64, Multiply, CLAMP [];
    V_MAD_U64_U32 (U32, U32, U64) -> U64, Multiply, CARRY | CLAMP | COMMUTES
        [Gfx7: Vop3 0x176, Gfx8: 0x1e8, Gfx11: 0x2fe, Gfx12: 0x2fe "v_mad_co_u64_u32"];
    V_MAD_I64_I32 (I32, I32, I64) -> I64, Multiply, CARRY | CLAMP | COMMUTES
        [Gfx7: Vop3 0x177, Gfx8: 0x1e9, Gfx11: 0x2ff, Gfx12: 0x2ff "v_mad_co_i64_i32"];

    // 16-bit integers.
    V_ADD_U16 or V_ADD_NC_U16 (U16, U16) -> U16, Valu, CLAMP | OP_SEL | COMMUTES
        [Gfx8: Vop2 0x26, Gfx10: Vop3 0x303 "v_add_nc_u16"];
    V_SUB_U16 or V_SUB_NC_U16 (U16, U16) -> U16, Valu, CLAMP | OP_SEL
        [Gfx8: Vop2 0x27, Gfx10: Vop3 0x304 "v_sub_nc_u16"];
    V_SUBREV_U16 (U16, U16) -> U16, Valu, CLAMP [Gfx8: Vop2 0x28];
    V_ADD_I16 (I16, I16) -> I16, Valu, CLAMP | OP_SEL | COMMUTES
        [Gfx9: Vop3 0x29e, Gfx10: Vop3 0x30d "v_add_nc_i16"];
    V_SUB_I16 (I16, I16) -> I16, Valu, CLAMP | OP_SEL
        [Gfx9: Vop3 0x29f, Gfx10: Vop3 0x30e "v_sub_nc_i16"];
    V_MUL_LO_U16 (U16, U16) -> U16, Valu, COMMUTES [Gfx8: Vop2 0x29, Gfx10: Vop3 0x305];
    V_LSHRREV_B16 (U16, U16) -> U16, Valu [Gfx8: Vop2 0x2b, Gfx10: Vop3 0x307, Gfx11: 0x339];
    V_ASHRREV_I16 (U16, I16) -> I16, Valu [Gfx8: Vop2 0x2c, Gfx10: Vop3 0x308, Gfx11: 0x33a];
    V_LSHLREV_B16 (U16, U16) -> U16, Valu [Gfx8: Vop2 0x2a, Gfx10: Vop3 0x314, Gfx11: 0x338];
    V_MAX_U16 (U16, U16) -> U16, Valu, COMMUTES [Gfx8: Vop2 0x2f, Gfx10: Vop3 0x309];
    V_MAX_I16 (I16, I16) -> I16, Valu, COMMUTES [Gfx8: Vop2 0x30, Gfx10: Vop3 0x30a];
    V_MIN_U16 (U16, U16) -> U16, Valu, COMMUTES [Gfx8: Vop2 0x31, Gfx10: Vop3 0x30b];
    V_MIN_I16 (I16, I16) -> I16, Valu, COMMUTES [Gfx8: Vop2 0x32, Gfx10: Vop3 0x30c];
    V_MAD_U16 (U16, U16, U16) -> U16, Valu, CLAMP | OP_SEL | COMMUTES
        [Gfx8: Vop3 0x1eb, Gfx9: 0x204, Gfx10: Vop3 0x340, Gfx11: 0x241];
    V_MAD_I16 (I16, I16, I16) -> I16, Valu, CLAMP | OP_SEL | COMMUTES
        [Gfx8: Vop3 0x1ec, Gfx9: 0x205, Gfx10: Vop3 0x35e, Gfx11: 0x253];
    V_MAD_LEGACY_U16 (U16, U16, U16) -> U16, Valu, CLAMP | CLEARS_HIGH_HALF | CODE_ONLY
        [Gfx9: Vop3 0x1eb];
    V_MAD_LEGACY_I16 (I16, I16, I16) -> I16, Valu, CLAMP | CLEARS_HIGH_HALF | CODE_ONLY
        [Gfx9: Vop3 0x1ec];
    V_MAD_U32_U16 (U16, U16, U32) -> U32, Valu, CLAMP | OP_SEL | COMMUTES
        [Gfx9: Vop3 0x1f1, Gfx10: Vop3 0x373, Gfx11: 0x259];
    V_MAD_I32_I16 (I16, I16, I32) -> I32, Valu, CLAMP | OP_SEL | COMMUTES
        [Gfx9: Vop3 0x1f2, Gfx10: Vop3 0x375, Gfx11: 0x25a];
    V_MIN3_I16 (I16, I16, I16) -> I16, Valu, CLAMP | OP_SEL | COMMUTES
        [Gfx9: Vop3 0x1f5, Gfx10: Vop3 0x352, Gfx11: 0x24a];
    V_MIN3_U16 (U16, U16, U16) -> U16, Valu, CLAMP | OP_SEL | COMMUTES
        [Gfx9: Vop3 0x1f6, Gfx10: Vop3 0x353, Gfx11: 0x24b];
    V_MAX3_I16 (I16, I16, I16) -> I16, Valu, CLAMP | OP_SEL | COMMUTES
        [Gfx9: Vop3 0x1f8, Gfx10: Vop3 0x355, Gfx11: 0x24d];
    V_MAX3_U16 (U16, U16, U16) -> U16, Valu, CLAMP | OP_SEL | COMMUTES
        [Gfx9: Vop3 0x1f9, Gfx10: Vop3 0x356, Gfx11: 0x24e];
    V_MED3_I16 (I16, I16, I16) -> I16, Valu, CLAMP | OP_SEL | COMMUTES
        [Gfx9: Vop3 0x1fb, Gfx10: Vop3 0x358, Gfx11: 0x250];
    V_MED3_U16 (U16, U16, U16) -> U16, Valu, CLAMP | OP_SEL | COMMUTES
        [Gfx9: Vop3 0x1fc, Gfx10: Vop3 0x359, Gfx11: 0x251];
    V_NOT_B16 (U16) -> U16, Valu [Gfx11: Vop1 0x69];
    V_AND_B16 (U16, U16) -> U16, Valu, COMMUTES [Gfx11: Vop3 0x362];
    V_OR_B16 (U16, U16) -> U16, Valu, COMMUTES [Gfx11: Vop3 0x363];
    V_XOR_B16 (U16, U16) -> U16, Valu, COMMUTES [Gfx11: Vop3 0x364];
    V_CVT_I32_I16 (I16) -> I32, Valu [Gfx11: Vop1 0x6a];
    V_CVT_U32_U16 (U16) -> U32, Valu [Gfx11: Vop1 0x6b];
    V_SAT_PK_U8_I16 (U32) -> U16, Valu [Gfx9: Vop1 0x4f, Gfx10: Vop1 0x62];
    V_CVT_PK_U16_U32 (U32, U32) -> Pk16, Valu
        [Gfx6: Vop2 0x30, Gfx8: Vop3 0x297, Gfx10: Vop3 0x36a, Gfx11: 0x323];
    V_CVT_PK_I16_I32 (I32, I32) -> Pk16, Valu
        [Gfx6: Vop2 0x31, Gfx8: Vop3 0x298, Gfx10: Vop3 0x36b, Gfx11: 0x324];
    V_ASHR_PK_I8_I32 (I32, I32, U32) -> U16, Valu, OP_SEL [Gfx950: Vop3 0x265];
    V_ASHR_PK_U8_I32 (I32, I32, U32) -> U16, Valu, OP_SEL [Gfx950: Vop3 0x266];

    // Single precision. Every multiply-add is `first * second + third`.
    V_ADD_F32 (F32, F32) -> F32, Valu, COMMUTES [Gfx6: Vop2 0x03, Gfx8: 0x01];
    V_SUB_F32 (F32, F32) -> F32, Valu [Gfx6: Vop2 0x04, Gfx8: 0x02];
    V_SUBREV_F32 (F32, F32) -> F32, Valu [Gfx6: Vop2 0x05, Gfx8: 0x03];
    V_MUL_F32 (F32, F32) -> F32, Valu, COMMUTES [Gfx6: Vop2 0x08, Gfx8: 0x05];
    V_MUL_LEGACY_F32 (F32, F32) -> F32, Valu, COMMUTES
        [Gfx6: Vop2 0x07, Gfx8: 0x04, Gfx90a: Vop3 0x2a1, Gfx11: 0x07 "v_mul_dx9_zero_f32"];
    V_MULLIT_F32 (F32, F32, F32) -> F32, Valu, CODE_ONLY [Gfx6: Vop3 0x150, Gfx8: _, Gfx11: 0x218];
    V_MAD_F32 (F32, F32, F32) -> F32, Valu, COMMUTES
        [Gfx6: Vop3 0x141, Gfx8: 0x1c1, Gfx942: _, Gfx10_3: _];
    V_MAC_F32 (F32, F32, F32) -> F32, Valu, ACCUMULATES | COMMUTES
        [Gfx6: Vop2 0x1f, Gfx8: 0x16, Gfx942: _, Gfx10_3: _];
    V_MADMK_F32 (F32, F32, F32) -> F32, Valu, LITERAL_1 | ONE_FORM
        [Gfx6: Vop2 0x20, Gfx8: 0x17, Gfx942: _, Gfx10_3: _];
    V_MADAK_F32 (F32, F32, F32) -> F32, Valu, LITERAL_2 | ONE_FORM | COMMUTES
        [Gfx6: Vop2 0x21, Gfx8: 0x18, Gfx942: _, Gfx10_3: _];
    V_MAD_LEGACY_F32 (F32, F32, F32) -> F32, Valu, COMMUTES
        [Gfx6: Vop3 0x140, Gfx8: 0x1c0, Gfx942: _, Gfx10_3: _];
    V_MAC_LEGACY_F32 (F32, F32, F32) -> F32, Valu, ACCUMULATES | COMMUTES | NO_DPP
        [Gfx6: Vop2 0x06, Gfx8: _, Gfx10_3: _];
    V_FMA_F32 (F32, F32, F32) -> F32, Fma, COMMUTES [Gfx6: Vop3 0x14b, Gfx8: 0x1cb, Gfx11: 0x213];
    V_FMAC_F32 (F32, F32, F32) -> F32, Fma, ACCUMULATES | COMMUTES
        [Gfx906: Vop2 0x3b, Gfx10: Vop2 0x2b];
    V_FMAMK_F32 (F32, F32, F32) -> F32, Fma, LITERAL_1 | ONE_FORM
        [Gfx942: Vop2 0x17, Gfx10: Vop2 0x2c];
    V_FMAAK_F32 (F32, F32, F32) -> F32, Fma, LITERAL_2 | ONE_FORM | COMMUTES
        [Gfx942: Vop2 0x18, Gfx10: Vop2 0x2d];
    V_FMA_LEGACY_F32 (F32, F32, F32) -> F32, Fma, COMMUTES | NO_DPP
        [Gfx10_3: Vop3 0x140, Gfx11: 0x209 "v_fma_dx9_zero_f32"];
    V_FMAC_LEGACY_F32 (F32, F32, F32) -> F32, Fma, ACCUMULATES | COMMUTES | NO_DPP
        [Gfx10_3: Vop2 0x06, Gfx11: 0x06 "v_fmac_dx9_zero_f32", Gfx12: _];
    V_MIN_F32 (F32, F32) -> F32, Valu, COMMUTES
        [Gfx6: Vop2 0x0f, Gfx8: 0x0a, Gfx12: 0x15 "v_min_num_f32"];
    V_MAX_F32 (F32, F32) -> F32, Valu, COMMUTES
        [Gfx6: Vop2 0x10, Gfx8: 0x0b, Gfx12: 0x16 "v_max_num_f32"];
    V_MIN_LEGACY_F32 (F32, F32) -> F32, Valu [Gfx6: Vop2 0x0d, Gfx8: _, Gfx10: _];
    V_MAX_LEGACY_F32 (F32, F32) -> F32, Valu [Gfx6: Vop2 0x0e, Gfx8: _, Gfx10: _];
    V_MIN3_F32 (F32, F32, F32) -> F32, Valu
        [Gfx6: Vop3 0x151, Gfx8: 0x1d0, Gfx11: 0x219, Gfx12: 0x229 "v_min3_num_f32"];
    V_MAX3_F32 (F32, F32, F32) -> F32, Valu
        [Gfx6: Vop3 0x154, Gfx8: 0x1d3, Gfx11: 0x21c, Gfx12: 0x22a "v_max3_num_f32"];
    V_MED3_F32 (F32, F32, F32) -> F32, Valu
        [Gfx6: Vop3 0x157, Gfx8: 0x1d6, Gfx11: 0x21f, Gfx12: 0x231 "v_med3_num_f32"];
    V_MINIMUM_F32 (F32, F32) -> F32, Valu, COMMUTES [Gfx12: Vop3 0x365];
    V_MAXIMUM_F32 (F32, F32) -> F32, Valu, COMMUTES [Gfx12: Vop3 0x366];
    V_MINMAX_F32 (F32, F32, F32) -> F32, Valu [Gfx11: Vop3 0x25f, Gfx12: 0x268 "v_minmax_num_f32"];
    V_MAXMIN_F32 (F32, F32, F32) -> F32, Valu [Gfx11: Vop3 0x25e, Gfx12: 0x269 "v_maxmin_num_f32"];
    V_MINIMUM3_F32 (F32, F32, F32) -> F32, Valu [Gfx950: Vop3 0x2a8, Gfx12: Vop3 0x22d];
    V_MAXIMUM3_F32 (F32, F32, F32) -> F32, Valu [Gfx950: Vop3 0x2a9, Gfx12: Vop3 0x22e];
    V_MINIMUMMAXIMUM_F32 (F32, F32, F32) -> F32, Valu [Gfx12: Vop3 0x26c];
    V_MAXIMUMMINIMUM_F32 (F32, F32, F32) -> F32, Valu [Gfx12: Vop3 0x26d];
    V_FRACT_F32 (F32) -> F32, Valu [Gfx6: Vop1 0x20, Gfx8: 0x1b];
    V_TRUNC_F32 (F32) -> F32, Valu [Gfx6: Vop1 0x21, Gfx8: 0x1c];
    V_CEIL_F32 (F32) -> F32, Valu [Gfx6: Vop1 0x22, Gfx8: 0x1d];
    V_RNDNE_F32 (F32) -> F32, Valu [Gfx6: Vop1 0x23, Gfx8: 0x1e];
    V_FLOOR_F32 (F32) -> F32, Valu [Gfx6: Vop1 0x24, Gfx8: 0x1f];
    V_FREXP_EXP_I32_F32 (F32) -> I32, Valu [Gfx6: Vop1 0x3f, Gfx8: 0x33];
    V_FREXP_MANT_F32 (F32) -> F32, Valu [Gfx6: Vop1 0x40, Gfx8: 0x34];
    V_LDEXP_F32 (F32, I32) -> F32, Valu
        [Gfx6: Vop2 0x2b, Gfx8: Vop3 0x288, Gfx10: Vop3 0x362, Gfx11: 0x31c];
    V_EXP_F32 (F32) -> F32, Trans [Gfx6: Vop1 0x25, Gfx8: 0x20];
    V_LOG_CLAMP_F32 (F32) -> F32, Trans [Gfx6: Vop1 0x26, Gfx8: _, Gfx10: _];
    V_LOG_F32 (F32) -> F32, Trans [Gfx6: Vop1 0x27, Gfx8: 0x21];
    V_EXP_LEGACY_F32 (F32) -> F32, Trans, CODE_ONLY [Gfx7: Vop1 0x46, Gfx8: 0x4b, Gfx10: _];
    V_LOG_LEGACY_F32 (F32) -> F32, Trans, CODE_ONLY [Gfx7: Vop1 0x45, Gfx8: 0x4c, Gfx10: _];
    V_RCP_CLAMP_F32 (F32) -> F32, Trans [Gfx6: Vop1 0x28, Gfx8: _, Gfx10: _];
    V_RCP_LEGACY_F32 (F32) -> F32, Trans [Gfx6: Vop1 0x29, Gfx8: _, Gfx10: _];
    V_RCP_F32 (F32) -> F32, Trans [Gfx6: Vop1 0x2a, Gfx8: 0x22];
    V_RCP_IFLAG_F32 (F32) -> F32, Trans [Gfx6: Vop1 0x2b, Gfx8: 0x23];
    V_RSQ_CLAMP_F32 (F32) -> F32, Trans [Gfx6: Vop1 0x2c, Gfx8: _, Gfx10: _];
    V_RSQ_LEGACY_F32 (F32) -> F32, Trans [Gfx6: Vop1 0x2d, Gfx8: _, Gfx10: _];
    V_RSQ_F32 (F32) -> F32, Trans [Gfx6: Vop1 0x2e, Gfx8: 0x24];
    V_SQRT_F32 (F32) -> F32, Trans [Gfx6: Vop1 0x33, Gfx8: 0x27];
    V_SIN_F32 (F32) -> F32, Trans [Gfx6: Vop1 0x35, Gfx8: 0x29];
    V_COS_F32 (F32) -> F32, Trans [Gfx6: Vop1 0x36, Gfx8: 0x2a];
    V_S_EXP_F32 (F32) -> F32, Trans, SCALAR_DST | IGNORES_EXEC [Gfx12: Vop3 0x280];
    V_S_LOG_F32 (F32) -> F32, Trans, SCALAR_DST | IGNORES_EXEC [Gfx12: Vop3 0x282];
    V_S_RCP_F32 (F32) -> F32, Trans, SCALAR_DST | IGNORES_EXEC [Gfx12: Vop3 0x284];
    V_S_RSQ_F32 (F32) -> F32, Trans, SCALAR_DST | IGNORES_EXEC [Gfx12: Vop3 0x286];
    V_S_SQRT_F32 (F32) -> F32, Trans, SCALAR_DST | IGNORES_EXEC [Gfx12: Vop3 0x288];
    V_DIV_SCALE_F32 (F32, F32, F32) -> F32, Fma, CARRY | NO_DPP
        [Gfx6: Vop3 0x16d, Gfx8: 0x1e0, Gfx11: 0x2fc];
    V_DIV_FMAS_F32 (F32, F32, F32, Mask) -> F32, Fma, READS_VCC | NO_DPP
        [Gfx6: Vop3 0x16f, Gfx8: 0x1e2, Gfx11: 0x237];
    V_DIV_FIXUP_F32 (F32, F32, F32) -> F32, Valu, NO_DPP
        [Gfx6: Vop3 0x15f, Gfx8: 0x1de, Gfx11: 0x227];
    V_CUBEID_F32 (F32, F32, F32) -> F32, Valu [Gfx6: Vop3 0x144, Gfx8: 0x1c4, Gfx11: 0x20c];
    V_CUBESC_F32 (F32, F32, F32) -> F32, Valu [Gfx6: Vop3 0x145, Gfx8: 0x1c5, Gfx11: 0x20d];
    V_CUBETC_F32 (F32, F32, F32) -> F32, Valu [Gfx6: Vop3 0x146, Gfx8: 0x1c6, Gfx11: 0x20e];
    V_CUBEMA_F32 (F32, F32, F32) -> F32, Valu [Gfx6: Vop3 0x147, Gfx8: 0x1c7, Gfx11: 0x20f];

    // Double precision.
    V_ADD_F64 (F64, F64) -> F64, DoubleAdd, COMMUTES
        [Gfx6: Vop3 0x164, Gfx8: 0x280, Gfx11: 0x327, Gfx12: Vop2 0x02];
    V_MUL_F64 (F64, F64) -> F64, Double, COMMUTES
        [Gfx6: Vop3 0x165, Gfx8: 0x281, Gfx11: 0x328, Gfx12: Vop2 0x06];
    V_FMA_F64 (F64, F64, F64) -> F64, Double, COMMUTES
        [Gfx6: Vop3 0x14c, Gfx8: 0x1cc, Gfx11: 0x214];
    V_FMAMK_F64 (F64, F64, F64) -> F64, Double, LITERAL_1 | ONE_FORM [];
    V_FMAAK_F64 (F64, F64, F64) -> F64, Double, LITERAL_2 | ONE_FORM [];
    V_FMAC_F64 (F64, F64, F64) -> F64, Double, ACCUMULATES | COMMUTES [Gfx90a: Vop2 0x04];
    V_MIN_F64 or V_MIN_NUM_F64 (F64, F64) -> F64, DoubleAdd, COMMUTES
        [Gfx6: Vop3 0x166, Gfx8: 0x282, Gfx11: 0x329, Gfx12: Vop2 0x0d "v_min_num_f64"];
    V_MAX_F64 or V_MAX_NUM_F64 (F64, F64) -> F64, DoubleAdd, COMMUTES
        [Gfx6: Vop3 0x167, Gfx8: 0x283, Gfx11: 0x32a, Gfx12: Vop2 0x0e "v_max_num_f64"];
    V_MINIMUM_F64 (F64, F64) -> F64, DoubleAdd, COMMUTES [Gfx12: Vop3 0x341];
    V_MAXIMUM_F64 (F64, F64) -> F64, DoubleAdd, COMMUTES [Gfx12: Vop3 0x342];
    V_LDEXP_F64 (F64, I32) -> F64, DoubleAdd [Gfx6: Vop3 0x168, Gfx8: 0x284, Gfx11: 0x32b];
    V_TRUNC_F64 (F64) -> F64, DoubleAdd [Gfx7: Vop1 0x17];
    V_CEIL_F64 (F64) -> F64, DoubleAdd [Gfx7: Vop1 0x18];
    V_RNDNE_F64 (F64) -> F64, DoubleAdd [Gfx7: Vop1 0x19];
    V_FLOOR_F64 (F64) -> F64, DoubleAdd [Gfx7: Vop1 0x1a];
    V_FRACT_F64 (F64) -> F64, DoubleAdd [Gfx6: Vop1 0x3e, Gfx8: 0x32];
    V_FREXP_EXP_I32_F64 (F64) -> I32, DoubleAdd [Gfx6: Vop1 0x3c, Gfx8: 0x30];
    V_FREXP_MANT_F64 (F64) -> F64, DoubleAdd [Gfx6: Vop1 0x3d, Gfx8: 0x31];
    V_RCP_F64 (F64) -> F64, DoubleTrans [Gfx6: Vop1 0x2f, Gfx8: 0x25];
    V_RCP_CLAMP_F64 (F64) -> F64, DoubleTrans [Gfx6: Vop1 0x30, Gfx8: _, Gfx10: _];
    V_RSQ_F64 (F64) -> F64, DoubleTrans [Gfx6: Vop1 0x31, Gfx8: 0x26];
    V_RSQ_CLAMP_F64 (F64) -> F64, DoubleTrans [Gfx6: Vop1 0x32, Gfx8: _, Gfx10: _];
    V_SQRT_F64 (F64) -> F64, DoubleTrans [Gfx6: Vop1 0x34, Gfx8: 0x28];
    V_DIV_SCALE_F64 (F64, F64, F64) -> F64, Double, CARRY
        [Gfx6: Vop3 0x16e, Gfx8: 0x1e1, Gfx11: 0x2fd];
    V_DIV_FMAS_F64 (F64, F64, F64, Mask) -> F64, Double, READS_VCC
        [Gfx6: Vop3 0x170, Gfx8: 0x1e3, Gfx11: 0x238];
    V_DIV_FIXUP_F64 (F64, F64, F64) -> F64, Double [Gfx6: Vop3 0x160, Gfx8: 0x1df, Gfx11: 0x228];
    V_TRIG_PREOP_F64 (F64, U32) -> F64, Double [Gfx6: Vop3 0x174, Gfx8: 0x292, Gfx11: 0x32f];

    // Half precision.
    V_ADD_F16 (F16, F16) -> F16, Valu, COMMUTES [Gfx8: Vop2 0x1f, Gfx10: Vop2 0x32];
    V_SUB_F16 (F16, F16) -> F16, Valu [Gfx8: Vop2 0x20, Gfx10: Vop2 0x33];
    V_SUBREV_F16 (F16, F16) -> F16, Valu [Gfx8: Vop2 0x21, Gfx10: Vop2 0x34];
    V_MUL_F16 (F16, F16) -> F16, Valu, COMMUTES [Gfx8: Vop2 0x22, Gfx10: Vop2 0x35];
    V_MAD_F16 (F16, F16, F16) -> F16, Valu, OP_SEL | COMMUTES [Gfx8: Vop3 0x1ea, Gfx9: 0x203];
    V_MAC_F16 (F16, F16, F16) -> F16, Valu, ACCUMULATES | COMMUTES [Gfx8: Vop2 0x23];
    V_MADMK_F16 (F16, F16, F16) -> F16, Valu, LITERAL_1 | ONE_FORM [Gfx8: Vop2 0x24];
    V_MADAK_F16 (F16, F16, F16) -> F16, Valu, LITERAL_2 | ONE_FORM | COMMUTES [Gfx8: Vop2 0x25];
    V_FMA_F16 (F16, F16, F16) -> F16, Valu, OP_SEL | COMMUTES
        [Gfx8: Vop3 0x1ee, Gfx9: 0x206, Gfx10: Vop3 0x34b, Gfx11: 0x248];
    V_FMAC_F16 (F16, F16, F16) -> F16, Valu, ACCUMULATES | COMMUTES [Gfx10: Vop2 0x36];
    V_FMAMK_F16 (F16, F16, F16) -> F16, Valu, LITERAL_1 | ONE_FORM [Gfx10: Vop2 0x37];
    V_FMAAK_F16 (F16, F16, F16) -> F16, Valu, LITERAL_2 | ONE_FORM | COMMUTES [Gfx10: Vop2 0x38];
    V_MAX_F16 (F16, F16) -> F16, Valu, COMMUTES
        [Gfx8: Vop2 0x2d, Gfx10: Vop2 0x39, Gfx12: 0x31 "v_max_num_f16"];
    V_MIN_F16 (F16, F16) -> F16, Valu, COMMUTES
        [Gfx8: Vop2 0x2e, Gfx10: Vop2 0x3a, Gfx12: 0x30 "v_min_num_f16"];
    V_MIN3_F16 (F16, F16, F16) -> F16, Valu, OP_SEL
        [Gfx9: Vop3 0x1f4, Gfx10: Vop3 0x351, Gfx11: 0x249, Gfx12: 0x22b "v_min3_num_f16"];
    V_MAX3_F16 (F16, F16, F16) -> F16, Valu, OP_SEL
        [Gfx9: Vop3 0x1f7, Gfx10: Vop3 0x354, Gfx11: 0x24c, Gfx12: 0x22c "v_max3_num_f16"];
    V_MED3_F16 (F16, F16, F16) -> F16, Valu, OP_SEL
        [Gfx9: Vop3 0x1fa, Gfx10: Vop3 0x357, Gfx11: 0x24f, Gfx12: 0x232 "v_med3_num_f16"];
    V_MINIMUM_F16 (F16, F16) -> F16, Valu, OP_SEL | COMMUTES [Gfx12: Vop3 0x367];
    V_MAXIMUM_F16 (F16, F16) -> F16, Valu, OP_SEL | COMMUTES [Gfx12: Vop3 0x368];
    V_MINMAX_F16 (F16, F16, F16) -> F16, Valu, OP_SEL
        [Gfx11: Vop3 0x261, Gfx12: 0x26a "v_minmax_num_f16"];
    V_MAXMIN_F16 (F16, F16, F16) -> F16, Valu, OP_SEL
        [Gfx11: Vop3 0x260, Gfx12: 0x26b "v_maxmin_num_f16"];
    V_MINIMUM3_F16 (F16, F16, F16) -> F16, Valu, OP_SEL [Gfx12: Vop3 0x22f];
    V_MAXIMUM3_F16 (F16, F16, F16) -> F16, Valu, OP_SEL [Gfx12: Vop3 0x230];
    V_MINIMUMMAXIMUM_F16 (F16, F16, F16) -> F16, Valu, OP_SEL [Gfx12: Vop3 0x26e];
    V_MAXIMUMMINIMUM_F16 (F16, F16, F16) -> F16, Valu, OP_SEL [Gfx12: Vop3 0x26f];
    V_LDEXP_F16 (F16, I16) -> F16, Valu [Gfx8: Vop2 0x33, Gfx10: Vop2 0x3b];
    V_FREXP_MANT_F16 (F16) -> F16, Valu [Gfx8: Vop1 0x42, Gfx10: Vop1 0x59];
    V_FREXP_EXP_I16_F16 (F16) -> I16, Valu [Gfx8: Vop1 0x43, Gfx10: Vop1 0x5a];
    V_FLOOR_F16 (F16) -> F16, Valu [Gfx8: Vop1 0x44, Gfx10: Vop1 0x5b];
    V_CEIL_F16 (F16) -> F16, Valu [Gfx8: Vop1 0x45, Gfx10: Vop1 0x5c];
    V_TRUNC_F16 (F16) -> F16, Valu [Gfx8: Vop1 0x46, Gfx10: Vop1 0x5d];
    V_RNDNE_F16 (F16) -> F16, Valu [Gfx8: Vop1 0x47, Gfx10: Vop1 0x5e];
    V_FRACT_F16 (F16) -> F16, Valu [Gfx8: Vop1 0x48, Gfx10: Vop1 0x5f];
    V_RCP_F16 (F16) -> F16, Trans [Gfx8: Vop1 0x3d, Gfx10: Vop1 0x54];
    V_SQRT_F16 (F16) -> F16, Trans [Gfx8: Vop1 0x3e, Gfx10: Vop1 0x55];
    V_RSQ_F16 (F16) -> F16, Trans [Gfx8: Vop1 0x3f, Gfx10: Vop1 0x56];
    V_LOG_F16 (F16) -> F16, Trans [Gfx8: Vop1 0x40, Gfx10: Vop1 0x57];
    V_EXP_F16 (F16) -> F16, Trans [Gfx8: Vop1 0x41, Gfx10: Vop1 0x58];
    V_SIN_F16 (F16) -> F16, Trans [Gfx8: Vop1 0x49, Gfx10: Vop1 0x60];
    V_COS_F16 (F16) -> F16, Trans [Gfx8: Vop1 0x4a, Gfx10: Vop1 0x61];
    V_S_EXP_F16 (F16) -> F16, Trans, SCALAR_DST | IGNORES_EXEC [Gfx12: Vop3 0x281];
    V_S_LOG_F16 (F16) -> F16, Trans, SCALAR_DST | IGNORES_EXEC [Gfx12: Vop3 0x283];
    V_S_RCP_F16 (F16) -> F16, Trans, SCALAR_DST | IGNORES_EXEC [Gfx12: Vop3 0x285];
    V_S_RSQ_F16 (F16) -> F16, Trans, SCALAR_DST | IGNORES_EXEC [Gfx12: Vop3 0x287];
    V_S_SQRT_F16 (F16) -> F16, Trans, SCALAR_DST | IGNORES_EXEC [Gfx12: Vop3 0x289];
    V_DIV_FIXUP_F16 (F16, F16, F16) -> F16, Valu, OP_SEL
        [Gfx8: Vop3 0x1ef, Gfx9: 0x207, Gfx10: Vop3 0x35f, Gfx11: 0x254];
    V_MAD_LEGACY_F16 (F16, F16, F16) -> F16, Valu, CLEARS_HIGH_HALF | CODE_ONLY [Gfx9: Vop3 0x1ea];
    V_FMA_LEGACY_F16 (F16, F16, F16) -> F16, Valu, CLEARS_HIGH_HALF | CODE_ONLY [Gfx9: Vop3 0x1ee];
    V_DIV_FIXUP_LEGACY_F16 (F16, F16, F16) -> F16, Valu, CLEARS_HIGH_HALF | CODE_ONLY
        [Gfx9: Vop3 0x1ef];
    V_PACK_B32_F16 (F16, F16) -> U32, Valu, OP_SEL [Gfx9: Vop3 0x2a0, Gfx10: Vop3 0x311];

    // Conversions.
    V_CVT_I32_F64 (F64) -> I32, Double [Gfx6: Vop1 0x03];
    V_CVT_F64_I32 (I32) -> F64, Double [Gfx6: Vop1 0x04];
    V_CVT_U32_F64 (F64) -> U32, Double [Gfx6: Vop1 0x15];
    V_CVT_F64_U32 (U32) -> F64, Double [Gfx6: Vop1 0x16];
    V_CVT_F32_F64 (F64) -> F32, Double [Gfx6: Vop1 0x0f];
    V_CVT_F64_F32 (F32) -> F64, Double [Gfx6: Vop1 0x10];
    V_CVT_F32_I32 (I32) -> F32, Valu [Gfx6: Vop1 0x05];
    V_CVT_F32_U32 (U32) -> F32, Valu [Gfx6: Vop1 0x06];
    V_CVT_U32_F32 (F32) -> U32, Valu [Gfx6: Vop1 0x07];
    V_CVT_I32_F32 (F32) -> I32, Valu [Gfx6: Vop1 0x08];
    V_CVT_F16_F32 (F32) -> F16, Valu [Gfx6: Vop1 0x0a];
    V_CVT_F32_F16 (F16) -> F32, Valu [Gfx6: Vop1 0x0b];
    V_CVT_RPI_I32_F32 (F32) -> I32, Valu [Gfx6: Vop1 0x0c, Gfx11: 0x0c "v_cvt_nearest_i32_f32"];
    V_CVT_FLR_I32_F32 (F32) -> I32, Valu [Gfx6: Vop1 0x0d, Gfx11: 0x0d "v_cvt_floor_i32_f32"];
    V_CVT_OFF_F32_I4 (I32) -> F32, Valu [Gfx6: Vop1 0x0e];
    V_CVT_F32_UBYTE0 (U32) -> F32, Valu [Gfx6: Vop1 0x11];
    V_CVT_F32_UBYTE1 (U32) -> F32, Valu [Gfx6: Vop1 0x12];
    V_CVT_F32_UBYTE2 (U32) -> F32, Valu [Gfx6: Vop1 0x13];
    V_CVT_F32_UBYTE3 (U32) -> F32, Valu [Gfx6: Vop1 0x14];
    V_CVT_F16_U16 (U16) -> F16, Valu [Gfx8: Vop1 0x39, Gfx10: Vop1 0x50];
    V_CVT_F16_I16 (I16) -> F16, Valu [Gfx8: Vop1 0x3a, Gfx10: Vop1 0x51];
    V_CVT_U16_F16 (F16) -> U16, Valu [Gfx8: Vop1 0x3b, Gfx10: Vop1 0x52];
    V_CVT_I16_F16 (F16) -> I16, Valu [Gfx8: Vop1 0x3c, Gfx10: Vop1 0x53];
    V_CVT_PKNORM_I16_F32 (F32, F32) -> Pk16, Valu
        [Gfx6: Vop2 0x2d, Gfx8: Vop3 0x294, Gfx10: Vop3 0x368,
         Gfx11: 0x321 "v_cvt_pk_norm_i16_f32"];
    V_CVT_PKNORM_U16_F32 (F32, F32) -> Pk16, Valu
        [Gfx6: Vop2 0x2e, Gfx8: Vop3 0x295, Gfx10: Vop3 0x369,
         Gfx11: 0x322 "v_cvt_pk_norm_u16_f32"];
    V_CVT_PKNORM_I16_F16 (F16, F16) -> Pk16, Valu, OP_SEL | CODE_ONLY
        [Gfx9: Vop3 0x299, Gfx10: Vop3 0x312, Gfx11: 0x312 "v_cvt_pk_norm_i16_f16"];
    V_CVT_PKNORM_U16_F16 (F16, F16) -> Pk16, Valu, OP_SEL | CODE_ONLY
        [Gfx9: Vop3 0x29a, Gfx10: Vop3 0x313, Gfx11: 0x313 "v_cvt_pk_norm_u16_f16"];
    V_CVT_NORM_I16_F16 (F16) -> I16, Valu, CODE_ONLY [Gfx9: Vop1 0x4d, Gfx10: Vop1 0x63];
    V_CVT_NORM_U16_F16 (F16) -> U16, Valu, CODE_ONLY [Gfx9: Vop1 0x4e, Gfx10: Vop1 0x64];
    V_CVT_PK_I16_F32 (F32, F32) -> Pk16, Valu, CODE_ONLY [Gfx11: Vop3 0x306];
    V_CVT_PK_U16_F32 (F32, F32) -> Pk16, Valu, CODE_ONLY [Gfx11: Vop3 0x307];
    V_CVT_PKACCUM_U8_F32 (F32, U32) -> U32, Valu, MERGES | CODE_ONLY
        [Gfx6: Vop2 0x2c, Gfx8: Vop3 0x1f0, Gfx10: _];
    V_CVT_PKRTZ_F16_F32 (F32, F32) -> PkF16, Valu
        [Gfx6: Vop2 0x2f, Gfx8: Vop3 0x296, Gfx11: 0x2f "v_cvt_pk_rtz_f16_f32"];
    V_CVT_PK_F16_F32 (F32, F32) -> PkF16, Valu [Gfx950: Vop3 0x267];
    V_CVT_PK_U8_F32 (F32, U32, U32) -> U32, Valu [Gfx6: Vop3 0x15e, Gfx8: 0x1dd, Gfx11: 0x226];
    V_CVT_PK_BF16_F32 (F32, F32) -> PkBf16, Valu [Gfx950: Vop3 0x268];
    V_CVT_F32_BF16 (Bf16) -> F32, Valu [Gfx950: Vop1 0x5b];
    V_CVT_SR_F16_F32 (F32, U32) -> U32, Valu, MERGES | RAW_OP_SEL [Gfx950: Vop3 0x2a6];
    V_CVT_SR_BF16_F32 (F32, U32) -> U32, Valu, MERGES | RAW_OP_SEL [Gfx950: Vop3 0x2a7];

    // Conversions of 8-bit floats. An immediate chooses the byte.
    V_CVT_F32_FP8 (U32) -> F32, Valu [Gfx942: Vop1 0x54];
    V_CVT_F32_FP8_OP_SEL (U32) -> F32, Valu, IMM [Gfx12: Vop1 0x6c "v_cvt_f32_fp8"];
    V_CVT_PK_F32_FP8 or V_CVT_PK_F32_FP8_OP_SEL (U16) -> PkF32, Valu, OP_SEL
        [Gfx942: Vop1 0x56, Gfx12: Vop1 0x6e];
    V_CVT_PK_FP8_F32 (F32, F32) -> U16, Valu, MERGES | OP_SEL
        [Gfx942: Vop3 0x2a2, Gfx12: Vop3 0x369];
    V_CVT_F32_BF8 (U32) -> F32, Valu [Gfx942: Vop1 0x55];
    V_CVT_F32_BF8_OP_SEL (U32) -> F32, Valu, IMM [Gfx12: Vop1 0x6d "v_cvt_f32_bf8"];
    V_CVT_PK_F32_BF8 or V_CVT_PK_F32_BF8_OP_SEL (U16) -> PkF32, Valu, OP_SEL
        [Gfx942: Vop1 0x57, Gfx12: Vop1 0x6f];
    V_CVT_PK_BF8_F32 (F32, F32) -> U16, Valu, MERGES | OP_SEL
        [Gfx942: Vop3 0x2a3, Gfx12: Vop3 0x36a];
    V_CVT_SR_FP8_F32 (F32, U32) -> U32, Valu, MERGES | RAW_OP_SEL
        [Gfx942: Vop3 0x2a4, Gfx12: Vop3 0x36b];
    V_CVT_SR_BF8_F32 (F32, U32) -> U32, Valu, MERGES | RAW_OP_SEL
        [Gfx942: Vop3 0x2a5, Gfx12: Vop3 0x36c];

    // Conversions of narrow floats with a shared scale, which is the last source.
    V_CVT_SCALEF32_PK_FP8_F32 (F32, F32, F32) -> U32, Valu, MERGES | RAW_OP_SEL
        [Gfx950: Vop3 0x235];
    V_CVT_SCALEF32_PK_BF8_F32 (F32, F32, F32) -> U32, Valu, MERGES | RAW_OP_SEL
        [Gfx950: Vop3 0x236];
    V_CVT_SCALEF32_PK_FP4_F32 (F32, F32, F32) -> U32, Valu, MERGES | RAW_OP_SEL
        [Gfx950: Vop3 0x23d];
    V_CVT_SCALEF32_PK_FP8_F16 (PkF16, F32) -> U32, Valu, MERGES | RAW_OP_SEL
        [Gfx950: Vop3 0x240];
    V_CVT_SCALEF32_PK_BF8_F16 (PkF16, F32) -> U32, Valu, MERGES | RAW_OP_SEL
        [Gfx950: Vop3 0x241];
    V_CVT_SCALEF32_PK_FP4_F16 (PkF16, F32) -> U32, Valu, MERGES | RAW_OP_SEL
        [Gfx950: Vop3 0x24c];
    V_CVT_SCALEF32_PK_FP8_BF16 (PkBf16, F32) -> U32, Valu, MERGES | RAW_OP_SEL
        [Gfx950: Vop3 0x244];
    V_CVT_SCALEF32_PK_BF8_BF16 (PkBf16, F32) -> U32, Valu, MERGES | RAW_OP_SEL
        [Gfx950: Vop3 0x245];
    V_CVT_SCALEF32_PK_FP4_BF16 (PkBf16, F32) -> U32, Valu, MERGES | RAW_OP_SEL
        [Gfx950: Vop3 0x24d];
    V_CVT_SCALEF32_SR_FP8_F32 (F32, U32, F32) -> U32, Valu, MERGES | RAW_OP_SEL
        [Gfx950: Vop3 0x237];
    V_CVT_SCALEF32_SR_BF8_F32 (F32, U32, F32) -> U32, Valu, MERGES | RAW_OP_SEL
        [Gfx950: Vop3 0x238];
    V_CVT_SCALEF32_SR_FP8_F16 (F16, U32, F32) -> U32, Valu, MERGES | RAW_OP_SEL
        [Gfx950: Vop3 0x242];
    V_CVT_SCALEF32_SR_BF8_F16 (F16, U32, F32) -> U32, Valu, MERGES | RAW_OP_SEL
        [Gfx950: Vop3 0x243];
    V_CVT_SCALEF32_SR_FP8_BF16 (Bf16, U32, F32) -> U32, Valu, MERGES | RAW_OP_SEL
        [Gfx950: Vop3 0x246];
    V_CVT_SCALEF32_SR_BF8_BF16 (Bf16, U32, F32) -> U32, Valu, MERGES | RAW_OP_SEL
        [Gfx950: Vop3 0x247];
    V_CVT_SCALEF32_SR_PK_FP4_F32 (PkF32, U32, F32) -> U32, Valu, MERGES | RAW_OP_SEL
        [Gfx950: Vop3 0x23e];
    V_CVT_SCALEF32_SR_PK_FP4_F16 (PkF16, U32, F32) -> U32, Valu, MERGES | RAW_OP_SEL
        [Gfx950: Vop3 0x24e];
    V_CVT_SCALEF32_SR_PK_FP4_BF16 (PkBf16, U32, F32) -> U32, Valu, MERGES | RAW_OP_SEL
        [Gfx950: Vop3 0x24f];
    V_CVT_SCALEF32_F32_FP8 (U32, F32) -> U32, Valu, RAW_OP_SEL [Gfx950: Vop3 0x23b];
    V_CVT_SCALEF32_F32_BF8 (U32, F32) -> U32, Valu, RAW_OP_SEL [Gfx950: Vop3 0x23c];
    V_CVT_SCALEF32_F16_FP8 (U32, F32) -> U32, Valu, MERGES | RAW_OP_SEL [Gfx950: Vop3 0x24a];
    V_CVT_SCALEF32_F16_BF8 (U32, F32) -> U32, Valu, MERGES | RAW_OP_SEL [Gfx950: Vop3 0x24b];
    V_CVT_SCALEF32_PK_F32_FP8 (U32, F32) -> U64, Valu, RAW_OP_SEL [Gfx950: Vop3 0x239];
    V_CVT_SCALEF32_PK_F32_BF8 (U32, F32) -> U64, Valu, RAW_OP_SEL [Gfx950: Vop3 0x23a];
    V_CVT_SCALEF32_PK_F32_FP4 (U32, F32) -> U64, Valu, RAW_OP_SEL [Gfx950: Vop3 0x23f];
    V_CVT_SCALEF32_PK_F16_FP8 (U32, F32) -> U32, Valu, RAW_OP_SEL [Gfx950: Vop3 0x248];
    V_CVT_SCALEF32_PK_F16_BF8 (U32, F32) -> U32, Valu, RAW_OP_SEL [Gfx950: Vop3 0x249];
    V_CVT_SCALEF32_PK_F16_FP4 (U32, F32) -> U32, Valu, RAW_OP_SEL [Gfx950: Vop3 0x250];
    V_CVT_SCALEF32_PK_BF16_FP8 (U32, F32) -> U32, Valu, RAW_OP_SEL [Gfx950: Vop3 0x269];
    V_CVT_SCALEF32_PK_BF16_BF8 (U32, F32) -> U32, Valu, RAW_OP_SEL [Gfx950: Vop3 0x26a];
    V_CVT_SCALEF32_PK_BF16_FP4 (U32, F32) -> U32, Valu, RAW_OP_SEL [Gfx950: Vop3 0x251];
    V_CVT_SCALEF32_2XPK16_FP6_F32 (Dwords(16), Dwords(16), F32) -> Dwords(6), Valu
        [Gfx950: Vop3 0x252];
    V_CVT_SCALEF32_2XPK16_BF6_F32 (Dwords(16), Dwords(16), F32) -> Dwords(6), Valu
        [Gfx950: Vop3 0x253];
    V_CVT_SCALEF32_PK32_FP6_F16 (Dwords(16), F32) -> Dwords(6), Valu
        [Gfx950: Vop3 0x258];
    V_CVT_SCALEF32_PK32_FP6_BF16 (Dwords(16), F32) -> Dwords(6), Valu
        [Gfx950: Vop3 0x259];
    V_CVT_SCALEF32_PK32_BF6_F16 (Dwords(16), F32) -> Dwords(6), Valu
        [Gfx950: Vop3 0x25a];
    V_CVT_SCALEF32_PK32_BF6_BF16 (Dwords(16), F32) -> Dwords(6), Valu
        [Gfx950: Vop3 0x25b];
    V_CVT_SCALEF32_SR_PK32_FP6_F32 (Dwords(32), U32, F32) -> Dwords(6), Valu
        [Gfx950: Vop3 0x254];
    V_CVT_SCALEF32_SR_PK32_BF6_F32 (Dwords(32), U32, F32) -> Dwords(6), Valu
        [Gfx950: Vop3 0x255];
    V_CVT_SCALEF32_SR_PK32_FP6_F16 (Dwords(16), U32, F32) -> Dwords(6), Valu
        [Gfx950: Vop3 0x25c];
    V_CVT_SCALEF32_SR_PK32_FP6_BF16 (Dwords(16), U32, F32) -> Dwords(6), Valu
        [Gfx950: Vop3 0x25d];
    V_CVT_SCALEF32_SR_PK32_BF6_F16 (Dwords(16), U32, F32) -> Dwords(6), Valu
        [Gfx950: Vop3 0x25e];
    V_CVT_SCALEF32_SR_PK32_BF6_BF16 (Dwords(16), U32, F32) -> Dwords(6), Valu
        [Gfx950: Vop3 0x25f];
    V_CVT_SCALEF32_PK32_F32_FP6 (Dwords(6), F32) -> Dwords(32), Valu
        [Gfx950: Vop3 0x256];
    V_CVT_SCALEF32_PK32_F32_BF6 (Dwords(6), F32) -> Dwords(32), Valu
        [Gfx950: Vop3 0x257];
    V_CVT_SCALEF32_PK32_F16_FP6 (Dwords(6), F32) -> Dwords(16), Valu
        [Gfx950: Vop3 0x260];
    V_CVT_SCALEF32_PK32_F16_BF6 (Dwords(6), F32) -> Dwords(16), Valu
        [Gfx950: Vop3 0x262];
    V_CVT_SCALEF32_PK32_BF16_FP6 (Dwords(6), F32) -> Dwords(16), Valu
        [Gfx950: Vop3 0x261];
    V_CVT_SCALEF32_PK32_BF16_BF6 (Dwords(6), F32) -> Dwords(16), Valu
        [Gfx950: Vop3 0x263];
    V_MFMA_LD_SCALE_B32 (U32, U32), Valu, PACKED | EFFECT | CODE_ONLY [Gfx950: Vop3p 0x2c];

    // Tests of a float's class.
    V_CMP_CLASS_F16 (F16, U32) -> Mask, Valu [Gfx8: Vopc 0x14, Gfx10: Vopc 0x8f, Gfx11: 0x7d];
    V_CMP_CLASS_F32 (F32, U32) -> Mask, Valu [Gfx6: Vopc 0x88, Gfx8: 0x10, Gfx11: 0x7e];
    V_CMP_CLASS_F64 (F64, U32) -> Mask, DoubleAdd [Gfx6: Vopc 0xa8, Gfx8: 0x12, Gfx11: 0x7f];
    V_CMPX_CLASS_F16 (F16, U32) -> Mask, Valu, WRITES_EXEC
        [Gfx8: Vopc 0x15, Gfx10: Vopc 0x9f, Gfx11: 0xfd];
    V_CMPX_CLASS_F32 (F32, U32) -> Mask, Valu, WRITES_EXEC
        [Gfx6: Vopc 0x98, Gfx8: 0x11, Gfx11: 0xfe];
    V_CMPX_CLASS_F64 (F64, U32) -> Mask, DoubleAdd, WRITES_EXEC
        [Gfx6: Vopc 0xb8, Gfx8: 0x13, Gfx11: 0xff];

    // Packed and mixed precision.
    V_PK_MAD_I16 (Pk16, Pk16, Pk16) -> Pk16, Valu, PACKED [Gfx9: Vop3p 0x00, Gfx10: Vop3p 0x00];
    V_PK_MUL_LO_U16 (Pk16, Pk16) -> Pk16, Valu, PACKED [Gfx9: Vop3p 0x01, Gfx10: Vop3p 0x01];
    V_PK_ADD_I16 (Pk16, Pk16) -> Pk16, Valu, PACKED [Gfx9: Vop3p 0x02, Gfx10: Vop3p 0x02];
    V_PK_SUB_I16 (Pk16, Pk16) -> Pk16, Valu, PACKED [Gfx9: Vop3p 0x03, Gfx10: Vop3p 0x03];
    V_PK_LSHLREV_B16 (Pk16, Pk16) -> Pk16, Valu, PACKED [Gfx9: Vop3p 0x04, Gfx10: Vop3p 0x04];
    V_PK_LSHRREV_B16 (Pk16, Pk16) -> Pk16, Valu, PACKED [Gfx9: Vop3p 0x05, Gfx10: Vop3p 0x05];
    V_PK_ASHRREV_I16 (Pk16, Pk16) -> Pk16, Valu, PACKED [Gfx9: Vop3p 0x06, Gfx10: Vop3p 0x06];
    V_PK_MAX_I16 (Pk16, Pk16) -> Pk16, Valu, PACKED [Gfx9: Vop3p 0x07, Gfx10: Vop3p 0x07];
    V_PK_MIN_I16 (Pk16, Pk16) -> Pk16, Valu, PACKED [Gfx9: Vop3p 0x08, Gfx10: Vop3p 0x08];
    V_PK_MAD_U16 (Pk16, Pk16, Pk16) -> Pk16, Valu, PACKED [Gfx9: Vop3p 0x09, Gfx10: Vop3p 0x09];
    V_PK_ADD_U16 (Pk16, Pk16) -> Pk16, Valu, PACKED [Gfx9: Vop3p 0x0a, Gfx10: Vop3p 0x0a];
    V_PK_SUB_U16 (Pk16, Pk16) -> Pk16, Valu, PACKED [Gfx9: Vop3p 0x0b, Gfx10: Vop3p 0x0b];
    V_PK_MAX_U16 (Pk16, Pk16) -> Pk16, Valu, PACKED [Gfx9: Vop3p 0x0c, Gfx10: Vop3p 0x0c];
    V_PK_MIN_U16 (Pk16, Pk16) -> Pk16, Valu, PACKED [Gfx9: Vop3p 0x0d, Gfx10: Vop3p 0x0d];
    V_PK_MIN3_I16 (Pk16, Pk16, Pk16) -> Pk16, Valu, PACKED [];
    V_PK_MIN3_U16 (Pk16, Pk16, Pk16) -> Pk16, Valu, PACKED [];
    V_PK_MAX3_I16 (Pk16, Pk16, Pk16) -> Pk16, Valu, PACKED [];
    V_PK_MAX3_U16 (Pk16, Pk16, Pk16) -> Pk16, Valu, PACKED [];
    V_PK_ADD_MIN_I16 (Pk16, Pk16, Pk16) -> Pk16, Valu, PACKED [];
    V_PK_ADD_MIN_U16 (Pk16, Pk16, Pk16) -> Pk16, Valu, PACKED [];
    V_PK_ADD_MAX_I16 (Pk16, Pk16, Pk16) -> Pk16, Valu, PACKED [];
    V_PK_ADD_MAX_U16 (Pk16, Pk16, Pk16) -> Pk16, Valu, PACKED [];
    V_PK_FMA_F16 (PkF16, PkF16, PkF16) -> PkF16, Valu, PACKED [Gfx9: Vop3p 0x0e, Gfx10: Vop3p 0x0e];
    V_PK_FMAC_F16 (PkF16, PkF16, PkF16) -> PkF16, Valu, ACCUMULATES | CODE_ONLY
        [Gfx908: Vop2 0x3c, Gfx10: Vop2 0x3c];
    V_PK_ADD_F16 (PkF16, PkF16) -> PkF16, Valu, PACKED [Gfx9: Vop3p 0x0f, Gfx10: Vop3p 0x0f];
    V_PK_MUL_F16 (PkF16, PkF16) -> PkF16, Valu, PACKED [Gfx9: Vop3p 0x10, Gfx10: Vop3p 0x10];
    V_PK_MIN_F16 (PkF16, PkF16) -> PkF16, Valu, PACKED
        [Gfx9: Vop3p 0x11, Gfx10: Vop3p 0x11, Gfx12: 0x1b "v_pk_min_num_f16"];
    V_PK_MAX_F16 (PkF16, PkF16) -> PkF16, Valu, PACKED
        [Gfx9: Vop3p 0x12, Gfx10: Vop3p 0x12, Gfx12: 0x1c "v_pk_max_num_f16"];
    V_PK_MINIMUM_F16 (PkF16, PkF16) -> PkF16, Valu, PACKED [Gfx12: Vop3p 0x1d];
    V_PK_MAXIMUM_F16 (PkF16, PkF16) -> PkF16, Valu, PACKED [Gfx12: Vop3p 0x1e];
    V_PK_MIN3_NUM_F16 (PkF16, PkF16, PkF16) -> PkF16, Valu, PACKED [];
    V_PK_MAX3_NUM_F16 (PkF16, PkF16, PkF16) -> PkF16, Valu, PACKED [];
    V_PK_MINIMUM3_F16 (PkF16, PkF16, PkF16) -> PkF16, Valu, PACKED [Gfx950: Vop3p 0x1b];
    V_PK_MAXIMUM3_F16 (PkF16, PkF16, PkF16) -> PkF16, Valu, PACKED [Gfx950: Vop3p 0x1c];
    V_PK_FMA_F32 (PkF32, PkF32, PkF32) -> PkF32, Fma, PACKED [Gfx90a: Vop3p 0x30];
    V_PK_ADD_F32 (PkF32, PkF32) -> PkF32, Valu, PACKED [Gfx90a: Vop3p 0x32];
    V_PK_MUL_F32 (PkF32, PkF32) -> PkF32, Valu, PACKED [Gfx90a: Vop3p 0x31];
    V_PK_MOV_B32 (PkF32, PkF32) -> PkF32, Valu, PACKED [Gfx90a: Vop3p 0x33];
    V_DOT2_F32_F16 (PkF16, PkF16, F32) -> F32, Valu, PACKED
        [Gfx906: Vop3p 0x23, Gfx1011: Vop3p 0x13];
    V_DOT2_I32_I16 (Pk16, Pk16, I32) -> I32, Valu, PACKED
        [Gfx906: Vop3p 0x26, Gfx1011: Vop3p 0x14, Gfx11: _];
    V_DOT2_U32_U16 (Pk16, Pk16, U32) -> U32, Valu, PACKED
        [Gfx906: Vop3p 0x27, Gfx1011: Vop3p 0x15, Gfx11: _];
    V_DOT4_I32_I8 (U32, U32, I32) -> I32, Valu, PACKED
        [Gfx906: Vop3p 0x28, Gfx1011: Vop3p 0x16, Gfx11: _];
    V_DOT4_U32_U8 (U32, U32, U32) -> U32, Valu, PACKED [Gfx906: Vop3p 0x29, Gfx1011: Vop3p 0x17];
    V_DOT8_I32_I4 (U32, U32, I32) -> I32, Valu, PACKED
        [Gfx906: Vop3p 0x2a, Gfx1011: Vop3p 0x18, Gfx11: _];
    V_DOT8_U32_U4 (U32, U32, U32) -> U32, Valu, PACKED [Gfx906: Vop3p 0x2b, Gfx1011: Vop3p 0x19];
    V_DOT4_I32_IU8 (U32, U32, I32) -> I32, Valu, PACKED [Gfx11: Vop3p 0x16];
    V_DOT8_I32_IU4 (U32, U32, I32) -> I32, Valu, PACKED [Gfx11: Vop3p 0x18];
    V_DOT4_F32_FP8_FP8 (U32, U32, F32) -> F32, Valu, PACKED [Gfx12: Vop3p 0x26];
    V_DOT4_F32_FP8_BF8 (U32, U32, F32) -> F32, Valu, PACKED [Gfx12: Vop3p 0x24];
    V_DOT4_F32_BF8_FP8 (U32, U32, F32) -> F32, Valu, PACKED [Gfx12: Vop3p 0x25];
    V_DOT4_F32_BF8_BF8 (U32, U32, F32) -> F32, Valu, PACKED [Gfx12: Vop3p 0x27];
    V_DOT2_F32_BF16 (PkBf16, PkBf16, F32) -> F32, Valu, PACKED
        [Gfx950: Vop3p 0x1a, Gfx11: Vop3p 0x1a];
    V_DOT2_F16_F16 (PkF16, PkF16, F16) -> F16, Valu, OP_SEL [Gfx11: Vop3 0x266];
    V_DOT2_BF16_BF16 (PkBf16, PkBf16, Bf16) -> Bf16, Valu, OP_SEL [Gfx11: Vop3 0x267];
    V_DOT8C_I32_I4 (U32, U32, I32) -> I32, Valu, ACCUMULATES [Gfx908: Vop2 0x3a];
    V_DOT2C_F32_F16 (PkF16, PkF16, F32) -> F32, Valu, ACCUMULATES
        [Gfx908: Vop2 0x37, Gfx1011: Vop2 0x02, Gfx11: 0x02 "v_dot2acc_f32_f16", Gfx12: _];
    V_DOT2C_F32_BF16 (PkBf16, PkBf16, F32) -> F32, Valu, ACCUMULATES
        [Gfx950: Vop2 0x16];
    V_DOT2C_I32_I16 (Pk16, Pk16, I32) -> I32, Valu, ACCUMULATES [Gfx908: Vop2 0x38];
    V_DOT4C_I32_I8 (U32, U32, I32) -> I32, Valu, ACCUMULATES
        [Gfx908: Vop2 0x39, Gfx1011: Vop2 0x0d, Gfx11: _];
    V_FMA_MIX_F32 (F32, F32, F32) -> F32, Fma, PACKED | MIXED
        [Gfx904: Vop3p 0x20, Gfx10: Vop3p 0x20];
    V_FMA_MIXLO_F16 (F32, F32, F32) -> F16, Fma, PACKED | MIXED | MERGES
        [Gfx904: Vop3p 0x21, Gfx10: Vop3p 0x21];
    V_FMA_MIXHI_F16 (F32, F32, F32) -> F16, Fma, PACKED | MIXED | MERGES
        [Gfx904: Vop3p 0x22, Gfx10: Vop3p 0x22];
    V_FMA_MIX_F16 (F32, F32, F32) -> F16, Fma, PACKED | MIXED [];
    V_MAD_MIX_F32 (F32, F32, F32) -> F32, Valu, PACKED | MIXED [Gfx9: Vop3p 0x20, Gfx904: _];
    V_MAD_MIXLO_F16 (F32, F32, F32) -> F16, Valu, PACKED | MIXED | MERGES
        [Gfx9: Vop3p 0x21, Gfx904: _];
    V_MAD_MIXHI_F16 (F32, F32, F32) -> F16, Valu, PACKED | MIXED | MERGES
        [Gfx9: Vop3p 0x22, Gfx904: _];

    // Graphics.
    V_INTERP_P1_F32 (F32) -> F32, Interp, READS_M0 | ONE_FORM
        [Gfx6: Vintrp 0x00, Gfx90a: _, Gfx11: _];
    V_INTERP_P2_F32 (F32) -> F32, Interp, READS_M0 | MERGES | ONE_FORM
        [Gfx6: Vintrp 0x01, Gfx90a: _, Gfx11: _];
    V_INTERP_MOV_F32 () -> F32, Interp, READS_M0 | IMM | ONE_FORM
        [Gfx6: Vintrp 0x02, Gfx90a: _, Gfx11: _];
    V_INTERP_P1LL_F16 (F32) -> F32, Interp, READS_M0 | ONE_FORM
        [Gfx8: Vop3 0x274, Gfx90a: _, Gfx10: Vop3 0x342, Gfx11: _];
    V_INTERP_P1LV_F16 (F32, F16) -> F32, Interp, READS_M0 | ONE_FORM
        [Gfx8: Vop3 0x275, Gfx90a: _, Gfx10: Vop3 0x343, Gfx11: _];
    V_INTERP_P2_F16 (F32, F32) -> F16, Interp, READS_M0 | ONE_FORM
        [Gfx8: Vop3 0x276, Gfx9: 0x277, Gfx90a: _, Gfx10: Vop3 0x35a, Gfx11: _];
    V_INTERP_P2_LEGACY_F16
        (F32, F32) -> F16, Interp, READS_M0 | ONE_FORM | CLEARS_HIGH_HALF | CODE_ONLY
        [Gfx9: Vop3 0x276, Gfx90a: _];
    V_INTERP_P10_F32_inreg (F32, F32, F32) -> F32, Interp, IMM | ONE_FORM
        [Gfx11: Vinterp 0x00 "v_interp_p10_f32"];
    V_INTERP_P2_F32_inreg (F32, F32, F32) -> F32, Interp, IMM | ONE_FORM
        [Gfx11: Vinterp 0x01 "v_interp_p2_f32"];
    V_INTERP_P10_F16_F32_inreg (F16, F32, F16) -> F32, Interp, IMM | ONE_FORM
        [Gfx11: Vinterp 0x02 "v_interp_p10_f16_f32"];
    V_INTERP_P10_RTZ_F16_F32 (F16, F32, F16) -> F32, Interp, IMM | ONE_FORM | CODE_ONLY
        [Gfx11: Vinterp 0x04];
    V_INTERP_P2_F16_F32_inreg (F16, F32, F32) -> F16, Interp, IMM | ONE_FORM
        [Gfx11: Vinterp 0x03 "v_interp_p2_f16_f32"];
    V_INTERP_P2_RTZ_F16_F32 (F16, F32, F32) -> F16, Interp, IMM | ONE_FORM | CODE_ONLY
        [Gfx11: Vinterp 0x05];
    LDS_PARAM_LOAD or DS_PARAM_LOAD () -> U32, Interp, READS_M0 | IMM | ONE_FORM
        [Gfx11: Ldsdir 0x00, Gfx12: 0x00 "ds_param_load"];
    LDS_DIRECT_LOAD () -> U32, Interp, READS_M0 | IMM | ONE_FORM | CODE_ONLY
        [Gfx11: Ldsdir 0x01, Gfx12: 0x01 "ds_direct_load"];
    EXP (U32, U32, U32, U32), Export, EFFECT [Gfx6: Exp 0x00, Gfx90a: _, Gfx12: 0x00 "export"];
}
