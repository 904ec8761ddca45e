//! The levels of a categorical column.

use std::fmt;
use std::ops::Range;

use foldhash::{HashMap, HashSet};
use linreg_core::{Error, MatrixView, Result};
use linreg_engine::parallel::map_if_worthwhile;
use linreg_engine::simd::Block;

use crate::language::ColumnKind;
use crate::language::operations::{date_of, days_of};
use crate::text;

/// The distinct values of a column, in order.
#[derive(Clone)]
pub(crate) struct Levels {
    pub names: Vec<String>,
    index: Index,
}

/// Omits the hash index, whose order is random.
impl fmt::Debug for Levels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.names.fmt(f)
    }
}

#[derive(Clone)]
enum Index {
    Text(HashMap<String, usize>),
    Codes(HashMap<Code, usize>),
    /// For small whole numbers, as most ids are: the level of each, or `u32::MAX`.
    Small(Vec<u32>),
}

/// A number that stands for a level. A whole one is exact, so that long ids do not collide.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Code {
    Whole(i128),
    /// The bits of any other finite number.
    Fraction(u64),
}

/// How the levels of a column of numbers are named.
#[derive(Clone, Copy)]
pub(crate) enum Spelling {
    Numbers,
    Booleans,
    Dates,
}

impl Spelling {
    pub fn of(kind: ColumnKind) -> Self {
        match kind {
            ColumnKind::Times => Self::Dates,
            ColumnKind::Booleans => Self::Booleans,
            ColumnKind::Numbers | ColumnKind::Text => Self::Numbers,
        }
    }
}

/// A value, if it is a whole number from 0 to below `end`.
#[inline(always)]
fn small(value: f64, end: usize) -> Option<usize> {
    let whole = value as u32;
    (f64::from(whole) == value && (whole as usize) < end).then_some(whole as usize)
}

/// Calls `read` on some rows of a column of numbers, which are converted all at once.
#[inline(always)]
fn with_numbers(column: &MatrixView<'_>, rows: Range<usize>, read: impl FnOnce(&[f64])) {
    if !rows.is_empty() {
        read(Block::of_rows(rows.len()).scratch(1).copy_input(column, rows, 0, 0));
    }
}

impl Code {
    fn at(column: &MatrixView<'_>, row: usize) -> Option<Self> {
        column.whole_number(row, 0).map(Self::Whole).or_else(|| {
            let value = column.get(row, 0).filter(|value| value.is_finite())?;
            Some(Self::Fraction(value.to_bits()))
        })
    }

    /// Reads a level's name in any [`Spelling`].
    fn of_name(name: &str) -> Option<Self> {
        name.parse().map(Self::Whole).ok().or_else(|| {
            let value = match name {
                "FALSE" | "TRUE" => f64::from(name == "TRUE"),
                _ => name.parse().ok().or_else(|| days_of(name))?,
            };
            Self::at(&MatrixView::of_slice(&[value]), 0)
        })
    }

    fn name(self, spelling: Spelling) -> String {
        match (self, spelling) {
            (Self::Whole(0), Spelling::Booleans) => "FALSE".to_owned(),
            (Self::Whole(1), Spelling::Booleans) => "TRUE".to_owned(),
            (Self::Whole(days), Spelling::Dates) if let Some(date) = date_of(days as f64) => {
                date.to_string()
            }
            (Self::Whole(value), _) => value.to_string(),
            (Self::Fraction(bits), _) => format!("{:?}", f64::from_bits(bits)),
        }
    }

    fn cmp_by_value(&self, other: &Self) -> std::cmp::Ordering {
        let rounded = |code: &Self| match *code {
            Self::Whole(value) => value as f64,
            Self::Fraction(bits) => f64::from_bits(bits),
        };
        match (self, other) {
            (Self::Whole(ours), Self::Whole(theirs)) => ours.cmp(theirs),
            _ => rounded(self).total_cmp(&rounded(other)),
        }
    }
}

/// The distinct values that a column has had so far.
#[derive(Debug, Default)]
pub(crate) struct SeenLevels {
    labels: HashSet<String>,
    codes: HashSet<Code>,
    /// Whether each small whole number has been seen. These are not among the `codes`.
    small: Vec<bool>,
}

impl SeenLevels {
    /// Adds the values of a column, but for missing ones.
    pub fn add(&mut self, column: &MatrixView<'_>) {
        const RUN: usize = 1 << 14;
        const SMALL: usize = 1 << 22;
        let (nrows, is_text) = (column.nrows(), column.is_text(0));
        let of_run = |first: usize| {
            let (mut labels, mut codes, mut small) =
                (HashSet::default(), HashSet::default(), Vec::new());
            let rows = first..nrows.min(first + RUN);
            match is_text {
                true => column.for_each_text(rows, |label| _ = label.map(|own| labels.insert(own))),
                false => with_numbers(column, rows.clone(), |numbers| {
                    for (row, &number) in rows.zip(numbers) {
                        match self::small(number, SMALL) {
                            Some(whole) => small.push(whole as u32),
                            None => codes.extend(Code::at(column, row)),
                        }
                    }
                }),
            }
            labels.retain(|label| !self.labels.contains(*label));
            (labels, codes, small)
        };
        let firsts = (0..nrows).step_by(RUN).collect();
        for (labels, codes, small) in map_if_worthwhile(firsts, nrows.saturating_mul(30), of_run) {
            self.labels.extend(labels.into_iter().map(str::to_owned));
            self.codes.extend(codes);
            let end = small.iter().max().map_or(0, |&most| most as usize + 1);
            self.small.resize(end.max(self.small.len()), false);
            small.into_iter().for_each(|whole| self.small[whole as usize] = true);
        }
    }

