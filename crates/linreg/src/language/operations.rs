//! The operators and the functions of one number that a formula can use.

use jiff::civil::Date;
use jiff::{SignedDuration, civil};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    Or,
    /// `||`, which separates uncorrelated random effects from their groups.
    DoubleBar,
    And,
    Not,
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Add,
    Subtract,
    Multiply,
    Divide,
    Within,
    Colon,
    Power,
    /// These two are written as the functions `pmin` and `pmax`.
    Least,
    Greatest,
}

impl Operator {
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Or => "|",
            Self::DoubleBar => "||",
            Self::And => "&",
            Self::Not => "!",
            Self::Equal => "==",
            Self::Unequal => "!=",
            Self::Less => "<",
            Self::AtMost => "<=",
            Self::Greater => ">",
            Self::AtLeast => ">=",
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Within => "%in%",
            Self::Colon => ":",
            Self::Power => "^",
            Self::Least => "pmin",
            Self::Greatest => "pmax",
        }
    }

    /// How tightly the operator binds, as in R.
    pub fn precedence(self) -> u8 {
        match self {
            Self::Or | Self::DoubleBar => 0,
            Self::And => 1,
            Self::Not => 2,
            Self::Equal | Self::Unequal => 3,
            Self::Less | Self::AtMost | Self::Greater | Self::AtLeast => 3,
            Self::Add | Self::Subtract => 4,
            Self::Multiply | Self::Divide => 5,
            Self::Within => 6,
            Self::Colon => 7,
            Self::Power | Self::Least | Self::Greatest => 8,
        }
    }

    /// Whether the result is true or false.
    pub fn is_logical(self) -> bool {
        self.precedence() < Self::Add.precedence()
    }

    /// The result for two numbers. Truth is 1, and any number but 0 is true.
    #[inline(always)]
    pub fn apply(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Or | Self::DoubleBar => f64::from(a != 0.0 || b != 0.0),
            Self::And => f64::from(a != 0.0 && b != 0.0),
            Self::Equal => f64::from(a == b),
            Self::Unequal => f64::from(a != b),
            Self::Less => f64::from(a < b),
            Self::AtMost => f64::from(a <= b),
            Self::Greater => f64::from(a > b),
            Self::AtLeast => f64::from(a >= b),
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Divide => a / b,
            Self::Power => a.powf(b),
            Self::Least => a.min(b),
            Self::Greatest => a.max(b),
            Self::Not | Self::Within | Self::Colon => f64::NAN,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Function {
    Log,
    Log2,
    Log10,
    Log1p,
    Exp,
    Sqrt,
    Abs,
    Sin,
    Cos,
    Asinh,
    Floor,
    Year,
    Month,
    Weekday,
}

impl Function {
    pub const BY_NAME: [(&str, Self); 14] = [
        ("log", Self::Log),
        ("log2", Self::Log2),
        ("log10", Self::Log10),
        ("log1p", Self::Log1p),
        ("exp", Self::Exp),
        ("sqrt", Self::Sqrt),
        ("abs", Self::Abs),
        ("sin", Self::Sin),
        ("cos", Self::Cos),
        ("asinh", Self::Asinh),
        ("floor", Self::Floor),
        ("year", Self::Year),
        ("month", Self::Month),
        ("weekday", Self::Weekday),
    ];

    pub fn takes_a_date(self) -> bool {
        matches!(self, Self::Year | Self::Month | Self::Weekday)
    }

    #[inline(always)]
    pub fn apply(self, x: f64) -> f64 {
        let of_date = |part: fn(Date) -> i16| date_of(x).map_or(f64::NAN, |date| part(date).into());
        match self {
            Self::Log => x.ln(),
            Self::Log2 => x.log2(),
            Self::Log10 => x.log10(),
            Self::Log1p => x.ln_1p(),
            Self::Exp => x.exp(),
            Self::Sqrt => x.sqrt(),
            Self::Abs => x.abs(),
            Self::Sin => x.sin(),
            Self::Cos => x.cos(),
            Self::Asinh => libm::asinh(x),
            Self::Floor => x.floor(),
            Self::Year => of_date(Date::year),
            Self::Month => of_date(|date| date.month().into()),
            Self::Weekday => of_date(|date| date.weekday().to_monday_one_offset().into()),
        }
    }
}

const EPOCH: Date = civil::date(1970, 1, 1);

/// The date that is so many `days` after the start of 1970.
pub(crate) fn date_of(days: f64) -> Option<Date> {
    const BEYOND_ANY_DATE: f64 = 1e7;
    let hours = (days.abs() < BEYOND_ANY_DATE).then(|| 24 * days.floor() as i64)?;
    EPOCH.checked_add(SignedDuration::from_hours(hours)).ok()
}

/// The days from the start of 1970 to a date or time in ISO 8601, such as `2024-02-29`.
pub(crate) fn days_of(text: &str) -> Option<f64> {
    let time: civil::DateTime = text.parse().ok()?;
    Some(time.duration_since(EPOCH.into()).as_secs_f64() / 86_400.0)
}
