//! The moves and bit operations that other instructions are lowered to.

use super::Meaning;

pub(in crate::gcn) fn copy() -> Meaning {
    vectorised!(|a: u32| -> u32 { a }).bitwise()
}

pub(in crate::gcn) fn copy_64() -> Meaning {
    by_lane!(|a: u64| -> u64 { a }).bitwise()
}

pub(in crate::gcn) fn and() -> Meaning {
    vectorised!(|a: u32, b: u32| -> u32 { a & b }).bitwise()
}

pub(in crate::gcn) fn or() -> Meaning {
    vectorised!(|a: u32, b: u32| -> u32 { a | b }).bitwise()
}

pub(in crate::gcn) fn xor() -> Meaning {
    vectorised!(|a: u32, b: u32| -> u32 { a ^ b }).bitwise()
}

pub(in crate::gcn) fn add() -> Meaning {
    vectorised!(|a: u32, b: u32| -> u32 { a.wrapping_add(b) }).upward()
}

pub(in crate::gcn) fn shift_left() -> Meaning {
    vectorised!(|a: u32, count: u32| -> u32 { a.wrapping_shl(count) }).bitwise()
}

/// The bits of `set` where `mask` has ones, and elsewhere those of `clear`.
pub(in crate::gcn) fn insert() -> Meaning {
    vectorised!(|mask: u32, set: u32, clear: u32| -> u32 { set & mask | clear & !mask }).bitwise()
}

/// `width` bits from `offset` on, zero-extended.
pub(in crate::gcn) fn extract() -> Meaning {
    vectorised!(|a: u32, offset: u32, width: u32| -> u32 {
        a.wrapping_shr(offset) & !u32::MAX.wrapping_shl(width)
    })
    .bitwise()
}

/// `width` bits from `offset` on, sign-extended.
pub(in crate::gcn) fn extract_signed() -> Meaning {
    vectorised!(|a: i32, offset: u32, width: u32| -> i32 {
        let unused = width.wrapping_neg();
        let field = a.wrapping_shr(offset).wrapping_shl(unused).wrapping_shr(unused);
        if width.is_multiple_of(32) { 0 } else { field }
    })
    .bitwise()
}

/// Two 16-bit values in one dword.
pub(in crate::gcn) fn pack() -> Meaning {
    by_lane!(|low: u16, high: u16| -> u32 { u32::from(low) | u32::from(high) << 16 }).bitwise()
}

/// The lane of `lane`'s row of 16 that its four bits of a 64-bit selector name.
pub(in crate::gcn) fn lane_in_row() -> Meaning {
    by_lane!(|lane: u32, low: u32, high: u32| -> u32 {
        let selector = if lane & 8 == 0 { low } else { high };
        lane & !15 | selector >> (4 * (lane % 8)) & 15
    })
}
