//! Reads Parquet, through Arrow's record batches.

use std::io::BufReader;
use std::sync::{Arc, OnceLock};

use arrow_schema::{DataType, Field, Schema};
use bytes::Bytes;
use linreg_arrow::arrow_array::{Array, RecordBatch};
use linreg_core::{Cell, DesignMatrix, Error, Meaning, Result};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader,
    ParquetRecordBatchReaderBuilder,
};
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};

use crate::cell::MissingValues;
use crate::limits::Expansion;
use crate::names::{Names, composed};
use crate::options::{Options, Role, Wanted};
use crate::reader::{Format, Stream};
use crate::source::{Cursor, first_bytes};
use crate::table::{Column, Dictionary, Lines, MISSING, Table, Values};
use crate::{fault, parallel};

const FORMAT: &str = "Parquet";
const BATCH_ROWS: usize = 1 << 15;

impl Length for Cursor {
    fn len(&self) -> u64 {
        self.size
    }
}

impl ChunkReader for Cursor {
    type T = BufReader<Self>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        Ok(BufReader::new(self.at(start)))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        let bytes = first_bytes(self.at(start), length).ok().filter(|bytes| bytes.len() == length);
        bytes.map(Bytes::from).ok_or_else(|| ParquetError::EOF("the file is cut short".into()))
    }
}

pub struct Parquet {
    file: Cursor,
    metadata: ArrowReaderMetadata,
    names: Names,
    options: Options,
    limit: Expansion,
}

/// How one column is converted.
struct Plan {
    column: Wanted,
    kind: DataType,
    is_text: bool,
    doubt: Option<Error>,
}

impl Parquet {
    pub fn open(file: Cursor, options: Options) -> Result<Self> {
        let metadata = fault::decoding(FORMAT, || {
            let stored = ArrowReaderMetadata::load(&file, ArrowReaderOptions::new())?;
            // Views share a dictionary's text, where plain strings would copy it for every row.
            let as_view = |field: &Arc<Field>| match field.data_type() {
                DataType::Utf8 | DataType::LargeUtf8 => {
                    Field::clone(field).with_data_type(DataType::Utf8View)
                }
                _ => Field::clone(field),
            };
            let schema = Schema::new(Vec::from_iter(stored.schema().fields().iter().map(as_view)));
            let options = ArrowReaderOptions::new().with_schema(Arc::new(schema));
            ArrowReaderMetadata::try_new(stored.metadata().clone(), options)
        })?;
        // pandas stores an index with no name under this one.
        let name = |field: &Arc<Field>| match &field.name()[..] {
            "__index_level_0__" => String::new(),
            name => composed(name).into_owned(),
        };
        let names = Names::new(metadata.schema().fields().iter().map(name).collect());
        let limit = Expansion::new(options.expansion_limit, file.size);
        Ok(Self { file, metadata, names, options, limit })
    }

    fn nrows(&self) -> u64 {
        let groups = self.metadata.metadata().row_groups().iter();
        groups.fold(0, |sum: u64, group| sum.saturating_add(group.num_rows() as u64))
    }

    /// A reader of the columns at `positions`, which must ascend.
    fn reader(&self, positions: &[usize]) -> Result<ParquetRecordBatchReader> {
        let mask = ProjectionMask::roots(self.metadata.parquet_schema(), positions.iter().copied());
        let groups = self.metadata.metadata().row_groups().iter();
        let chunks = groups.flat_map(|group| group.columns().iter().enumerate());
        let sizes = chunks.filter(|(leaf, _)| mask.leaf_included(*leaf));
        let sizes = sizes.map(|(_, chunk)| chunk.uncompressed_size() as u64);
        self.limit.check(sizes.fold(0, u64::saturating_add))?;
        self.limit.check(self.nrows().saturating_mul(8 * positions.len().max(1) as u64))?;
        fault::decoding(FORMAT, || {
            ParquetRecordBatchReaderBuilder::new_with_metadata(
                self.file.at(0),
                self.metadata.clone(),
            )
            .with_projection(mask)
            .with_batch_size(BATCH_ROWS)
            .build()
        })
    }

