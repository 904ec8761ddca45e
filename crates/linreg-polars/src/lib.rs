//! Polars' data frames and columns as input to `linreg`, enabled by its `polars` feature.

mod column;

use linreg_core::{DesignMatrix, KeyColumn, Loan, NamedColumns, Number, Result};
use polars_core::prelude::{ChunkedArray, Column, DataFrame, PolarsNumericType, Series};

/// Marks the implementations of [`DesignMatrix`] for Polars' types.
#[derive(Debug)]
pub enum Polars {}

impl DesignMatrix<Polars> for DataFrame {
    fn lend(&self, _: &'static str) -> Result<Loan<'_>> {
        let table = self.columns().iter().fold(NamedColumns::new(), |table, column| {
            table.chunked(column.name().as_str(), column::of(column.as_materialized_series()))
        });
        table.try_into()
    }
}

impl DesignMatrix<Polars> for Series {
    fn lend(&self, _: &'static str) -> Result<Loan<'_>> {
        Ok(column::of(self).called(self.name()).into())
    }
}

impl DesignMatrix<Polars> for Column {
    fn lend(&self, argument: &'static str) -> Result<Loan<'_>> {
        self.as_materialized_series().lend(argument)
    }
}

impl<T: PolarsNumericType<Native: Number>> DesignMatrix<Polars> for ChunkedArray<T> {
    fn lend(&self, _: &'static str) -> Result<Loan<'_>> {
        Ok(column::of_numbers(self).into())
    }
}

impl KeyColumn<Polars> for Series {}
impl KeyColumn<Polars> for Column {}
impl<T: PolarsNumericType<Native: Number>> KeyColumn<Polars> for ChunkedArray<T> {}
