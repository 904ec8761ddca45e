//! A column as data frames store it: in chunks, with nulls, and not always as plain numbers.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::meaning::Meaning;
use super::number::{Cells, Number, ROUNDING_UNIT};
use super::view::{MatrixView, Source};

/// 2⁵³: every integer of smaller magnitude is exactly representable in `f64`.
pub(super) const EXACT_INTEGERS: f64 = (1_u64 << 53) as f64;

/// A closure from row to text. The trait hides its result's lifetime, to keep views covariant.
trait Text: Send + Sync {
    fn get(&self, row: usize) -> Option<&str>;
}

impl<'a, F: Fn(usize) -> Option<&'a str> + Send + Sync> Text for (F, &'a ()) {
    fn get(&self, row: usize) -> Option<&str> {
        self.0(row)
    }
}

/// A closure that fills a slice with the values of consecutive rows, from a given row on.
type Fill<'a> = dyn Fn(usize, &mut [f64]) + Send + Sync + 'a;

#[derive(Clone)]
enum ChunkValues<'a> {
    Null,
    Numbers(MatrixView<'a>),
    Converted(Arc<Fill<'a>>),
    Text(Arc<dyn Text + 'a>),
    Indexed(Box<Chunk<'a>>, Arc<dyn Fn(usize) -> usize + Send + Sync + 'a>),
}

/// A run of consecutive rows of a [`Chunked`] column.
#[derive(Clone)]
#[must_use]
pub struct Chunk<'a> {
    nrows: usize,
    values: ChunkValues<'a>,
    /// The validity bitmap (1 if not null, lowest bit first), and the bit offset of row 0.
    present: Option<(&'a [u8], usize)>,
    /// A converted row's exact value, if it is a whole number. Long ids would otherwise collide.
    whole: Option<Arc<dyn Fn(usize) -> Option<i128> + Send + Sync + 'a>>,
    /// The largest relative error with which converted numbers were stored.
    rounding_unit: f64,
}

impl<'a> Chunk<'a> {
    fn new(nrows: usize, values: ChunkValues<'a>) -> Self {
        Self { nrows, values, present: None, whole: None, rounding_unit: ROUNDING_UNIT }
    }

    /// A chunk of nulls, which serves as numbers or as text.
    pub fn nulls(nrows: usize) -> Self {
        Self::new(nrows, ChunkValues::Null)
    }

    /// A chunk of half-precision floats, which `value` widens as they are read.
    pub fn halves(nrows: usize, value: impl Fn(usize) -> f64 + Send + Sync + 'a) -> Self {
        Self { rounding_unit: 1.0 / 2048.0, ..Self::converted(nrows, value) }
    }

    /// A chunk of numbers that are read in place.
    pub fn numbers<T: Number>(values: &'a [T]) -> Self {
        Self::new(values.len(), ChunkValues::Numbers(MatrixView::of_slice(values)))
    }

    /// A chunk of numbers that `value` computes from the row index as they are read.
    pub fn converted(nrows: usize, value: impl Fn(usize) -> f64 + Send + Sync + 'a) -> Self {
        let fill = move |first: usize, out: &mut [f64]| {
            out.iter_mut().zip(first..).for_each(|(out, row)| *out = value(row));
        };
        Self::new(nrows, ChunkValues::Converted(Arc::new(fill)))
    }

    /// A chunk of decimals, `digits(row)`·10^−`scale`. Whole ones are treated like any integer.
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
            // Converting an `i64` takes one instruction, but an `i128` takes a library call.
            let units = i64::try_from(digits).map_or_else(|_| digits as f64, |short| short as f64);
            let value = if scale >= 0 { units / power } else { units * power };
            match (value.abs() >= EXACT_INTEGERS).then(|| whole(digits)).flatten() {
                Some(whole) => Cell::number(Some(Cell::Integer(whole))),
                None => value,
            }
        });
        Self { whole: Some(Arc::new(move |row| whole(exact_digits(row)))), ..rounded }
    }

    /// A chunk of text, where `None` is missing.
    pub fn text(nrows: usize, text: impl Fn(usize) -> Option<&'a str> + Send + Sync + 'a) -> Self {
        Self::new(nrows, ChunkValues::Text(Arc::new((text, &()))))
    }

    /// A dictionary-encoded chunk of `nrows` rows: row i is row `index(i)` of `self`.
    pub fn indexed(self, nrows: usize, index: impl Fn(usize) -> usize + Send + Sync + 'a) -> Self {
        let rounding_unit = self.rounding_unit;
        Self {
            rounding_unit,
            ..Self::new(nrows, ChunkValues::Indexed(Box::new(self), Arc::new(index)))
        }
    }

    /// Attaches an Arrow validity bitmap, if any: its bytes, and the bit offset of the first row.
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

    /// The text of a row, if it has any.
    #[inline]
    pub(super) fn label(&self, row: usize) -> Option<&str> {
        match &self.values {
            ChunkValues::Text(text) if self.present.is_none() => text.get(row),
            _ if let Some(Cell::Text(text)) = self.cell(row) => Some(text),
            _ => None,
        }
    }

    /// The chunk's values, or its dictionary's values if it is dictionary-encoded.
    fn stored(&self) -> &ChunkValues<'a> {
        match &self.values {
            ChunkValues::Indexed(values, _) => values.stored(),
            values => values,
        }
    }

    /// The chunk's numbers, if they can be read in place. Values in null rows are unspecified.
    #[doc(hidden)]
    pub fn in_place(&self) -> Option<&MatrixView<'a>> {
        if let ChunkValues::Numbers(view) = &self.values { Some(view) } else { None }
    }

    /// Writes the numbers of the rows from `first` on. Values in null rows are unspecified.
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

