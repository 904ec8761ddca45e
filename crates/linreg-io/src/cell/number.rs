//! Numbers with a decimal point or a decimal comma, and with their thousands set apart.

/// 2⁵³: every integer of smaller magnitude is exact in `f64`.
pub const EXACT_INTEGERS: f64 = (1_u64 << 53) as f64;

/// A decimal mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    Point,
    Comma,
}

impl Mark {
    pub const BOTH: [Self; 2] = [Self::Point, Self::Comma];

    pub fn other(self) -> Self {
        if self == Self::Point { Self::Comma } else { Self::Point }
    }

    pub fn sign(self) -> char {
        if self == Self::Point { '.' } else { ',' }
    }
}

/// A cell that is a number under at least one decimal mark.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    /// It has the same value under both marks.
    Unmarked(f64),
    /// It needs this mark. It is `grouped` if the other mark separates its thousands.
    Marked {
        value: f64,
        mark: Mark,
        grouped: bool,
    },
    /// Its one mark could be a decimal mark or separate thousands, as in `1,234`.
    Ambiguous {
        decimal: f64,
        whole: f64,
        mark: Mark,
    },
    /// It is an integer that `f64` would round.
    TooLong,
    Infinite,
}

impl Number {
    pub fn parse(cell: &str) -> Option<Self> {
        let unsigned = cell.strip_prefix(['+', '-', '−']).unwrap_or(cell);
        let sign = if cell.starts_with(['-', '−']) { -1.0 } else { 1.0 };
        if !unsigned.starts_with(|c: char| c.is_ascii_digit() || c == '.' || c == ',') {
            let is_infinite = ["inf", "infinity"].iter().any(|w| unsigned.eq_ignore_ascii_case(w));
            return is_infinite.then_some(Self::Infinite);
        }
        let [by_point, by_comma] = Mark::BOTH.map(|mark| value_under(unsigned, mark));
        let mark = if unsigned.contains('.') { Mark::Point } else { Mark::Comma };
        let marked = |value: f64, mark: Mark| Self::Marked {
            value: sign * value,
            mark,
            grouped: unsigned.contains(mark.other().sign()),
        };
        Some(match (by_point, by_comma) {
            (None, None) => return None,
            (Some(value), _) | (_, Some(value)) if value.is_infinite() => Self::Infinite,
            (Some(value), None) => marked(value, Mark::Point),
            (None, Some(value)) => marked(value, Mark::Comma),
            (Some(value), Some(other)) if value != other => {
                let (decimal, whole) = (sign * value.min(other), sign * value.max(other));
                Self::Ambiguous { decimal, whole, mark }
            }
            (Some(value), _) if is_rounded_integer(unsigned, value) => Self::TooLong,
            (Some(value), _) => Self::Unmarked(sign * value),
        })
    }
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_rounded_integer(digits: &str, value: f64) -> bool {
    value >= EXACT_INTEGERS
        && is_digits(digits)
        && format!("{value:.0}") != digits.trim_start_matches('0')
}

/// The value of a cell with no sign, if `mark` is the decimal mark.
fn value_under(cell: &str, mark: Mark) -> Option<f64> {
    let parse = |text: &str| match mark {
        Mark::Point => fast_float2::parse(text).ok(),
        Mark::Comma => with_comma(text.as_bytes()),
    };
    let separators = [mark.other().sign(), ' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];
    let Some(separator) = cell.chars().find(|c| separators.contains(c)) else { return parse(cell) };
    let (whole, fraction) = cell.split_once(mark.sign()).unwrap_or((cell, ""));
    let (first, rest) = whole.split_once(separator)?;
    let mut groups = rest.rsplit(separator);
    // India sets apart the last three digits, and then pairs.
    let is_grouped = (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && groups.next()?.len() == 3
        && (groups.clone().all(|group| group.len() == 3)
            || separator == ',' && first.len() < 3 && groups.all(|group| group.len() == 2))
        && whole.split(separator).chain([fraction]).all(is_digits);
    is_grouped.then(|| parse(&cell.replace(separator, "")))?
}

/// Parses a number with a decimal comma and no thousands separator.
#[inline]
pub fn with_comma(cell: &[u8]) -> Option<f64> {
    let mut buffer = [0; 64];
    let swapped = buffer.get_mut(..cell.len())?;
    for (swapped, &byte) in swapped.iter_mut().zip(cell) {
        *swapped = match byte {
            b',' => b'.',
            b'.' => b',',
            other => other,
        };
    }
    fast_float2::parse(swapped).ok()
}

/// Whether a cell is a number with a currency, a per cent sign, a unit or an accountant's minus.
pub fn is_amount(cell: &str) -> bool {
    const CURRENCIES: [&str; 19] = [
        "USD", "EUR", "GBP", "CHF", "JPY", "CNY", "INR", "CAD", "AUD", "SEK", "NOK", "DKK", "PLN",
        "BRL", "kr", "zł", "Kč", "R$", "US$",
    ];
    // These follow their number. Before one they are a label, such as g1 or m2.
    const MEASURES: [&str; 11] = ["kg", "g", "mg", "lb", "lbs", "km", "m", "cm", "mm", "ml", "°C"];
    let is_symbol = |c: char| "$€£¥₹₩₽₺¢%‰°()-−".contains(c) || c.is_whitespace();
    let bare = cell.trim_matches(is_symbol);
    let is_numeral = |c: char| c.is_ascii_digit() || c == '.' || c == ',';
    let number = bare.trim_matches(|c| !is_numeral(c));
    let is_among =
        |units: &[&str], rest: Option<&str>| rest.is_some_and(|rest| units.contains(&rest.trim()));
    let has_unit = || {
        let (before, after) = (bare.strip_suffix(number), bare.strip_prefix(number));
        is_among(&CURRENCIES, before.or(after)) || is_among(&MEASURES, after)
    };
    (number == bare || has_unit()) && Number::parse(number).is_some()
}
