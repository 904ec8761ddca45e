//! The options that every model has, and what the data add to them.

use crate::model::InputNames;
use crate::model::Reading;
use crate::{Method, limits};
use linreg_core::{MatrixView, Missing, Result, Table, Training};
use std::collections::BTreeMap;
use std::fmt::Debug;

#[derive(Clone, Debug)]
pub(crate) struct Options {
    pub reading: Reading,
    pub names: InputNames,
    pub intercept: bool,
    pub method: Method,
    /// The number of columns of `x`, or zero until the basis is learnt.
    pub inputs: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            reading: Reading::default(),
            names: InputNames::default(),
            intercept: true,
            method: Method::Auto,
            inputs: 0,
        }
    }
}

impl Options {
    /// These options with the names and the basis that a table gives them, once it has passed
    /// every check that needs no sums. `targets` counts those of the whole call.
    pub fn learnt(&self, table: &Table<'_>, targets: usize) -> Result<Self> {
        let x = table.x();
        limits::check(x.nrows(), table.features(), self.intercept, targets)?;
        let Self { reading, names, .. } = self.named_like(&x)?;
        let reading = reading.learnt(&Training::new(table, names.0.as_deref()))?;
        let table = table.with_basis(reading.basis.as_deref());
        limits::check(x.nrows(), table.features(), self.intercept, targets)?;
        table.check_representable()?;
        Ok(Self { reading, names, inputs: x.ncols(), ..*self })
    }

    /// With the names of `x`, unless others were given.
    pub fn named_like(&self, x: &MatrixView<'_>) -> Result<Self> {
        if self.inputs > 0 {
            return Ok(self.clone());
        }
        let mut reading = self.reading.for_columns(x);
        let names = InputNames(self.names.0.clone().or_else(|| reading.columns.clone()));
        names.check(x.ncols(), self.intercept)?;
        reading.columns = reading.columns.or_else(|| names.0.clone());
        Ok(Self { reading, names, inputs: x.ncols(), ..*self })
    }

    /// Finding the columns of later data by the names that `x` has, if none were known.
    pub fn adopting_columns(self, x: &MatrixView<'_>) -> Self {
        if self.reading.columns.is_some() {
            self
        } else {
            Self { reading: self.reading.for_columns(x), ..self }
        }
    }

    /// The number of slopes, once the basis is learnt.
    pub fn features(&self) -> usize {
        self.reading.basis.as_ref().map_or(self.inputs, |basis| basis.width(self.inputs))
    }

    pub fn coefficient_names(&self, slopes: usize) -> Vec<String> {
        self.names.expand(self.reading.basis.as_deref(), slopes, self.intercept)
    }

    /// The same for `inputs` columns that are yet to come, with the number of features.
    pub fn without_rows(&self, inputs: usize) -> Result<(Self, usize)> {
        self.without_rows_like(inputs, &[])
    }

    /// The same, where the `known` columns say which hold text.
    pub fn without_rows_like(
        &self,
        inputs: usize,
        known: &[linreg_core::Input],
    ) -> Result<(Self, usize)> {
        if inputs == 0 {
            return Err(crate::Error::Empty { argument: "x", nrows: 0, ncols: 0 });
        }
        let width =
            |reading: &Reading| reading.basis.as_ref().map_or(inputs, |basis| basis.width(inputs));
        limits::check(0, width(&self.reading).max(inputs), self.intercept, 1)?;
        self.names.check(inputs, self.intercept)?;
        let reading = Reading { columns: self.names.0.clone(), ..self.reading.clone() }
            .learnt(&Training::without_rows(inputs, self.names.0.as_deref(), known))?;
        let features = width(&reading);
        limits::check(0, features, self.intercept, 1)?;
        Ok((Self { reading, names: self.names.clone(), inputs, ..*self }, features))
    }

    /// The columns of `y`, grouped by the rows that they lack.
    pub fn sharing_rows(&self, y: MatrixView<'_>) -> Vec<Vec<usize>> {
        let scanned = if self.reading.missing == Missing::Drop { y.nrows() } else { 0 };
        let mut groups = BTreeMap::<Vec<usize>, Vec<usize>>::new();
        for target in 0..y.ncols() {
            let lacking = (0..scanned).filter(|&row| y.get(row, target).is_some_and(f64::is_nan));
            groups.entry(lacking.collect()).or_default().push(target);
        }
        groups.into_values().collect()
    }
}
