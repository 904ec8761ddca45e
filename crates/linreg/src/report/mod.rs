//! The parts of a printed fit that every kind shares.

mod table;

use std::fmt::{self, Formatter};

use linreg_core::WeightKind;

pub use self::table::CoefficientTable;
use crate::fit::Fit;
use crate::inference::{Inferential, Sandwich};
use crate::text::{self, number, observations, printable};

/// Longer lists of aliased names are cut short; the table marks each one anyway.
const NAMES_IN_A_NOTE: usize = 20;

impl<E> Fit<E> {
    pub(crate) fn loss(&self) -> &'static str {
        match self.sample().weight_kind {
            None => "RSS",
            Some(WeightKind::Counts) => "RSS weighted by counts",
            Some(WeightKind::Sigmas) => "RSS weighted by 1/sigma²",
            Some(WeightKind::Sampling) => "RSS weighted by sampling weights",
            Some(_) => "RSS weighted by precisions",
        }
    }

    /// Writes the estimates, statistics and notes of a fit that has no standard errors.
    pub(crate) fn write_estimates(&self, f: &mut Formatter<'_>, remark: &str) -> fmt::Result {
        f.write_str("\n\n")?;
        self.write_table(f, &self.estimates())?;
        writeln!(f, "{}, RMS error {}", self.sample_size(), number(self.rms_error(), 6))?;
        writeln!(f, "{}, {remark}", self.explained())?;
        self.write_accuracy_and_notes(f)
    }

    pub(crate) fn sparsity(&self) -> String {
        format!("{} of {} slopes are not zero", self.support().len(), self.slopes().len())
    }

    pub(crate) fn sample_size(&self) -> String {
        match self.sample().nrows.saturating_sub(self.sample().tally.rows) {
            0 => format!("{} observations", observations(self.nobs())),
            unused => {
                format!("{} observations (rows left out: {unused})", observations(self.nobs()))
            }
        }
    }

    pub(crate) fn explained(&self) -> String {
        let kind = if self.has_intercept() { "" } else { " (uncentred)" };
        format!("R²{kind} {}", number(self.r_squared(), 6))
    }

    pub(crate) fn estimates(&self) -> CoefficientTable {
        CoefficientTable::new(self.names()).with("estimate", self.coefficients(), 6)
    }

    pub(crate) fn write_table(
        &self,
        f: &mut Formatter<'_>,
        table: &CoefficientTable,
    ) -> fmt::Result {
        let rows = table.cells(str::to_owned, |figure| figure);
        let widest = |j: usize| {
            rows.iter()
                .map(|row| row[j].chars().count())
                .max()
                .unwrap_or(0)
                .min(usize::from(u16::MAX))
        };
        let widths: Vec<usize> = (0..rows[0].len()).map(widest).collect();
        for (index, row) in rows.iter().enumerate() {
            let is_aliased = index > 0 && self.predictor.is_aliased(index - 1);
            write!(f, "{:width$}", row[0], width = widths[0])?;
            row.iter()
                .zip(&widths)
                .skip(1)
                .try_for_each(|(cell, width)| write!(f, "  {cell:>width$}"))?;
            f.write_str(if is_aliased { "  aliased\n" } else { "\n" })?;
        }
        f.write_str("\n")
    }

    pub(crate) fn write_accuracy_and_notes(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let accuracy = self.accuracy();
        let (digits, kappa) = (accuracy.digits.floor(), number(accuracy.condition_number, 2));
        write!(
            f,
            "slopes good to {digits} digits (κ {kappa}, {} route, {})",
            accuracy.route,
            self.backend()
        )?;
        let aliased = self.predictor.aliased_names();
        if !aliased.is_empty() {
            let list = printable(&listed(&aliased));
            write!(
                f,
                "\nNote: aliased: {list}. The data do not determine these; the smallest slopes \
                 that fit are shown, and have no standard error."
            )?;
        }
        if self.r_squared().is_nan() {
            write!(f, "\nNote: the target is constant, so R² is undefined.")?;
        }
        Ok(())
    }
}

pub(crate) fn listed(items: &[impl fmt::Display]) -> String {
    text::shortened(items.iter(), NAMES_IN_A_NOTE)
}

impl<E: Inferential> Fit<E> {
    /// A table of the estimates, standard errors, tests and 95% confidence intervals, for export.
    pub fn table(&self) -> CoefficientTable {
        self.tests().with_intervals(self.confidence_intervals(0.95))
    }

    fn tests(&self) -> CoefficientTable {
        let statistic = if self.test_df().is_infinite() { "z" } else { "t" };
        self.estimates()
            .with("std error", self.std_errors(), 6)
            .with(statistic, self.t_values(), 4)
            .with("p", self.p_values(), 3)
    }

    /// Writes the table of tests, and the kind of standard errors if they are robust.
    pub(crate) fn write_tests(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.write_table(f, &self.tests())?;
        let Some(Sandwich { kind, df, .. }) = self.inference().sandwich() else { return Ok(()) };
        writeln!(f, "standard errors: {kind}; t has {} degrees of freedom", observations(*df))
    }
}
