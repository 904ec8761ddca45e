//! Finds separation by the columns that no penalty holds back.

use linreg_core::{Error, Matrix, MatrixView, Missing, Observed, Result};
use linreg_engine::data::Dataset;
use linreg_engine::solve::Problem;

use super::DevianceSolver;
use super::design::Design;
use crate::models::glm::likelihood::Likelihood;
use crate::optimize::zero_predictions;
use crate::{limits, text};

impl DevianceSolver<'_> {
    /// Fails if the likelihood rises for ever along some combination that is free at `lambda`. The
    /// fit by maximum likelihood of only those columns finds that out.
    pub(super) fn check_not_separated(
        &self,
        target: usize,
        design: &dyn Design,
        lambda: f64,
    ) -> Result<()> {
        let (dataset, columns) =
            (self.dataset.with_target(target), self.shrinkage.free_columns(lambda));
        let in_terms = if lambda > 0.0 { self.shrinkage.free_in_terms() } else { &[] };
        let count = columns.len() + in_terms.len();
        if count == 0 || dataset.first_targets().all(|target| self.family.side(target) == 0) {
            return Ok(());
        }
        limits::check_summary(count + 1)?;
        let is_everything = columns.len() == dataset.features();
        let found = match is_everything {
            true => self.separated_by(dataset),
            false => self.separated_by_copy(&dataset, design, &columns, in_terms)?,
        };
        let Some(Finding { rows, features }) = found else { return Ok(()) };

        let names = self.job.options.coefficient_names(dataset.features());
        let name = |k: usize| match columns.get(k) {
            Some(&j) => names[j - usize::from(!self.job.options.intercept)].clone(),
            None => "the free part of a term".to_owned(),
        };
        let names =
            Vec::from_iter(features.unwrap_or_else(|| (0..count).collect()).into_iter().map(name));
        let rows = rows.map_or("every row".to_owned(), |rows| format!("{rows} of the rows"));
        let reason =
            format!("{rows} can be predicted perfectly by {}, with no penalty", text::list(&names));
        let advice = match lambda {
            0.0 => "raise λ above zero, or use Glm, which leaves those rows out",
            _ => "give those columns a penalty factor above zero",
        };
        Err(Error::Separated { reason, advice })
    }

    /// Like [`separated_by`](Self::separated_by), on a copy of some `columns` and `combinations`.
    fn separated_by_copy(
        &self,
        dataset: &Dataset<'_>,
        design: &dyn Design,
        columns: &[usize],
        combinations: &[Vec<f64>],
    ) -> Result<Option<Finding>> {
        let (nrows, count) = (dataset.nrows(), columns.len() + combinations.len());
        limits::check_copy(nrows, count)?;
        // Raw values keep the exact ties and dependences on which separation turns.
        let mut copy = Matrix::zeros(nrows, count);
        for (k, &j) in columns.iter().enumerate() {
            copy.column_mut(k).copy_from_slice(&dataset.feature(j - 1));
        }
        // Separation does not depend on weights or offsets, but only on which rows are used.
        let marks = zero_predictions(dataset, self.moments.tally.rows)?;
        let targets =
            Vec::from_iter(dataset.first_targets().zip(&marks).map(|(own, mark)| own + mark));
        for (k, combination) in (columns.len()..).zip(combinations) {
            let sums = design.sums(combination)?;
            // A copied design has only the usable rows.
            let rows = (0..nrows).filter(|&row| sums.len() == nrows || marks[row] == 0.0);
            rows.zip(&sums).for_each(|(row, &sum)| copy[(row, k)] = sum);
        }
        let x = MatrixView::column_major(copy.as_slice(), nrows, count)?;
        let observed = Observed { y: MatrixView::of_slice(&targets), weights: None };
        let rows =
            Dataset::new(x, None, Missing::Drop, dataset.isa)?.with_targets(observed, &[0])?;
        Ok(self.separated_by(rows))
    }

    /// What all the features of `dataset` separate, if anything.
    fn separated_by(&self, dataset: Dataset<'_>) -> Option<Finding> {
        let problem = Problem::least_squares(self.job.intercept(false), self.job.engine());
        let first = usize::from(self.job.options.intercept);
        match Likelihood::of(self.family, dataset, problem).and_then(|own| own.maximum(None)) {
            Err(Error::Separated { .. }) => Some(Finding { rows: None, features: None }),
            Ok(maximum) if !maximum.separated.rows.is_empty() => Some(Finding {
                rows: Some(maximum.separated.rows.len()),
                features: Some(
                    maximum
                        .separated
                        .infinite
                        .iter()
                        .filter_map(|k| k.checked_sub(first))
                        .collect(),
                ),
            }),
            // Any other failure is left for the penalised fit to meet, if it concerns that too.
            _ => None,
        }
    }
}

/// The number of separated rows and the features that separate them, each `None` if it is all.
struct Finding {
    rows: Option<usize>,
    features: Option<Vec<usize>>,
}
