//! Parses a number of up to eight characters in one 64-bit word.
//!
//! Most cells are this short, and a loop over their digits mispredicts a branch at nearly each.

const ONES: u64 = 0x0101_0101_0101_0101;
const ZEROS: u64 = ONES * b'0' as u64;
const POWERS: [f64; 8] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7];

/// The correctly rounded value of digits with at most a minus and one decimal `mark`.
#[inline(always)]
pub fn short_number(cell: &[u8], mark: u8) -> Option<f64> {
    let is_negative = *cell.first()? == b'-';
    let digits = &cell[usize::from(is_negative)..];
    let count = digits.len();
    let loaded = match count {
        1 if digits[0] == mark => return None,
        1..=3 => {
            let byte = |index: usize| u64::from(digits[index]) << (8 * index);
            byte(0) | byte(count / 2) | byte(count - 1)
        }
        4..=8 => {
            let half = |bytes: &[u8; 4]| u64::from(u32::from_le_bytes(*bytes));
            half(digits.first_chunk()?) | half(digits.last_chunk()?) << (8 * (count - 4))
        }
        _ => return None,
    };
    let mut word = loaded << (8 * (8 - count)) | ZEROS >> 8 >> (8 * (count - 1));
    let differences = word ^ (ONES * u64::from(mark));
    let marks = differences.wrapping_sub(ONES) & !differences & (ONES << 7);
    let mut decimals = 0;
    if marks != 0 {
        let place = marks.trailing_zeros() / 8;
        let (whole, fraction) = (word & !(!0 << (8 * place)), word & (!0xff << (8 * place)));
        word = fraction | whole << 8 | u64::from(b'0');
        decimals = 7 - place as usize;
    }
    let values = word.wrapping_sub(ZEROS);
    if (values | word.wrapping_add(ONES * 0x46)) & (ONES << 7) != 0 {
        return None;
    }
    let pairs = (values * 10 + (values >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    let integer = (fours & 0xffff) * 10_000 + (fours >> 32);
    // Both operands are exact, so the quotient is rounded once.
    let value = integer as i64 as f64 / POWERS[decimals];
    Some(f64::from_bits(value.to_bits() | u64::from(is_negative) << 63))
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_short_cell_agrees_with_the_standard_parser() {
        let signs = b"079.-/:";
        for length in 1..=9 {
            for index in (0..7_usize.pow(length)).step_by(if length > 6 { 101 } else { 1 }) {
                let cell = Vec::from_iter((0..length).map(|k| signs[index / 7_usize.pow(k) % 7]));
                let text = str::from_utf8(&cell).unwrap();
                let is_short = text.strip_prefix('-').unwrap_or(text).len() <= 8;
                let expected = text.parse().ok().filter(|_| is_short).map(f64::to_bits);
                assert_eq!(super::short_number(&cell, b'.').map(f64::to_bits), expected, "{text}");
            }
        }
    }
}
