//! Arrow's record batches and arrays as input to `linreg`, enabled by its `arrow` feature.

mod column;

use std::sync::Arc;

pub use arrow_array;
use arrow_array::types::{ArrowDictionaryKeyType, ArrowPrimitiveType};
use arrow_array::{
    Array, BooleanArray, DictionaryArray, GenericStringArray, OffsetSizeTrait, PrimitiveArray,
    RecordBatch, StringViewArray,
};
use linreg_core::{DesignMatrix, KeyColumn, Loan, Meaning, NamedColumns, Result};

/// Marks the implementations of [`DesignMatrix`] for Arrow's types.
#[derive(Debug)]
pub enum Arrow {}

/// Borrows consecutive batches of one schema as a single table of named columns.
fn table(batches: &[RecordBatch]) -> Result<Loan<'_>> {
    let Some(first) = batches.first() else { return NamedColumns::new().try_into() };
    for (index, batch) in batches.iter().enumerate().skip(1) {
        require_schema(index, batch, first.schema_ref())?;
    }
    let fields = first.schema_ref().fields().iter().enumerate();
    let table = fields.fold(NamedColumns::new(), |table, (j, field)| {
        let arrays: Vec<&dyn Array> = batches.iter().map(|batch| &**batch.column(j)).collect();
        let kind = arrays.iter().map(|array| array.data_type()).find(|kind| !kind.is_null());
        let mut column = column::of(kind.unwrap_or(field.data_type()), &arrays);
        if field.dict_is_ordered() == Some(true)
            && let Some(labels) = column::labels(&arrays)
        {
            column = column.with_meaning(Meaning::Ordered(labels));
        }
        table.chunked(field.name(), column)
    });
    table.try_into()
}

/// Checks that `batch`, at position `index`, has the column names and types of schema `first`.
///
/// # Errors
///
/// `Error::BadBatch`, which names the first column that differs.
pub fn require_schema(
    index: usize,
    batch: &RecordBatch,
    first: &arrow_schema::Schema,
) -> Result<()> {
    let both = [batch.schema_ref().fields(), first.fields()];
    let column =
        |j: usize| both.map(|fields| fields.get(j).map(|field| (field.name(), field.data_type())));
    // A reader gives the null type to a column that is empty in one batch.
    let agrees = |j: usize| match column(j) {
        [Some((name, kind)), Some((other_name, other_kind))] => {
            name == other_name && (kind == other_kind || kind.is_null() || other_kind.is_null())
        }
        _ => false,
    };
    let Some(j) = (0..both[0].len().max(both[1].len())).find(|&j| !agrees(j)) else {
        return Ok(());
    };
    let [found, expected] = column(j).map(|column| {
        column.map_or("absent".into(), |(name, kind)| format!("{name:?} of type {kind}"))
    });
    let reason = format!("its column {j} is {found}; expected {expected}, as in the first batch");
    Err(linreg_core::Error::BadBatch { index, reason })
}

impl DesignMatrix<Arrow> for RecordBatch {
    fn lend(&self, _: &'static str) -> Result<Loan<'_>> {
        table(std::slice::from_ref(self))
    }
}

impl DesignMatrix<Arrow> for [RecordBatch] {
    fn lend(&self, _: &'static str) -> Result<Loan<'_>> {
        table(self)
    }
}

impl DesignMatrix<Arrow> for Vec<RecordBatch> {
    fn lend(&self, _: &'static str) -> Result<Loan<'_>> {
        table(self)
    }
}

macro_rules! arrays {
    ($([$($generics:tt)*] $array:ty),*) => {$(
        impl<$($generics)*> KeyColumn<Arrow> for $array {}

        impl<$($generics)*> DesignMatrix<Arrow> for $array {
            fn lend(&self, _: &'static str) -> Result<Loan<'_>> {
                Ok(column::of(self.data_type(), &[self]).into())
            }
        }
    )*};
}
arrays!(
    [] dyn Array + '_,
    [] Arc<dyn Array>,
    [] BooleanArray,
    [] StringViewArray,
    [T: ArrowPrimitiveType] PrimitiveArray<T>,
    [O: OffsetSizeTrait] GenericStringArray<O>,
    [K: ArrowDictionaryKeyType] DictionaryArray<K>
);
