//! The kinds of column, and the value of a cell in each.

use linreg_core::Meaning;

use crate::cell::{self, Cell, Content, Date, EXACT_INTEGERS, Mark, MissingValues, Number};
use crate::options::DateOrder;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// With no `mark`, only cells without one fit. If `thousands`, a cell like `1,234` with the
    /// other mark is a whole number.
    Numbers {
        mark: Option<Mark>,
        thousands: bool,
    },
    Booleans,
    /// With no `order`, only dates that are the same in both orders fit.
    Dates {
        order: Option<DateOrder>,
        short_years: bool,
    },
    Text,
}

impl Kind {
    pub fn meaning(self) -> Meaning {
        match self {
            Self::Booleans => Meaning::Booleans,
            Self::Dates { .. } => Meaning::Times { ticks_per_day: 1.0 },
            Self::Numbers { .. } | Self::Text => Meaning::Plain,
        }
    }

    /// Whether every cell that fits both `self` and `later` has the same value in both.
    pub fn agrees_with(self, later: Self) -> bool {
        match (self, later) {
            (
                Self::Numbers { mark: Some(mark), .. },
                Self::Numbers { mark: Some(other), thousands },
            ) => mark == other || !thousands,
            _ => std::mem::discriminant(&self) == std::mem::discriminant(&later),
        }
    }

    /// The values of `cells` with NaN for the missing, or `None` if one does not fit this kind.
    pub fn values<'a>(
        self,
        cells: impl ExactSizeIterator<Item = &'a [u8]>,
        missing: &MissingValues,
    ) -> Option<Vec<f64>> {
        let usable = |value: &f64| value.abs() < EXACT_INTEGERS && !missing.has_number(*value);
        let with_point = |cell: &[u8]| fast_float2::parse(cell).ok().filter(usable);
        match self {
            Self::Numbers { mark: Some(Mark::Point), .. } => self.each(cells, missing, with_point),
            Self::Numbers { mark: Some(Mark::Comma), .. } => {
                self.each(cells, missing, |cell| cell::with_comma(cell).filter(usable))
            }
            Self::Numbers { mark: None, .. } => {
                self.each(cells, missing, |cell| with_point(cell).filter(|_| !cell.contains(&b'.')))
            }
            Self::Booleans => self.each(cells, missing, |cell| cell::boolean(cell).map(f64::from)),
            _ => self.each(cells, missing, |cell| {
                let text = str::from_utf8(cell).ok().filter(|text| !missing.has_word(text))?;
                self.value_of(Content::Date(Date::parse(text)?))
            }),
        }
    }

    /// Converts each cell by `quick`, which takes the usual spelling, or else in the general way.
    #[inline(always)]
    fn each<'a>(
        self,
        cells: impl ExactSizeIterator<Item = &'a [u8]>,
        missing: &MissingValues,
        quick: impl Fn(&[u8]) -> Option<f64>,
    ) -> Option<Vec<f64>> {
        let mut values = vec![f64::NAN; cells.len()];
        let short_mark = match self {
            Self::Numbers { mark, .. } if missing.is_empty() => {
                // No cell holds an unquoted line end, so it stands for having no mark.
                Some(mark.map_or(b'\n', |mark| mark.sign() as u8))
            }
            _ => None,
        };
        for (value, raw) in values.iter_mut().zip(cells) {
            if let Some(short) = short_mark.and_then(|mark| cell::short_number(raw, mark)) {
                *value = short;
                continue;
            }
            let bare = match raw.trim_ascii() {
                [b'"', inner @ .., b'"'] => inner,
                bare => bare,
            };
            if !matches!(bare, b"" | b"NA") {
                *value = quick(bare).or_else(|| self.value(raw, missing))?;
            }
        }
        Some(values)
    }

    #[cold]
    fn value(self, raw: &[u8], missing: &MissingValues) -> Option<f64> {
        let text = crate::names::composed(Cell::new(raw).text);
        if missing.has_word(&text) {
            return Some(f64::NAN);
        }
        let value = self.value_of(Content::of(&text))?;
        let is_missing = matches!(self, Self::Numbers { .. }) && missing.has_number(value);
        Some(if is_missing { f64::NAN } else { value })
    }

    fn value_of(self, content: Content) -> Option<f64> {
        match (self, content) {
            (_, Content::Missing) => Some(f64::NAN),
            (Self::Booleans, Content::Boolean(value)) => Some(value.into()),
            (Self::Dates { order, short_years }, Content::Date(date)) => {
                date.days(order).filter(|_| short_years || !date.has_short_year)
            }
            (Self::Numbers { mark: chosen, thousands }, Content::Number(number)) => match number {
                Number::Unmarked(value) => Some(value),
                Number::Marked { value, mark, .. } if chosen == Some(mark) => Some(value),
                Number::Ambiguous { decimal, mark, .. } if chosen == Some(mark) => Some(decimal),
                Number::Ambiguous { whole, .. } if thousands => Some(whole),
                _ => None,
            },
            _ => None,
        }
    }
}
