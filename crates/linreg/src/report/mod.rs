//! The parts of a printed fit that every kind shares.

mod lines;
mod table;

use std::fmt::{self, Formatter};

use linreg_core::{Missing, Result, WeightKind};
use unicode_width::UnicodeWidthStr;

use self::lines::Line;
pub use self::table::CoefficientTable;
use crate::fit::{Accuracy, Fit};
use crate::inference::{Inferential, Sandwich};
use crate::text::{self, number, observations, printable};

/// Longer lists of aliased names are cut short; the table marks each one anyway.
const NAMES_IN_A_NOTE: usize = 20;

impl<E> Fit<E> {
    pub(crate) fn loss(&self) -> &'static str {
        match self.sample().weight_kind {
            _ if self.family().is_some() => "deviance",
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
        match self.family() {
            Some(_) => writeln!(f, "{}, deviance {}", self.sample_size(), number(self.rss(), 6))?,
            None => {
                writeln!(f, "{}, RMS error {}", self.sample_size(), number(self.rms_error(), 6))?
            }
        }
        writeln!(f, "{}, {remark}", self.explained())?;
        self.write_accuracy_and_notes(f)
    }

    pub(crate) fn sparsity(&self) -> String {
        format!("{} of {} slopes are not zero", self.support().len(), self.slopes().len())
    }

    pub(crate) fn sample_size(&self) -> String {
        self.sample_size_beside(0)
    }

    /// The observations and the rows left out, of which some may have been `lacking_ids`.
    pub(crate) fn sample_size_beside(&self, lacking_ids: usize) -> String {
        let (sample, count) = (self.sample(), observations(self.nobs()));
        let has_weights = sample.weight_kind.is_some_and(|kind| kind != WeightKind::Sigmas);
        let reason = match (self.options().missing, has_weights) {
            (Missing::Drop, true) => "a missing value or a weight of zero",
            (Missing::Drop, false) => "a missing value",
            (Missing::Error, _) => "a weight of zero",
        };
        match sample.nrows.saturating_sub(sample.tally.rows) + lacking_ids {
            0 => format!("{count} observations"),
            1 => format!("{count} observations (1 row left out for {reason})"),
            unused => format!("{count} observations ({unused} rows left out for {reason})"),
        }
    }

    pub(crate) fn explained(&self) -> String {
        if self.has_deviance() {
            return format!("deviance explained {}", number(self.r_squared(), 6));
        }
        let kind = if self.has_intercept() { "" } else { " (uncentred)" };
        format!("R²{kind} {}", number(self.r_squared(), 6))
    }

    /// The coefficients, with NaN for any that was dropped.
    pub(crate) fn estimates(&self) -> CoefficientTable {
        self.estimates_but(&[])
    }

    /// The [`estimates`](Self::estimates), with those at the indices `infinite` as ±∞.
    fn estimates_but(&self, infinite: &[usize]) -> CoefficientTable {
        let mut estimates = self.coefficients().to_vec();
        infinite
            .iter()
            .for_each(|&index| estimates[index] = f64::INFINITY.copysign(estimates[index]));
        self.dropped().for_each(|(index, _)| estimates[index] = f64::NAN);
        CoefficientTable::new(self.names())
            .with("estimate", estimates, 6)
            .with_caption(self.caption())
    }

    pub(crate) fn caption(&self) -> String {
        let mut caption = format!("N = {}; {}", observations(self.nobs()), self.explained());
        let aliased = self.predictor.aliased_names();
        if !aliased.is_empty() {
            caption += &format!("; aliased: {}", printable(&listed(&aliased)));
        }
        caption
    }

    /// Writes which label is success, if the target of a binomial has labels.
    pub(crate) fn write_success(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.formula().and_then(|formula| formula.classes()) {
            Some([failure, success]) => {
                writeln!(f, "the mean is the probability of {success:?}, against {failure:?}")
            }
            _ => Ok(()),
        }
    }

    /// Writes the formula if there is one, and the table. A category with many levels takes one
    /// line, unless the format is `{:#}`.
    pub(crate) fn write_table(
        &self,
        f: &mut Formatter<'_>,
        table: &CoefficientTable,
    ) -> fmt::Result {
        self.formula().map_or(Ok(()), |formula| writeln!(f, "{formula}\n"))?;
        write_lines(f, &self.lines(table, f.alternate()))
    }

    /// Writes the digits, and in the format `{:#}` the route and the backend, and then any notes.
    pub(crate) fn write_accuracy_and_notes(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Accuracy { digits, condition_number, route } = self.accuracy();
        write!(f, "slopes good to {} digits (κ {}", digits.floor(), number(condition_number, 2))?;
        if f.alternate() {
            write!(f, ", {route} route, {}", self.backend())?;
        }
        f.write_str(")")?;
        let aliased = self.predictor.aliased_names();
        if !aliased.is_empty() {
            let consequence = match self.dropped().next() {
                Some(_) => "Each depends on earlier columns, and was dropped",
                None => {
                    "The data do not determine these; the smallest slopes that fit are shown, and \
                     have no standard error"
                }
            };
            write!(f, "\nNote: aliased: {}. {consequence}.", printable(&listed(&aliased)))?;
        }
        if self.r_squared().is_nan() {
            write!(
                f,
                "\nNote: the target is constant, so {} is undefined.",
                if self.family().is_some() { "the deviance explained" } else { "R²" }
            )?;
        }
        Ok(())
    }
}

