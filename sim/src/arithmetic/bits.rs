//! The integer instructions that take more than a line.

use crate::types::Type;

/// `length` ones, for any length.
pub fn ones(length: u64) -> u64 {
    if length >= 64 { u64::MAX } else { (1 << length) - 1 }
}

/// `bfe`
pub fn extract(ty: Type, value: u64, start: u64, length: u64) -> u64 {
    let (start, length) = (start & 0xff, (length & 0xff).min(64));
    let field = (ty.number(value) >> start.min(127)) as u64 & ones(length);
    let is_negative = ty.is_signed() && length > 0 && field >> (length - 1) == 1;
    (if is_negative { field | !ones(length) } else { field }) & ty.mask()
}

/// `bfi`
pub fn insert(field: u64, into: u64, start: u64, length: u64) -> u64 {
    let shifted = |value: u64| value.unbounded_shl(start as u32 & 0xff);
    let mask = shifted(ones(length & 0xff));
    into & !mask | shifted(field) & mask
}

/// `bfind`: the highest bit that is not a sign bit, or how far left it must go to reach the top.
pub fn find(ty: Type, value: u64, as_shift: bool) -> u64 {
    let magnitude = if ty.number(value) < 0 { !value & ty.mask() } else { value & ty.mask() };
    magnitude.checked_ilog2().map_or(u32::MAX, |bit| if as_shift { ty.bits - 1 - bit } else { bit }).into()
}

/// `fns`: the position of the `nth` set bit from `base`, counting down if `nth` is negative.
pub fn nth_set(mask: u64, base: u64, nth: i32) -> u64 {
    let (base, is_set) = (base.min(32), |bit: &u64| *bit < 32 && mask >> bit & 1 == 1);
    let skipped = nth.unsigned_abs().saturating_sub(1) as usize;
    let found = match nth {
        0 => Some(base).filter(is_set),
        1.. => (base..32).filter(is_set).nth(skipped),
        _ => (0..=base).rev().filter(is_set).nth(skipped),
    };
    found.unwrap_or(u32::MAX.into())
}

/// `prmt`: each nibble of `selectors` chooses a byte of `high:low`, or with its top bit set that byte's sign.
pub fn permute(low: u64, high: u64, selectors: u64) -> u64 {
    let bytes = (high << 32 | low & 0xffff_ffff).to_le_bytes();
    let chosen = [0, 4, 8, 12].map(|shift| {
        let byte = bytes[(selectors >> shift & 7) as usize];
        if selectors >> shift & 8 == 0 { byte } else { (byte as i8 >> 7) as u8 }
    });
    u32::from_le_bytes(chosen).into()
}

/// The selectors that each of `prmt`'s modes has for the two low bits of its operand.
pub fn permute_mode(name: &str) -> Option<[u64; 4]> {
    Some(match name {
        "f4e" => [0x3210, 0x4321, 0x5432, 0x6543],
        "b4e" => [0x5670, 0x6701, 0x7012, 0x0123],
        "rc8" => [0x0000, 0x1111, 0x2222, 0x3333],
        "ecl" => [0x3210, 0x3211, 0x3222, 0x3333],
        "ecr" => [0x0000, 0x1110, 0x2210, 0x3210],
        "rc16" => [0x1010, 0x3232, 0x1010, 0x3232],
        _ => return None,
    })
}

/// `lop3`
pub fn truth_table([a, b, c, table]: [u64; 4]) -> u64 {
    let literal = |value: u64, is_true: u64| if is_true == 0 { !value } else { value };
    let rows = (0..8).filter(|row| table >> row & 1 == 1);
    rows.fold(0, |result, row| result | literal(a, row & 4) & literal(b, row & 2) & literal(c, row & 1))
}
