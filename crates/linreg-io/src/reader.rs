//! [`Reader`]: the options of reading a file, and the choice of its format.

use std::fmt;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use linreg_core::Result;

use crate::delimited::Delimited;
use crate::fault;
use crate::options::{DateOrder, Options, Totals};
use crate::source::{Cursor, Source, first_bytes};
use crate::table::Table;

/// Reads every column of a CSV, TSV, gzip, Parquet or xlsx file.
///
/// A column whose cells cannot be read in only one way does not fail the call. It is kept as text,
/// and using it in a model gives the error: see [`Column::doubt`](crate::Column::doubt).
///
/// # Errors
///
/// `Error::BadFile` if the file cannot be opened, is damaged, has no rows, has a row of the wrong
/// length, or ends with a row of totals.
pub fn read(path: impl AsRef<Path>) -> Result<Table> {
    Reader::new(path).read()
}

/// A file, and how to read it. The format is known from the content.
///
/// Each guess has an option that overrides it. Setting an option never fails; reading reports a
/// bad one. An option that does not apply to the file's format is ignored.
#[derive(Clone, Debug)]
#[must_use]
pub struct Reader {
    origin: Origin,
    options: Options,
}

#[derive(Clone, Debug)]
enum Origin {
    Path(PathBuf),
    Open(Source),
}

/// An opened file of one format.
pub(crate) trait Format {
    fn names(&self) -> Vec<String>;
    fn read(self: Box<Self>) -> Result<Table>;
    fn stream(self: Box<Self>) -> Result<Box<dyn Stream>>;
}

/// The batches of a file of one format.
pub(crate) trait Stream: Send {
    fn next_batch(&mut self) -> Result<Option<Table>>;
    /// The share of the file that has been read, from 0 to 1.
    fn share_read(&self) -> f64;
}

fn owned(names: impl IntoIterator<Item: AsRef<str>>) -> Vec<String> {
    names.into_iter().map(|name| name.as_ref().to_owned()).collect()
}

impl Reader {
    /// A reader of the file at `path`, which is not opened yet.
    pub fn new(path: impl AsRef<Path>) -> Self {
        Self::of(Origin::Path(path.as_ref().to_owned()))
    }

    /// A reader of an open file, always from its first byte. The file cannot be a pipe.
    pub fn of_file(file: File) -> Self {
        Self::of(Origin::Open(Source::of_file(file)))
    }

    /// A reader of a file's content in memory.
    pub fn of_bytes(bytes: impl Into<Vec<u8>>) -> Self {
        Self::of(Origin::Open(Source::Bytes(Arc::new(bytes.into()))))
    }

    fn of(origin: Origin) -> Self {
        Self { origin, options: Options::default() }
    }

    /// Reads only these columns, in this order. A doubt about one of them is an error at once.
    pub fn columns(mut self, names: impl IntoIterator<Item: AsRef<str>>) -> Self {
        self.options.columns = Some(owned(names));
        self
    }

    /// Names the columns that only label rows, such as factors, clusters and groups.
    ///
    /// Each is numbers, booleans or dates if every cell is one, and otherwise text, so it never
    /// gives an error. Integers too long for `f64` are text. These columns are read even if
    /// [`columns`](Self::columns) does not list them.
    pub fn categories(mut self, names: impl IntoIterator<Item: AsRef<str>>) -> Self {
        self.options.categories = owned(names);
        self
    }

    /// Reads these columns as text, whatever they hold.
    pub fn text(mut self, columns: impl IntoIterator<Item: AsRef<str>>) -> Self {
        self.options.text = owned(columns);
        self
    }

    /// Names further cells that mean a missing value, such as `"."` or `"-999"`.
    pub fn missing_values(mut self, words: impl IntoIterator<Item: AsRef<str>>) -> Self {
        self.options.missing_values = owned(words);
        self
    }

    /// Sets the ASCII character between cells. A space stands for any run of spaces.
    pub fn separator(mut self, separator: u8) -> Self {
        self.options.separator = Some(separator);
        self
    }

    /// Sets the text's encoding by its WHATWG label, such as `"windows-1251"` or `"shift_jis"`.
    pub fn encoding(mut self, label: &str) -> Self {
        self.options.encoding = Some(label.to_owned());
        self
    }

    /// Sets the line, or the workbook's row, that names the columns. It counts from 1.
    pub fn header_line(mut self, line: usize) -> Self {
        self.options.header_line = Some(line);
        self
    }

    /// Sets the decimal mark to `'.'` or `','`. The other of the two then separates thousands.
    pub fn decimal(mut self, mark: char) -> Self {
        self.options.decimal = Some(mark);
        self
    }

    /// Sets the order of day and month. Years of two digits are then read too, as 1969 to 2068.
    pub fn dates(mut self, order: DateOrder) -> Self {
        self.options.dates = Some(order);
        self
    }

    /// Says whether the last row holds totals. By default, one that seems to is an error.
    pub fn totals(mut self, totals: Totals) -> Self {
        self.options.totals = Some(totals);
        self
    }

    /// Picks a workbook's sheet. The default is the first visible sheet that has cells.
    pub fn sheet(mut self, name: impl Into<String>) -> Self {
        self.options.sheet = Some(name.into());
        self
    }

    /// Takes the cells that a row lacks at its end as missing. By default, such a row is an error.
    pub fn pad_short_rows(mut self, pad: bool) -> Self {
        self.options.pad_short_rows = pad;
        self
    }