/// One value of an input, without the rounding of a conversion to `f64`.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub enum Cell<'a> {
    Integer(i128),
    Float(f64),
    Text(&'a str),
}

impl Cell<'_> {
    /// Converts a cell to `f64`: text is zero, and a null is NaN. An integer that would be rounded
    /// becomes infinite, so that the pass detects it like any other bad cell.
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

/// A data frame's column, stored as a sequence of chunks of one type.
#[derive(Clone)]
#[must_use]
pub struct Chunked<'a> {
    chunks: Vec<Chunk<'a>>,
    /// The first row of each chunk, and then the number of rows.
    starts: Vec<usize>,
    /// Each chunk's values if they are `f64` with no validity bitmap, or else an empty slice.
    doubles: Vec<&'a [f64]>,
    pub(super) name: Option<&'a str>,
    /// The name of the column's type, if that is neither numbers nor text.
    pub(super) other_type: Option<String>,
    is_opaque: bool,
    pub(super) meaning: Meaning,
}

impl<'a> Chunked<'a> {
    /// A column made of `chunks`, in order.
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
        let meaning = Meaning::Plain;
        Self { chunks, starts, doubles, name: None, other_type: None, is_opaque: false, meaning }
    }

    /// A column of a type that cannot be read. It is an error only to use it.
    pub fn unreadable(nrows: usize, type_name: impl fmt::Display) -> Self {
        Self {
            is_opaque: true,
            ..Self::new([Chunk::converted(nrows, |_| 0.0)]).only_keys(type_name)
        }
    }

    /// Marks the column as usable for cluster or group keys but not as numbers, as dates are.
    pub fn only_keys(self, type_name: impl fmt::Display) -> Self {
        Self { other_type: Some(type_name.to_string()), ..self }
    }

    /// Says what the cells stand for.
    pub fn with_meaning(self, meaning: Meaning) -> Self {
        Self { meaning, ..self }
    }

    /// Sets the name that error messages use for the column.
    pub fn called(self, name: &'a str) -> Self {
        Self { name: Some(name).filter(|name| !name.is_empty()), ..self }
    }

    pub(super) fn nrows(&self) -> usize {
        self.starts[self.chunks.len()]
    }

    pub(super) fn is_opaque(&self) -> bool {
        self.is_opaque
    }

    /// The first chunk whose type is not the null type.
    fn typed_chunk(&self) -> Option<&Chunk<'a>> {
        self.chunks.iter().find(|chunk| !matches!(chunk.stored(), ChunkValues::Null))
    }

    pub(super) fn is_null(&self) -> bool {
        self.typed_chunk().is_none()
    }

    /// The largest relative error with which the column's numbers were stored.
    #[inline]
    pub(super) fn rounding_unit(&self) -> f64 {
        let converted = self.typed_chunk().map_or(ROUNDING_UNIT, |chunk| chunk.rounding_unit);
        self.cells().map_or(converted, |cells| cells.rounding_unit())
    }

    #[inline]
    pub(super) fn is_text(&self) -> bool {
        self.typed_chunk().is_some_and(|chunk| matches!(chunk.stored(), ChunkValues::Text(_)))
    }

    /// The cells of the first typed chunk, if they are plain numbers. They give the element type.
    pub(super) fn cells(&self) -> Option<Cells<'a>> {
        match self.typed_chunk()?.stored() {
            ChunkValues::Numbers(MatrixView { source: Source::Numbers { cells, .. }, .. }) => {
                Some(*cells)
            }
            _ => None,
        }
    }

    /// The column as a view, if it is one slice of plain numbers with no validity bitmap.
    pub(super) fn as_plain(&self) -> Option<MatrixView<'a>> {
        let is_plain = self.other_type.is_none() && self.meaning == Meaning::Plain;
        match &self.chunks[..] {
            [chunk] if chunk.present.is_none() && is_plain => chunk.in_place().copied(),
            _ => None,
        }
    }

    /// The values in `rows`, if they lie in one chunk of `f64` with no validity bitmap.
    #[inline(always)]
    pub(super) fn doubles(&self, rows: Range<usize>) -> Option<&'a [f64]> {
        let index = self.chunk_of(rows.start);
        self.doubles[index].get(rows.start - self.starts[index]..rows.end - self.starts[index])
    }

    #[inline(always)]
    fn chunk_of(&self, row: usize) -> usize {
        // Chunks mostly have one length, so a guess often saves the binary search.
        let guess = row >> self.starts[1].max(1).ilog2();
        if self.starts.get(guess..guess + 2).is_some_and(|ends| (ends[0]..ends[1]).contains(&row)) {
            return guess;
        }
        self.starts.partition_point(|&start| start <= row) - 1
    }

    /// The value in `row`, converted as by [`Cell::number`].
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

    /// Each chunk that overlaps `rows`, with the overlap in that chunk's own row indices.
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
