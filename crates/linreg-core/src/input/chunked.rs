//! A column as data frames store it: in chunks, with nulls, and not always as plain numbers.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::number::{Cells, Number, ROUNDING_UNIT};
use super::view::{MatrixView, Source};

/// Every whole number of smaller magnitude is an `f64`.
pub(super) const EXACT_INTEGERS: f64 = (1_u64 << 53) as f64;

/// Hides the lifetime of a closure's result, which would make views invariant.
trait Text: Send + Sync {
    fn get(&self, row: usize) -> Option<&str>;
}

impl<'a, F: Fn(usize) -> Option<&'a str> + Send + Sync> Text for (F, &'a ()) {
    fn get(&self, row: usize) -> Option<&str> {
        self.0(row)
    }
}

/// Writes the values from some row on.
type Fill<'a> = dyn Fn(usize, &mut [f64]) + Send + Sync + 'a;

#[derive(Clone)]
enum ChunkValues<'a> {
    Null,
    Numbers(MatrixView<'a>),
    Converted(Arc<Fill<'a>>),
    Text(Arc<dyn Text + 'a>),
    Indexed(Box<Chunk<'a>>, Arc<dyn Fn(usize) -> usize + Send + Sync + 'a>),
}

/// Some neighbouring rows of a [`Chunked`] column.
#[derive(Clone)]
#[must_use]
pub struct Chunk<'a> {
    nrows: usize,
    values: ChunkValues<'a>,
    /// A bit for each row that is not null, from an offset on, with the lowest first.
    present: Option<(&'a [u8], usize)>,
    /// A converted row's exact value, if it is a whole number. Long ids would otherwise collide.
    whole: Option<Arc<dyn Fn(usize) -> Option<i128> + Send + Sync + 'a>>,
    /// The relative rounding of converted numbers, as they were stored.
    rounding_unit: f64,
}

impl<'a> Chunk<'a> {
    fn new(nrows: usize, values: ChunkValues<'a>) -> Self {
        Self { nrows, values, present: None, whole: None, rounding_unit: ROUNDING_UNIT }
    }

    /// Rows that are all missing, and so serve as numbers or as text.
    pub fn nulls(nrows: usize) -> Self {
        Self::new(nrows, ChunkValues::Null)
    }

    /// Numbers that are stored in 16 bits, and widened as they are read.
    pub fn halves(nrows: usize, value: impl Fn(usize) -> f64 + Send + Sync + 'a) -> Self {
        Self { rounding_unit: 1.0 / 2048.0, ..Self::converted(nrows, value) }
    }

    /// Numbers that are read in place.
    pub fn numbers<T: Number>(values: &'a [T]) -> Self {
        Self::new(values.len(), ChunkValues::Numbers(MatrixView::of_slice(values)))
    }

    /// Numbers that are worked out as they are read.
    pub fn converted(nrows: usize, value: impl Fn(usize) -> f64 + Send + Sync + 'a) -> Self {
        let fill = move |first: usize, out: &mut [f64]| {
            out.iter_mut().zip(first..).for_each(|(out, row)| *out = value(row));
        };
        Self::new(nrows, ChunkValues::Converted(Arc::new(fill)))
    }

    /// Decimals, whose `digits` count units of 10^−`scale`. Whole ones are treated like any integer.
    pub fn decimals(
        nrows: usize,
        scale: i32,
        digits: impl Fn(usize) -> i128 + Clone + Send + Sync + 'a,
    ) -> Self {
        let power = libm::exp10(scale.abs().into());
        let exact_power = 10_i128.checked_pow(scale.unsigned_abs());
        let whole = move |digits: i128| match exact_power? {
            power if scale < 0 => digits.checked_mul(power),
            power => (digits % power == 0).then(|| digits / power),
        };
        let exact_digits = digits.clone();
        let rounded = Self::converted(nrows, move |row| {
            let digits = digits(row);
            // The short conversion is an instruction, and the long one a call.
            let units = i64::try_from(digits).map_or_else(|_| digits as f64, |short| short as f64);
            let value = if scale >= 0 { units / power } else { units * power };
            match (value.abs() >= EXACT_INTEGERS).then(|| whole(digits)).flatten() {
                Some(whole) => Cell::number(Some(Cell::Integer(whole))),
                None => value,
            }
        });
        Self { whole: Some(Arc::new(move |row| whole(exact_digits(row)))), ..rounded }
    }

    /// Text, where `None` is missing.
    pub fn text(nrows: usize, text: impl Fn(usize) -> Option<&'a str> + Send + Sync + 'a) -> Self {
        Self::new(nrows, ChunkValues::Text(Arc::new((text, &()))))
    }

    /// Rows that each give an `index` into this chunk, as a dictionary's keys do.
    pub fn indexed(self, nrows: usize, index: impl Fn(usize) -> usize + Send + Sync + 'a) -> Self {
        let rounding_unit = self.rounding_unit;
        Self {
            rounding_unit,
            ..Self::new(nrows, ChunkValues::Indexed(Box::new(self), Arc::new(index)))
        }
    }

    /// With Arrow's validity bitmap, if there is one: its bytes, and the bit of the first row.
    pub fn with_validity(self, present: Option<(&'a [u8], usize)>) -> Self {
        Self { present, ..self }
    }

    fn has(&self, row: usize) -> bool {
        self.present
            .is_none_or(|(bits, first)| bits[(first + row) / 8] >> ((first + row) % 8) & 1 == 1)
    }

    fn cell(&self, row: usize) -> Option<Cell<'_>> {
        match self.has(row).then_some(&self.values)? {
            ChunkValues::Null => None,
            ChunkValues::Numbers(view) => view.cell(row, 0),
            ChunkValues::Converted(fill) => {
                let mut value = [0.0];
                fill(row, &mut value);
                let whole = self.whole.as_ref().and_then(|whole| whole(row));
                Some(whole.map_or(Cell::Float(value[0]), Cell::Integer))
            }
            ChunkValues::Text(text) => text.get(row).map(Cell::Text),
            ChunkValues::Indexed(values, index) => values.cell(index(row)),
        }
    }

    /// The values that the rows are, or that they point to.
    fn stored(&self) -> &ChunkValues<'a> {
        match &self.values {
            ChunkValues::Indexed(values, _) => values.stored(),
            values => values,
        }
    }

    /// Its numbers, if they can be read in place. Those of null rows mean nothing.
    #[doc(hidden)]
    pub fn in_place(&self) -> Option<&MatrixView<'a>> {
        if let ChunkValues::Numbers(view) = &self.values { Some(view) } else { None }
    }

    /// Writes the numbers of the rows from `first` on. Those of null rows mean nothing.
    #[doc(hidden)]
    pub fn fill(&self, first: usize, out: &mut [f64]) {
        match &self.values {
            ChunkValues::Converted(fill) => fill(first, out),
            _ => out
                .iter_mut()
                .zip(first..)
                .for_each(|(out, row)| *out = Cell::number(self.cell(row))),
        }
    }

    /// Writes NaN for each null among the rows from `first` on.
    #[doc(hidden)]
    pub fn mark_nulls(&self, first: usize, out: &mut [f64]) {
        let Some((bits, offset)) = self.present else { return };
        let start = offset + first;
        let bytes = (start / 8..).zip(&bits[start / 8..(start + out.len()).div_ceil(8)]);
        for (index, &byte) in bytes.filter(|(_, byte)| **byte != u8::MAX) {
            let mut nulls = !byte;
            while nulls != 0 {
                let row = (8 * index + nulls.trailing_zeros() as usize).wrapping_sub(start);
                out.get_mut(row).into_iter().for_each(|value| *value = f64::NAN);
                nulls &= nulls - 1;
            }
        }
    }
}

