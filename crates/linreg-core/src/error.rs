//! The one error type.

use std::ops::Range;

/// The result of any fallible call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. Rows, columns and indices count from zero.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its fields")]
pub enum Error {
    /// An input holds NaN or an infinity.
    #[error("{argument}[{row}, {column}] is {value}; expected a finite number{}", advice_on(argument, *value))]
    NotFinite { argument: &'static str, row: usize, column: usize, value: f64 },

    /// A column of a data frame, or a column of text, holds a null.
    #[error(
        "{argument}[{row}, {column}] is null, in column {name:?}; fill it in, or leave such rows \
         out with .missing(Missing::Drop)"
    )]
    Null { argument: &'static str, row: usize, column: usize, name: String },

    /// An input holds an integer that `f64` cannot represent exactly.
    #[error(
        "{argument}[{row}, {column}] is about {value:e}, an integer that f64 cannot hold exactly; \
         subtract an offset from it, or convert it yourself"
    )]
    Inexact { argument: &'static str, row: usize, column: usize, value: f64 },

    /// A weight or count is negative, or a sigma is not positive.
    #[error("{argument}[{row}, 0] is {value:?}; expected {expected}")]
    BadWeight { argument: &'static str, row: usize, value: f64, expected: &'static str },

    /// An option or a scalar argument is outside its range.
    #[error("{argument} is {value:?}; expected {expected}")]
    OutOfRange { argument: &'static str, value: f64, expected: &'static str },

    /// An input has no rows or no columns.
    #[error("{argument} is empty: it has {nrows} rows and {ncols} columns")]
    Empty { argument: &'static str, nrows: usize, ncols: usize },

    /// The rows, or the columns, of a nested input differ in length.
    #[error("{argument}[{index}] has {found} values; expected {expected}, like {argument}[0]")]
    Ragged { argument: &'static str, index: usize, found: usize, expected: usize },

    /// The size of an argument disagrees with another argument or with the fit.
    #[error("{argument} has {found} {unit}; expected {expected}, {reason}")]
    Mismatch {
        argument: &'static str,
        unit: &'static str,
        found: usize,
        expected: usize,
        reason: &'static str,
    },

    /// Two coefficients would have the same name.
    #[error("names[{index}] is {name:?}, which is already the name of another coefficient")]
    RepeatedName { index: usize, name: String },

    /// A named column is missing, repeated or of the wrong kind.
    #[error("column {name:?} {problem}")]
    BadColumn { name: String, problem: &'static str },

    /// A column of a data frame is neither numbers nor text.
    #[error("column {name:?} is of type {found}; cast it to numbers or text, or leave it out")]
    ColumnType { name: String, found: String },

    /// A row has no cluster or group.
    #[error(
        "{argument}[{row}] is missing; expected a key for every row, or Missing::Drop to leave \
         such rows out"
    )]
    MissingKey { argument: &'static str, row: usize },

    /// A batch of a stream could not be read, or its columns are not those of the first.
    #[error("batch {index} cannot be added: {reason}")]
    BadBatch { index: usize, reason: String },

    /// A file cannot be read, or not in only one way. `line` counts from 1, header included, and
    /// `option` is the reader's option that would settle the matter.
    #[error(
        "{}{reason}{}",
        line.map_or(String::new(), |line| format!("line {line}: ")),
        option.map_or(String::new(), |option| format!(" (option `{option}`)"))
    )]
    BadFile { line: Option<usize>, reason: String, option: Option<&'static str> },

    /// A formula is malformed, or does not suit the data. `span` is the part at fault, in bytes.
    #[error("{problem}\n{}", underlined(formula, span))]
    BadFormula { formula: String, span: Range<usize>, problem: String },

    /// A transform in a formula cannot take the values of a row, as in the logarithm of zero.
    #[error("{term} is not a finite number at row {row}, where {values}")]
    BadTerm { term: String, row: usize, values: String },

    /// A named column is longer or shorter than the first.
    #[error("column {name:?} has {found} rows; expected {expected}, like the first column")]
    ColumnLength { name: String, found: usize, expected: usize },

    /// A name or an index matches nothing.
    #[error("there is no {what} {name}; expected one of {known}")]
    Unknown { what: &'static str, name: String, known: String },

    /// A basis cannot take a value, such as a level that it was not fitted on.
    #[error("column {column:?} is {value} at row {row}; expected {expected}")]
    BadValue { column: String, row: usize, value: String, expected: String },

    /// A new row is in a level or cell for which the fitted rows determine no prediction.
    #[error(
        "row {row} of x is in a level or cell where the fitted rows determine no prediction; use \
         .missing(Missing::Drop) for NaN there, or a model with a penalty or fewer interactions"
    )]
    Undetermined { row: usize },

    /// A whole number is outside a range that depends on the data.
    #[error("{argument} is {value}; expected {least} to {most}, {reason}")]
    BadCount {
        argument: &'static str,
        value: usize,
        least: usize,
        most: usize,
        reason: &'static str,
    },

    /// No row is left to fit.
    #[error(
        "none of the {nrows} rows of x can be used with column {target} of y: each has a missing \
         value or zero weight"
    )]
    NoUsableRows { nrows: usize, target: usize },

    /// The problem exceeds a documented size limit.
    #[error("{argument} gives {found} {what}; the limit is {limit}")]
    TooLarge { argument: &'static str, what: &'static str, found: usize, limit: usize },

    /// There is not enough memory for a result with one entry per row.
    #[error("x has {nrows} rows, and there is not enough memory for a result for each")]
    OutOfMemory { nrows: usize },

    /// There is not enough memory for the data that a call must hold.
    #[error("{what} need {bytes} bytes, and there is not enough memory")]
    NoRoom { what: &'static str, bytes: usize },

    /// A basis function of finite input is not finite.
    #[error("basis function {function} is not finite at row {row} of x; rescale x")]
    BasisNotFinite { row: usize, function: usize },

    /// A column is so small that its basis functions underflow.
    #[error(
        "column {column} of x is at most {largest:e}, too small for its basis functions; rescale \
         it"
    )]
    BasisUnderflow { column: usize, largest: f64 },

    /// A result is too large for `f64`.
    #[error("{what} {index} is beyond the range of f64; rescale x or y")]
    Overflow { what: &'static str, index: usize },

    /// Arguments or options that are each valid do not go together.
    #[error("{argument} {problem}")]
    Unsuitable { argument: &'static str, problem: &'static str },

    /// One entry of a matrix or list is not what it must be.
    #[error("{argument}[{row}, {column}] is {value:?}; expected {expected}")]
    BadEntry {
        argument: &'static str,
        row: usize,
        column: usize,
        value: f64,
        expected: &'static str,
    },

    /// A model's evidence cannot be compared with that of the first model.
    #[error("models[{index}] cannot be compared: {reason}")]
    Incomparable { index: usize, reason: &'static str },

    /// An optimiser stopped short of its optimum.
    #[error("{what} did not converge in {steps} steps; {advice}")]
    NotConverged { what: &'static str, steps: usize, advice: &'static str },

    /// The targets can be predicted perfectly, so no finite coefficients maximise the likelihood.
    #[error("the targets are separated: {reason}; {advice}")]
    Separated { reason: String, advice: &'static str },

    /// A restriction of a Wald test cannot be tested.
    #[error("restriction {index} cannot be tested: {reason}")]
    Untestable { index: usize, reason: &'static str },

    /// The smaller model of an F test is not nested in the larger.
    #[error("the smaller model is not nested in the larger: {reason}")]
    NotNested { reason: String },

    /// Stochastic gradient descent diverged.
    #[error("Lms diverged within {steps} steps; lower its rate, or leave that to the default")]
    Diverged { steps: u64 },

    /// Rounding would leave no correct digit in the slopes.
    #[error("{method} would leave no correct digit in the slopes; {advice}")]
    NoDigits { method: &'static str, advice: &'static str },
}

fn advice_on(argument: &str, value: f64) -> &'static str {
    let may_drop = value.is_nan() && ["x", "y", "weights", "counts", "sigmas"].contains(&argument);
    if may_drop { ", or .missing(Missing::Drop) to leave such rows out" } else { "" }
}

/// Two lines: the text around `span`, and carets under `span`.
fn underlined(text: &str, span: &Range<usize>) -> String {
    const CONTEXT: usize = 60;
    let shown = |part: Option<&str>| -> Vec<char> {
        part.unwrap_or_default().chars().map(|c| if c.is_control() { ' ' } else { c }).collect()
    };
    let (before, rest) = (shown(text.get(..span.start)), shown(text.get(span.start..)));
    let before = &before[before.len().saturating_sub(CONTEXT)..];
    let width = shown(text.get(span.clone())).len().clamp(1, CONTEXT);
    let line: String = before.iter().chain(rest.iter().take(width + CONTEXT)).collect();
    format!("    {line}\n    {}{}", " ".repeat(before.len()), "^".repeat(width))
}

/// The category of an `Error`, for a program that words its own messages or acts on them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A cell or a key is NaN or null, and such rows are not being dropped.
    MissingValue,
    /// A cell, a weight or an entry of a list has a value that cannot be used.
    BadValue,
    /// An option or a scalar argument is outside its range.
    BadOption,
    /// Arguments that are each valid do not go together.
    Conflict,
    /// The sizes of some inputs disagree.
    Shape,
    /// A column or a name is unknown, repeated or of the wrong type.
    Name,
    /// There are no rows or columns to use.
    NoData,
    /// A file, or a batch of a stream, could not be read.
    Unreadable,
    /// A formula is malformed, or does not suit the data.
    Formula,
    /// The data determine no such prediction, test or comparison.
    Undetermined,
    /// The call exceeds a size limit, or there is not enough memory for it.
    TooLarge,
    /// A result is beyond the range or the precision of `f64`.
    Numerical,
    /// An iteration did not reach its optimum.
    NotConverged,
}

impl Error {
    /// The category of this error.
    pub fn kind(&self) -> ErrorKind {
        use Error::*;
        match self {
            NotFinite { value, .. } if value.is_nan() => ErrorKind::MissingValue,
            Null { .. } | MissingKey { .. } => ErrorKind::MissingValue,
            NotFinite { .. }
            | Inexact { .. }
            | BadWeight { .. }
            | BadValue { .. }
            | BadTerm { .. }
            | BadEntry { .. }
            | BasisNotFinite { .. } => ErrorKind::BadValue,
            OutOfRange { .. } | BadCount { .. } => ErrorKind::BadOption,
            Unsuitable { .. } => ErrorKind::Conflict,
            Ragged { .. } | Mismatch { .. } | ColumnLength { .. } => ErrorKind::Shape,
            RepeatedName { .. } | BadColumn { .. } | ColumnType { .. } | Unknown { .. } => {
                ErrorKind::Name
            }
            Empty { .. } | NoUsableRows { .. } => ErrorKind::NoData,
            BadBatch { .. } | BadFile { .. } => ErrorKind::Unreadable,
            BadFormula { .. } => ErrorKind::Formula,
            Undetermined { .. }
            | Separated { .. }
            | Incomparable { .. }
            | Untestable { .. }
            | NotNested { .. } => ErrorKind::Undetermined,
            TooLarge { .. } | OutOfMemory { .. } | NoRoom { .. } => ErrorKind::TooLarge,
            BasisUnderflow { .. } | Overflow { .. } | NoDigits { .. } => ErrorKind::Numerical,
            NotConverged { .. } | Diverged { .. } => ErrorKind::NotConverged,
        }
    }

    /// The argument at fault, such as `"x"` or `"lambda"`, if there is one.
    pub fn argument(&self) -> Option<&'static str> {
        use Error::*;
        match *self {
            NotFinite { argument, .. }
            | Null { argument, .. }
            | Inexact { argument, .. }
            | BadWeight { argument, .. }
            | OutOfRange { argument, .. }
            | Empty { argument, .. }
            | Ragged { argument, .. }
            | Mismatch { argument, .. }
            | MissingKey { argument, .. }
            | BadCount { argument, .. }
            | TooLarge { argument, .. }
            | Unsuitable { argument, .. }
            | BadEntry { argument, .. } => Some(argument),
            BadValue { .. }
            | Undetermined { .. }
            | BasisNotFinite { .. }
            | BasisUnderflow { .. } => Some("x"),
            _ => None,
        }
    }

    /// The row at fault, counting from zero, if there is one.
    pub fn row(&self) -> Option<usize> {
        use Error::*;
        match *self {
            NotFinite { row, .. }
            | Null { row, .. }
            | Inexact { row, .. }
            | BadWeight { row, .. }
            | MissingKey { row, .. }
            | BadValue { row, .. }
            | BadTerm { row, .. }
            | Undetermined { row }
            | BasisNotFinite { row, .. }
            | BadEntry { row, .. } => Some(row),
            _ => None,
        }
    }

    /// The index of the column at fault, if the error has one.
    pub fn column(&self) -> Option<usize> {
        use Error::*;
        match *self {
            NotFinite { column, .. }
            | Null { column, .. }
            | Inexact { column, .. }
            | BasisUnderflow { column, .. }
            | BadEntry { column, .. } => Some(column),
            _ => None,
        }
    }

    /// The name of the column or coefficient at fault, if the error has one.
    pub fn name(&self) -> Option<&str> {
        use Error::*;
        match self {
            Null { name, .. }
            | RepeatedName { name, .. }
            | BadColumn { name, .. }
            | ColumnType { name, .. }
            | ColumnLength { name, .. }
            | BadTerm { term: name, .. }
            | BadValue { column: name, .. } => Some(name),
            _ => None,
        }
    }

    /// Adds `earlier` to the error's row, so that a batch's row counts from the start of a stream.
    #[doc(hidden)]
    #[must_use]
    pub fn after_rows(mut self, earlier: usize) -> Self {
        if let Self::NotFinite { row, .. }
        | Self::Null { row, .. }
        | Self::Inexact { row, .. }
        | Self::BadWeight { row, .. }
        | Self::MissingKey { row, .. }
        | Self::BadValue { row, .. }
        | Self::BadTerm { row, .. }
        | Self::Undetermined { row }
        | Self::BasisNotFinite { row, .. } = &mut self
        {
            *row += earlier;
        }
        self
    }
}