    fn plan(&self, column: Wanted) -> Result<Plan> {
        let kind = self.metadata.schema().field(column.position).data_type().clone();
        let stored = if let DataType::Dictionary(_, values) = &kind { values } else { &kind };
        let is_text = column.role == Role::Text || stored.is_string();
        let may_be_long = matches!(
            stored,
            DataType::Int64 | DataType::UInt64 | DataType::Decimal64(..) | DataType::Decimal128(..)
        );
        let doubt = if may_be_long && !is_text { self.long_integer(&column)? } else { None };
        match (doubt, column.role) {
            (Some(doubt), Role::Required) => Err(doubt),
            (doubt, role) => Ok(Plan {
                is_text: is_text || doubt.is_some(),
                doubt: doubt.filter(|_| role == Role::Optional),
                column,
                kind,
            }),
        }
    }

    /// Looks through a column for an integer that `f64` would round.
    fn long_integer(&self, column: &Wanted) -> Result<Option<Error>> {
        let (mut reader, mut rows_above) = (self.reader(&[column.position])?, 0);
        while let Some(batch) = fault::decoding(FORMAT, || reader.next().transpose())? {
            let loan = batch.lend("the file")?;
            let view = loan.view();
            for row in 0..view.nrows() {
                if let Some(Cell::Integer(value)) = view.cell(row, 0)
                    && value.unsigned_abs() > 1 << 53
                    && value as f64 as i128 != value
                {
                    let reason = format!(
                        "{value} in row {} of column {} has too many digits to be held exactly; \
                         if it is a label, read the column as text",
                        rows_above + row + 1,
                        fault::shown(&column.name)
                    );
                    return Ok(Some(fault::in_file(reason, Some("text"))));
                }
            }
            rows_above += view.nrows();
        }
        Ok(None)
    }

    fn start(self) -> Result<ParquetStream> {
        let wanted = self.options.wanted(&self.names)?;
        let plans =
            parallel::map(wanted, self.nrows() > BATCH_ROWS as u64, |column| self.plan(column));
        let plans: Vec<Plan> = plans.into_iter().collect::<Result<_>>()?;
        let flat = plans.iter().filter(|plan| plan.is_readable());
        let mut positions = Vec::from_iter(flat.map(|plan| plan.column.position));
        positions.sort_unstable();
        Ok(ParquetStream {
            reader: self.reader(&positions)?,
            missing: MissingValues::new(&self.options.missing_values),
            nrows: self.nrows(),
            rows_read: 0,
            limit: self.limit,
            plans,
            positions,
        })
    }
}

impl Plan {
    fn is_readable(&self) -> bool {
        let kind = &self.kind;
        let stored = if let DataType::Dictionary(_, values) = kind { values } else { kind };
        stored.is_numeric()
            || stored.is_string()
            || matches!(
                stored,
                DataType::Boolean
                    | DataType::Null
                    | DataType::Date32
                    | DataType::Date64
                    | DataType::Timestamp(..)
            )
    }
}

impl Format for Parquet {
    fn names(&self) -> Vec<String> {
        self.names.list.clone()
    }

    fn read(self: Box<Self>) -> Result<Table> {
        self.start()?.take(usize::MAX)?.ok_or_else(fault::no_rows)
    }

    fn stream(self: Box<Self>) -> Result<Box<dyn Stream>> {
        Ok(Box::new(self.start()?))
    }
}

struct ParquetStream {
    reader: ParquetRecordBatchReader,
    plans: Vec<Plan>,
    /// The position in the file of each column of the reader's batches.
    positions: Vec<usize>,
    missing: MissingValues,
    limit: Expansion,
    nrows: u64,
    rows_read: u64,
}

impl ParquetStream {
    /// A table of up to `most` of the reader's batches.
    fn take(&mut self, most: usize) -> Result<Option<Table>> {
        let mut columns = Vec::from_iter(self.plans.iter().map(|_| Growing::default()));
        let mut nrows = 0;
        for _ in 0..most {
            let Some(batch) = fault::decoding(FORMAT, || self.reader.next().transpose())? else {
                break;
            };
            nrows += batch.num_rows();
            self.limit.check(8 * nrows as u64 * batch.num_columns() as u64)?;
            let work = columns.iter_mut().zip(&self.plans).collect();
            let append = |(column, plan): (&mut Growing, &Plan)| {
                let Ok(index) = self.positions.binary_search(&plan.column.position) else {
                    return Ok(());
                };
                let alone = fault::decoding(FORMAT, || batch.project(&[index]))?;
                column.append(&alone, plan, &self.missing, self.limit)
            };
            let results = parallel::map(work, batch.num_rows() == BATCH_ROWS, append);
            results.into_iter().collect::<Result<()>>()?;
        }
        self.rows_read += nrows as u64;
        if self.rows_read == 0 {
            return Err(fault::no_rows());
        }
        let columns = columns.into_iter().zip(&self.plans);
        let columns = columns.map(|(column, plan)| column.finish(plan, nrows));
        Ok((nrows > 0).then(|| Table::new(columns.collect(), nrows, Lines::default())))
    }
}