/// One value, as exactly as it is stored.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub enum Cell<'a> {
    Integer(i128),
    Float(f64),
    Text(&'a str),
}

impl Cell<'_> {
    /// Text is zero, and a null is NaN. An integer that would be rounded is infinite, so that the
    /// pass that reads it finds it like any other bad cell.
    #[inline]
    pub fn number(cell: Option<Self>) -> f64 {
        match cell {
            Some(Self::Integer(value)) if value as f64 as i128 == value => value as f64,
            Some(Self::Integer(_)) => f64::INFINITY,
            Some(Self::Float(value)) => value,
            Some(Self::Text(_)) => 0.0,
            None => f64::NAN,
        }
    }
}

/// A column of chunks of one type.
#[derive(Clone)]
#[must_use]
pub struct Chunked<'a> {
    chunks: Vec<Chunk<'a>>,
    /// The first row of each chunk, and then the number of rows.
    starts: Vec<usize>,
    /// Each chunk's values, or none unless they are `f64` with no null.
    doubles: Vec<&'a [f64]>,
    pub(super) name: Option<&'a str>,
    /// The name of its type, if that is neither numbers nor text.
    pub(super) other_type: Option<String>,
    is_opaque: bool,
}

impl<'a> Chunked<'a> {
    /// The chunks, one after another.
    pub fn new(chunks: impl IntoIterator<Item = Chunk<'a>>) -> Self {
        let (chunks, mut starts) = (Vec::from_iter(chunks), vec![0]);
        chunks.iter().for_each(|chunk| starts.push(starts[starts.len() - 1] + chunk.nrows));
        let doubles = |chunk: &Chunk<'a>| {
            chunk
                .in_place()
                .filter(|_| chunk.present.is_none() && chunk.nrows > 0)?
                .doubles(0, 0..chunk.nrows)
        };
        let doubles = chunks.iter().map(|chunk| doubles(chunk).unwrap_or_default()).collect();
        Self { chunks, starts, doubles, name: None, other_type: None, is_opaque: false }
    }

    /// A column of a type that cannot be read. It is an error only to use it.
    pub fn unreadable(nrows: usize, type_name: impl fmt::Display) -> Self {
        Self {
            is_opaque: true,
            ..Self::new([Chunk::converted(nrows, |_| 0.0)]).only_keys(type_name)
        }
    }

    /// Marks values that tell rows apart but are not quantities, such as dates.
    pub fn only_keys(self, type_name: impl fmt::Display) -> Self {
        Self { other_type: Some(type_name.to_string()), ..self }
    }

    /// With the name by which errors call it.
    pub fn called(self, name: &'a str) -> Self {
        Self { name: Some(name).filter(|name| !name.is_empty()), ..self }
    }

    pub(super) fn nrows(&self) -> usize {
        self.starts[self.chunks.len()]
    }

    pub(super) fn is_opaque(&self) -> bool {
        self.is_opaque
    }

    /// The first chunk that has a type.
    fn typed_chunk(&self) -> Option<&Chunk<'a>> {
        self.chunks.iter().find(|chunk| !matches!(chunk.stored(), ChunkValues::Null))
    }

    pub(super) fn is_null(&self) -> bool {
        self.typed_chunk().is_none()
    }

    /// The largest relative error with which its numbers were stored.
    #[inline]
    pub(super) fn rounding_unit(&self) -> f64 {
        let converted = self.typed_chunk().map_or(ROUNDING_UNIT, |chunk| chunk.rounding_unit);
        self.cells().map_or(converted, |cells| cells.rounding_unit())
    }

    #[inline]
    pub(super) fn is_text(&self) -> bool {
        self.typed_chunk().is_some_and(|chunk| matches!(chunk.stored(), ChunkValues::Text(_)))
    }

    /// The type that its numbers are stored in, if it is a plain one.
    pub(super) fn cells(&self) -> Option<Cells<'a>> {
        match self.typed_chunk()?.stored() {
            ChunkValues::Numbers(MatrixView { source: Source::Numbers { cells, .. }, .. }) => {
                Some(*cells)
            }
            _ => None,
        }
    }

    /// Its numbers, if they are one plain slice.
    pub(super) fn as_plain(&self) -> Option<MatrixView<'a>> {
        match &self.chunks[..] {
            [chunk] if chunk.present.is_none() && self.other_type.is_none() => {
                chunk.in_place().copied()
            }
            _ => None,
        }
    }

    /// See [`MatrixView::doubles`].
    #[inline(always)]
    pub(super) fn doubles(&self, rows: Range<usize>) -> Option<&'a [f64]> {
        let index = self.chunk_of(rows.start);
        self.doubles[index].get(rows.start - self.starts[index]..rows.end - self.starts[index])
    }

    #[inline(always)]
    fn chunk_of(&self, row: usize) -> usize {
        // Chunks are mostly of one length.
        let guess = row >> self.starts[1].max(1).ilog2();
        if self.starts.get(guess..guess + 2).is_some_and(|ends| (ends[0]..ends[1]).contains(&row)) {
            return guess;
        }
        self.starts.partition_point(|&start| start <= row) - 1
    }

    /// See [`Cell::number`].
    #[inline(always)]
    #[doc(hidden)]
    pub fn number(&self, row: usize) -> f64 {
        self.doubles(row..row + 1).map_or_else(|| Cell::number(self.cell(row)), |cells| cells[0])
    }

    #[inline]
    pub(super) fn cell(&self, row: usize) -> Option<Cell<'_>> {
        let index = self.chunk_of(row);
        self.chunks[index].cell(row - self.starts[index])
    }

    /// Each chunk that has some of these rows, and which of its own rows they are.
    #[doc(hidden)]
    pub fn pieces(&self, rows: Range<usize>) -> impl Iterator<Item = (&Chunk<'a>, Range<usize>)> {
        let first = self.chunk_of(rows.start);
        let chunks = self.chunks[first..].iter().zip(&self.starts[first..]);
        chunks
            .take_while(move |(_, start)| **start < rows.end)
            .map(move |(chunk, &start)| {
                (chunk, rows.start.saturating_sub(start)..chunk.nrows.min(rows.end - start))
            })
            .filter(|(_, own)| !own.is_empty())
    }
}

impl fmt::Debug for Chunked<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} rows in {} chunks", self.nrows(), self.chunks.len())
    }
}

impl fmt::Debug for Chunk<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a chunk of {} rows", self.nrows)
    }
}