/// Writes a table whose first column has this `title`.
pub(crate) fn write_titled(
    f: &mut Formatter<'_>,
    title: &str,
    table: &CoefficientTable,
) -> fmt::Result {
    let mut rows = table.cells(str::to_owned, |figure| figure);
    title.clone_into(&mut rows[0][0]);
    write_lines(f, &Vec::from_iter(rows.into_iter().map(|cells| Line { cells, remark: None })))
}

/// Writes lines with their cells aligned, and then an empty one.
fn write_lines(f: &mut Formatter<'_>, lines: &[Line]) -> fmt::Result {
    let widest = |j: usize| {
        let widths = lines.iter().filter_map(|line| line.cells.get(j)).map(|cell| cell.width());
        widths.max().unwrap_or(0)
    };
    let widths: Vec<usize> = (0..lines[0].cells.len()).map(widest).collect();
    let padding = |cell: &str, width: usize| " ".repeat(width - cell.width());
    for Line { cells, remark } in lines {
        write!(f, "{}{}", cells[0], padding(&cells[0], widths[0]))?;
        for (cell, &width) in cells.iter().zip(&widths).skip(1) {
            write!(f, "  {}{cell}", padding(cell, width))?;
        }
        remark.iter().try_for_each(|remark| write!(f, "  {}", printable(remark)))?;
        f.write_str("\n")?;
    }
    f.write_str("\n")
}

pub(crate) fn listed(items: &[impl fmt::Display]) -> String {
    text::shortened(items.iter(), NAMES_IN_A_NOTE)
}

impl<E: Inferential> Fit<E> {
    /// A table of the estimates, standard errors, tests and 95% confidence intervals, for export.
    pub fn table(&self) -> CoefficientTable {
        let separated =
            if E::infinite(self).is_empty() { "" } else { "; separated rows are not in N" };
        let caption =
            format!("{}{separated}; standard errors: {}", self.caption(), self.kind_of_errors());
        self.tests().with_intervals(self.confidence_intervals(0.95)).with_caption(caption)
    }

    pub(crate) fn infinite_names(&self) -> Vec<&str> {
        E::infinite(self).iter().map(|&index| &self.names()[index][..]).collect()
    }

    /// Writes a note if coefficients run to infinity, for which so many `rows` were left out.
    pub(crate) fn write_separation(
        &self,
        f: &mut Formatter<'_>,
        rows: usize,
        remedy: &str,
    ) -> fmt::Result {
        if E::infinite(self).is_empty() {
            return Ok(());
        }
        let rows = match rows {
            0 => "some classes can be ruled out for some rows".to_owned(),
            1 => "1 row is predicted perfectly, and was left out".to_owned(),
            count => format!("{count} rows are predicted perfectly, and were left out"),
        };
        let names = printable(&listed(&self.infinite_names()));
        write!(
            f,
            "\nNote: the targets are separated: {rows}. These coefficients run to infinity: {names}. {remedy} keeps them finite."
        )?;
        match self.sample().has_intercept() && E::infinite(self)[0] == 0 && self.formula().is_some()
        {
            true => f.write_str(" If a reference level is separated, choose another with ref."),
            false => Ok(()),
        }
    }

    /// A table of the exponentials of the coefficients, under `title`, and of their intervals.
    pub(crate) fn exponentiated(
        &self,
        title: &'static str,
        level: f64,
    ) -> Result<CoefficientTable> {
        let (lows, highs): (Vec<f64>, Vec<f64>) =
            self.confidence_intervals(level)?.into_iter().unzip();
        let estimates = self.estimates_but(E::infinite(self));
        let estimates = estimates.columns().flat_map(|(_, values)| values).copied().collect();
        let caption = format!("{}; {}% intervals", self.caption(), number(100.0 * level, 3));
        let columns = [(title, estimates), ("low", lows), ("high", highs)].into_iter();
        let table = columns.fold(
            CoefficientTable::new(self.names()),
            |table, (title, logs): (_, Vec<f64>)| {
                table.with(title, Vec::from_iter(logs.into_iter().map(f64::exp)), 6)
            },
        );
        Ok(table.with("p", self.p_values(), 3).with_caption(caption))
    }

    /// How the standard errors were estimated, as in "classical" or "HC3".
    pub fn kind_of_errors(&self) -> &str {
        self.inference().sandwich().map_or("classical", |sandwich| &sandwich.kind)
    }

    fn tests(&self) -> CoefficientTable {
        let statistic = if self.test_df().is_infinite() { "z" } else { "t" };
        self.estimates_but(E::infinite(self))
            .with("std error", self.std_errors(), 6)
            .with(statistic, self.t_values(), 4)
            .with("p", self.p_values(), 3)
    }

    /// Writes the table of tests, and the kind of standard errors.
    pub(crate) fn write_tests(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.write_table(f, &self.tests())?;
        write!(f, "standard errors: {}", self.kind_of_errors())?;
        match self.inference().sandwich() {
            Some(Sandwich { df, .. }) if df.is_finite() => {
                writeln!(f, "; t has {} degrees of freedom", observations(*df))
            }
            _ => writeln!(f),
        }
    }
}