    /// The names of the levels. Numbers sort by value, and text in `order` or else by code point.
    pub fn names(mut self, spelling: Spelling, order: Option<&[String]>) -> Vec<String> {
        let listed = order.into_iter().flatten().filter_map(|label| self.labels.take(label));
        let mut names: Vec<String> = listed.collect();
        let (mut labels, mut codes) = (Vec::from_iter(self.labels), Vec::from_iter(self.codes));
        codes
            .extend((0..).zip(self.small).filter(|own| own.1).map(|(whole, _)| Code::Whole(whole)));
        labels.sort_unstable();
        codes.sort_unstable_by(Code::cmp_by_value);
        names.extend(labels.into_iter().chain(codes.into_iter().map(|code| code.name(spelling))));
        names
    }
}

impl Index {
    /// The index of the levels that have these codes, and the number of distinct ones.
    fn of_codes(codes: Vec<Code>) -> (usize, Self) {
        let small = |code: &Code| match *code {
            Code::Whole(whole) => {
                usize::try_from(whole).ok().filter(|&own| own < 16 * codes.len() + 256)
            }
            Code::Fraction(_) => None,
        };
        let Some(wholes) = codes.iter().map(small).collect::<Option<Vec<usize>>>() else {
            let index: HashMap<_, _> = codes.into_iter().zip(0..).collect();
            return (index.len(), Self::Codes(index));
        };
        let mut table = vec![u32::MAX; wholes.iter().max().map_or(0, |most| most + 1)];
        wholes.into_iter().zip(0..).for_each(|(whole, level)| table[whole] = level);
        (table.iter().filter(|&&level| level != u32::MAX).count(), Self::Small(table))
    }
}

impl Levels {
    /// Learns the sorted levels of a column of text or whole numbers that has no missing value.
    pub fn of(column: &MatrixView<'_>, name: &str) -> Result<Self> {
        let mut seen = SeenLevels::default();
        seen.add(column);
        let has_fractions = seen.codes.iter().any(|code| matches!(code, Code::Fraction(_)));
        let mut rows = 0..if has_fractions { column.nrows() } else { 0 };
        if let Some(row) = rows.find(|&row| column.whole_number(row, 0).is_none()) {
            return Err(Error::BadValue {
                column: name.to_owned(),
                row: column.source_row(row),
                value: format!("{:?}", column.at(row, 0)),
                expected: "a whole number, as the code of a category; give other levels as text"
                    .to_owned(),
            });
        }
        Self::given(seen.names(Spelling::Numbers, None), column.is_text(0), name)
    }

    pub fn given(names: Vec<String>, is_text: bool, column: &str) -> Result<Self> {
        let (count, index) = if is_text {
            let index: HashMap<_, _> = names.iter().cloned().zip(0..).collect();
            (index.len(), Index::Text(index))
        } else {
            Index::of_codes(names.iter().filter_map(|name| Code::of_name(name)).collect())
        };
        if count == names.len() && count > 0 {
            return Ok(Self { names, index });
        }
        let problem =
            "must be given distinct levels, at least one, and numbers unless it holds text";
        Err(Error::BadColumn { name: column.to_owned(), problem })
    }

    pub fn is_text(&self) -> bool {
        matches!(self.index, Index::Text(_))
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        self.names == other.names && self.is_text() == other.is_text()
    }

    pub fn position(&self, level: &str) -> Result<usize> {
        let found = match &self.index {
            Index::Text(index) => index.get(level).copied(),
            _ => Code::of_name(level).and_then(|code| {
                self.names.iter().position(|name| Code::of_name(name) == Some(code))
            }),
        };
        found.ok_or_else(|| Error::Unknown {
            what: "level",
            name: format!("{level:?}"),
            known: text::list(&self.names),
        })
    }

    /// Calls `take` with the level of each row, or `None` if it is missing or was never seen.
    #[inline]
    pub fn for_each(
        &self,
        column: &MatrixView<'_>,
        rows: Range<usize>,
        mut take: impl FnMut(Option<usize>),
    ) {
        match &self.index {
            Index::Text(index) => {
                column.for_each_text(rows, |label| {
                    take(label.and_then(|own| index.get(own)).copied())
                });
            }
            Index::Small(table) => with_numbers(column, rows, |numbers| {
                for &number in numbers {
                    let level = small(number, table.len()).map(|whole| table[whole]);
                    take(level.filter(|&own| own != u32::MAX).map(|own| own as usize));
                }
            }),
            Index::Codes(index) => rows.for_each(|row| {
                take(Code::at(column, row).and_then(|code| index.get(&code).copied()))
            }),
        }
    }

    /// The error for a row whose level was never seen, or `None` if the level is known.
    pub fn refusal(&self, column: &MatrixView<'_>, row: usize, name: &str) -> Option<Error> {
        let mut is_known = false;
        self.for_each(column, row..row + 1, |level| is_known = level.is_some());
        let value = || match (column.text(row, 0), Code::at(column, row)) {
            (Some(text), _) => format!("{text:?}"),
            (_, Some(code)) => code.name(self.spelling()),
            _ => column.at(row, 0).to_string(),
        };
        (!is_known).then(|| Error::BadValue {
            column: name.to_owned(),
            row: column.source_row(row),
            value: value(),
            expected: format!("a level that the fit has seen: {}", text::list(&self.names)),
        })
    }

    fn spelling(&self) -> Spelling {
        match &self.names[0][..] {
            "FALSE" | "TRUE" => Spelling::Booleans,
            name if name.parse::<f64>().is_err() => Spelling::Dates,
            _ => Spelling::Numbers,
        }
    }
}