    /// Whether a row of only separators, between other rows, is a row of missing cells. By default
    /// it is skipped, as a blank line always is.
    pub fn keep_empty_rows(mut self, keep: bool) -> Self {
        self.options.keep_empty_rows = keep;
        self
    }

    /// Whether each row starts with a name that has no cell in the header, as R's `write.table`
    /// writes it.
    pub fn row_names(mut self, has_names: bool) -> Self {
        self.options.row_names = Some(has_names);
        self
    }

    /// Sets the most bytes to which a gzip, xlsx or Parquet file may expand. The default is
    /// 256 MiB plus 200 times the size of the file.
    pub fn expansion_limit(mut self, bytes: u64) -> Self {
        self.options.expansion_limit = Some(bytes);
        self
    }

    /// The names of all the file's columns. A column with no name has the name `""`.
    ///
    /// Only the start of a text file is read, but all of a workbook's sheet.
    ///
    /// # Errors
    ///
    /// `Error::BadFile` if the file cannot be opened or has no header, or an option is invalid.
    pub fn names(&self) -> Result<Vec<String>> {
        Ok(self.open()?.names())
    }

    /// The size of the file as it is stored, before any decompression.
    ///
    /// # Errors
    ///
    /// `Error::BadFile` if the file cannot be opened.
    pub fn size_in_bytes(&self) -> Result<u64> {
        Ok(self.cursor()?.size)
    }

    /// Whether the file is gzip, Parquet or a workbook, and so may hold far more than its size.
    ///
    /// # Errors
    ///
    /// `Error::BadFile` if the file cannot be opened.
    pub fn is_compressed(&self) -> Result<bool> {
        let start = first_bytes(self.cursor()?, 4)?;
        Ok(matches!(start[..], [0x1f, 0x8b, ..] | [b'P', b'A', b'R', b'1'] | [b'P', b'K', 3, 4]))
    }

    /// Reads all rows into memory.
    ///
    /// # Errors
    ///
    /// `Error::BadFile` as for [`read`], and for a doubt about one of [`columns`](Self::columns).
    /// `Error::Unknown` or `Error::BadColumn` if an option names a column that the header has
    /// never or twice.
    pub fn read(&self) -> Result<Table> {
        self.open()?.read()
    }

    /// Reads consecutive rows a batch at a time, in memory that does not grow with the file. A
    /// workbook's sheet, though, is held whole.
    ///
    /// The batches have the kinds and values that [`read`](Self::read) gives. To ensure that, this
    /// call first passes over the file for columns that a later cell could turn into text: those
    /// of [`categories`](Self::categories), and all if [`columns`](Self::columns) is not set.
    ///
    /// # Errors
    ///
    /// Those of [`read`](Self::read), from this call or as the last item of the iterator.
    pub fn batches(&self) -> Result<Batches> {
        Ok(Batches { stream: Some(self.open()?.stream()?), size: self.size_in_bytes()?, read: 0 })
    }

    fn cursor(&self) -> Result<Cursor> {
        match &self.origin {
            Origin::Path(path) => Source::open(path)?.cursor(),
            Origin::Open(source) => source.cursor(),
        }
    }

    fn open(&self) -> Result<Box<dyn Format>> {
        let (file, options) = (self.cursor()?, self.options.clone());
        let start = first_bytes(file.at(0), 8)?;
        let end = first_bytes(file.at(file.size.saturating_sub(4)), 4)?;
        let refused = |what: &str| Err(fault::in_file(format!("the file is {what}"), None));
        match &start[..] {
            // A header may start with the letters PAR1, but no control character follows them.
            [b'P', b'A', b'R', b'1', next, ..] if end == b"PAR1" || *next == 0x15 => {
                #[cfg(feature = "parquet")]
                return Ok(Box::new(crate::parquet::Parquet::open(file, options)?));
                #[cfg(not(feature = "parquet"))]
                refused("Parquet, which needs the feature `parquet`")
            }
            [b'P', b'K', 3, 4, ..] => {
                #[cfg(feature = "xlsx")]
                return Ok(Box::new(crate::workbook::open(file, options)?));
                #[cfg(not(feature = "xlsx"))]
                refused("a workbook, which needs the feature `xlsx`")
            }
            [0xd0, 0xcf, 0x11, 0xe0, ..] => {
                refused("an xls workbook or an encrypted one; save it as plain xlsx or as CSV")
            }
            [0x28, 0xb5, 0x2f, 0xfd, ..]
            | [0xfd, b'7', b'z', ..]
            | [b'B', b'Z', b'h', _, b'1', b'A', ..] => {
                refused("compressed, but not with gzip; decompress it first")
            }
            _ => Ok(Box::new(Delimited::open(file, options)?)),
        }
    }
}

/// An iterator over a file's rows, tens of thousands at a time. It ends after an error.
pub struct Batches {
    stream: Option<Box<dyn Stream>>,
    size: u64,
    read: u64,
}

impl Batches {
    /// How much of the file has been read. It rises to [`Reader::size_in_bytes`].
    pub fn bytes_read(&self) -> u64 {
        self.read
    }
}

impl Iterator for Batches {
    type Item = Result<Table>;

    fn next(&mut self) -> Option<Self::Item> {
        let stream = self.stream.as_mut()?;
        let batch = stream.next_batch().transpose();
        let read = (stream.share_read() * self.size as f64) as u64;
        self.read = read.clamp(self.read, self.size);
        if !matches!(batch, Some(Ok(_))) {
            self.stream = None;
        }
        batch
    }
}

impl fmt::Debug for Batches {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "batches at byte {} of {}", self.read, self.size)
    }
}