impl Stream for ParquetStream {
    fn next_batch(&mut self) -> Result<Option<Table>> {
        self.take(1)
    }

    fn share_read(&self) -> f64 {
        self.rows_read as f64 / self.nrows as f64
    }
}

/// A column that grows by a batch at a time.
#[derive(Default)]
struct Growing {
    numbers: Vec<f64>,
    codes: Vec<u32>,
    dictionary: Dictionary,
    text_bytes: u64,
    meaning: Meaning,
}

impl Growing {
    /// Appends the one column of `batch`.
    fn append(
        &mut self,
        batch: &RecordBatch,
        plan: &Plan,
        missing: &MissingValues,
        limit: Expansion,
    ) -> Result<()> {
        let loan = batch.lend("the file")?;
        let view = loan.view();
        let rows = 0..batch.column(0).len();
        let ticks = self.note_meaning(view.meaning(0), plan);
        if !plan.is_text {
            let start = self.numbers.len();
            match view.doubles(0, rows.clone()) {
                Some(numbers) => self.numbers.extend_from_slice(numbers),
                None => self.numbers.extend(rows.map(|row| match view.cell(row, 0) {
                    Some(Cell::Integer(value)) => value as f64 / ticks,
                    cell => Cell::number(cell),
                })),
            }
            if self.meaning == Meaning::Plain && !missing.is_empty() {
                let listed = self.numbers[start..].iter_mut().filter(|v| missing.has_number(**v));
                listed.for_each(|value| *value = f64::NAN);
            }
            return Ok(());
        }
        for row in rows {
            let text = match view.cell(row, 0) {
                Some(Cell::Text(text)) => Some(composed(text)),
                Some(Cell::Integer(value)) => Some(value.to_string().into()),
                Some(Cell::Float(value)) if !value.is_nan() => Some(value.to_string().into()),
                _ => None,
            };
            let text = text.filter(|text| !text.is_empty() && !missing.has_word(text));
            // Short labels are already counted, as eight bytes a cell.
            self.text_bytes +=
                text.as_ref().map_or(0, |text| text.len().saturating_sub(256) as u64);
            limit.check(self.text_bytes)?;
            self.codes.push(text.map_or(MISSING, |text| self.dictionary.code(&text)));
        }
        Ok(())
    }

    /// Takes over a batch's meaning, and returns the stored ticks in a day, or 1.
    fn note_meaning(&mut self, meaning: &Meaning, plan: &Plan) -> f64 {
        match meaning {
            Meaning::Ordered(levels) => {
                // Levels take the first codes, in their order, whichever of them the rows hold.
                levels.iter().for_each(|level| _ = self.dictionary.code(&composed(level)));
                self.meaning = Meaning::Ordered(Vec::new());
            }
            _ if plan.is_text => {}
            Meaning::Times { ticks_per_day } => {
                self.meaning = Meaning::Times { ticks_per_day: 1.0 };
                return *ticks_per_day;
            }
            other => self.meaning = other.clone(),
        }
        1.0
    }

    fn finish(self, plan: &Plan, nrows: usize) -> Column {
        let labels = self.dictionary.labels;
        let meaning = match (&plan.doubt, self.meaning) {
            (Some(doubt), _) => Meaning::Doubtful(doubt.clone()),
            (_, Meaning::Ordered(_)) => Meaning::Ordered(labels.iter().map(String::from).collect()),
            (_, meaning) => meaning,
        };
        let values = match plan.kind {
            _ if !plan.is_readable() => {
                Values::Unreadable { nrows, type_name: plan.kind.to_string() }
            }
            _ if plan.is_text => Values::Text(self.codes, Arc::new(labels)),
            DataType::Float32 | DataType::Float16 => {
                Values::Singles(self.numbers.iter().map(|&v| v as f32).collect(), OnceLock::new())
            }
            _ => Values::Numbers(self.numbers),
        };
        Column::new(&plan.column.name, values, meaning)
    }
}
