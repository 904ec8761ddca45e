//! The part of a fit that predicts, and that is the same for every model.

use std::cmp::Reverse;
use std::sync::{Arc, OnceLock};

use linreg_core::{Error, MatrixView, Missing, Observed, Result};
use linreg_engine::data::Dataset;
use linreg_engine::parallel::for_each_chunk;
use linreg_engine::pass::{LinearForm, Summation};
use linreg_engine::solve::{CholeskyFactor, Dependence, Estimate, Factorization, Moments, Sample};
use linreg_engine::source::Scaling;
use linreg_engine::summary::ScaledSums;

use super::fitted::Fit;
use super::options::Options;
use crate::basis::terms::unseen::Unseen;
use crate::family::{Family, Link};
use crate::text;

/// Coefficients, with all that is needed to apply them to new rows.
#[derive(Clone, Debug)]
pub struct Predictor {
    pub(crate) shared: Arc<Shared>,
    pub(crate) estimate: Estimate,
    /// The intercept, if there is one, and the slopes, in raw units.
    pub(crate) coefficients: Vec<f64>,
    /// The linear form that predicts, built on first use.
    form: OnceLock<Box<LinearForm>>,
}

/// What the fits of one pass share. Anything that few callers want is made on first use.
#[derive(Debug)]
pub(crate) struct Shared {
    pub options: Options,
    pub provenance: Provenance,
    names: OnceLock<Vec<String>>,
    condition_number: OnceLock<f64>,
    /// See [`Predictor::mixed_dependences`].
    pub(super) dependences: OnceLock<Option<LinearForm>>,
}

/// How the coefficients were found, with what is kept of that computation.
#[derive(Clone, Debug)]
pub(crate) enum Provenance {
    /// Solved by the normal equations or their dual, with a rank test.
    Factored(Factorization),
    /// Solved by equations that a prior made positive definite, with this Cholesky factor.
    Conditioned(Sample, CholeskyFactor),
    /// Found from a spectrum or by iteration, which leaves no Cholesky factor.
    Unfactored(Sample),
    /// Solved under a prior, after the unpenalised columns of this dependence were dropped.
    Reduced(Sample, Dependence),
}

impl Shared {
    pub fn new(options: Options, provenance: Provenance) -> Arc<Self> {
        let (names, condition_number, dependences) = Default::default();
        Arc::new(Self { options, provenance, names, condition_number, dependences })
    }

    #[inline]
    pub fn sample(&self) -> &Sample {
        match &self.provenance {
            Provenance::Factored(Factorization { sample, .. })
            | Provenance::Conditioned(sample, _)
            | Provenance::Reduced(sample, _)
            | Provenance::Unfactored(sample) => sample,
        }
    }
}

impl Predictor {
    pub(crate) fn new(shared: Arc<Shared>, estimate: Estimate) -> Result<Self> {
        let coefficients = estimate.coefficients(shared.sample())?;
        Ok(Self { shared, estimate, coefficients, form: OnceLock::new() })
    }

    pub(crate) fn with<E>(self, details: E) -> Fit<E> {
        Fit { predictor: self, details }
    }

    #[inline]
    pub(crate) fn sample(&self) -> &Sample {
        self.shared.sample()
    }

    pub(crate) fn options(&self) -> &Options {
        &self.shared.options
    }

    pub(crate) fn factorization(&self) -> Option<&Factorization> {
        if let Provenance::Factored(factorization) = &self.shared.provenance {
            Some(factorization)
        } else {
            None
        }
    }

    /// Whether a coefficient's column is part of a linear dependence among the columns.
    pub(crate) fn is_aliased(&self, coefficient: usize) -> bool {
        let slope = coefficient.checked_sub(usize::from(self.sample().has_intercept()));
        match &self.shared.provenance {
            Provenance::Factored(factorization) => factorization.aliased[coefficient],
            Provenance::Reduced(_, dependence) => {
                dependence.columns().any(|own| Some(own) == slope)
            }
            _ => false,
        }
    }

    /// The linear dependences among the columns, if they were looked for, and whether each
    /// dependent column was dropped.
    pub(crate) fn dependence(&self) -> Option<(&Dependence, bool)> {
        match &self.shared.provenance {
            Provenance::Factored(own) => Some((&own.dependence, own.is_reduced)),
            Provenance::Reduced(_, dependence) => Some((dependence, true)),
            _ => None,
        }
    }

    pub(crate) fn aliased_names(&self) -> Vec<&str> {
        let aliased = (0..self.coefficients.len()).filter(|&index| self.is_aliased(index));
        aliased.map(|index| self.names()[index].as_str()).collect()
    }

    pub(crate) fn names(&self) -> &[String] {
        self.shared
            .names
            .get_or_init(|| self.options().coefficient_names(self.estimate.slopes.len()))
    }

    pub(crate) fn position(&self, name: &str) -> Option<usize> {
        self.names().iter().position(|known| known == name)
    }

    /// The error for an unknown coefficient name, which lists the most similar names first.
    pub(crate) fn unknown(&self, name: &str) -> Error {
        let mut names = self.names().to_vec();
        names.sort_by_key(|known| {
            Reverse(known.chars().zip(name.chars()).take_while(|(a, b)| a == b).count())
        });
        let what = if name.ends_with(']') {
            "coefficient (a reference level has none)"
        } else {
            "coefficient"
        };
        Error::Unknown { what, name: format!("{name:?}"), known: text::list(&names) }
    }

    pub(crate) fn condition_number(&self) -> f64 {
        let of_factor = || match &self.shared.provenance {
            Provenance::Factored(Factorization { factor, .. })
            | Provenance::Conditioned(_, factor) => factor.condition_number(),
            Provenance::Unfactored(_) | Provenance::Reduced(..) => f64::NAN,
        };
        self.estimate
            .condition_number
            .unwrap_or_else(|| *self.shared.condition_number.get_or_init(of_factor))
    }

    #[inline]
    pub(crate) fn form(&self) -> &LinearForm {
        self.form.get_or_init(|| Box::new(self.estimate.form(self.sample())))
    }

    /// The value of the fitted function at each row, whether or not the data determine it.
    pub(crate) fn means_at(&self, x: MatrixView<'_>) -> Result<Vec<f64>> {
        self.form().predict(&self.options().new_dataset(x)?)
    }

    pub(super) fn predict(&self, x: MatrixView<'_>) -> Result<Vec<f64>> {
        self.through_link(self.predict_linear(x)?)
    }

    /// Turns linear predictors into the means of the family, if there is one.
    fn through_link(&self, mut values: Vec<f64>) -> Result<Vec<f64>> {
        let Some(family @ Family { link, .. }) = self.options().family else { return Ok(values) };
        let (isa, cycles) = (self.options().engine.isa, 8 * values.len());
        for_each_chunk(&mut values, 1 << 14, cycles, |(_, values)| {
            isa.run(
                #[inline(always)]
                || match link {
                    Link::Logit => values.iter_mut().for_each(
                        #[inline(always)]
                        |own| *own = Link::Logit.mean(*own),
                    ),
                    Link::Log => values.iter_mut().for_each(
                        #[inline(always)]
                        |own| *own = Link::Log.mean(*own),
                    ),
                    _ => values.iter_mut().for_each(|own| *own = link.mean(*own)),
                },
            )
        });
        match values.iter().position(|&mean| mean.is_infinite() || family.is_beyond_range(mean)) {
            Some(index) if values[index].is_infinite() => {
                Err(Error::Overflow { what: "the prediction for row", index })
            }
            Some(row) => {
                let expected = "a mean that the family allows, which this link does not ensure; predictive gives NaN there";
                Err(Error::BadEntry {
                    argument: "predictions",
                    row,
                    column: 0,
                    value: values[row],
                    expected,
                })
            }
            None => Ok(values),
        }
    }

    /// The linear predictor of each row, or NaN where a fit would not use the row. Cells are checked.
    pub(crate) fn linear_of_usable(
        &self,
        dataset: &Dataset<'_>,
        unseen: Unseen,
    ) -> Result<Vec<f64>> {
        self.options().for_rows(dataset, unseen, f64::NAN, |rows, _| {
            let mut residuals = self.form().residuals(rows)?;
            self.screen_undetermined(rows, &mut residuals)?;
            let linear = self.form().predict(&rows.with_rule(Missing::Drop))?;
            Ok(residuals
                .iter()
                .zip(linear)
                .map(|(own, linear)| if own.is_nan() { f64::NAN } else { linear })
                .collect())
        })
    }

    /// Each target less its prediction, whether or not the data determine that.
    pub(crate) fn residuals_anywhere(&self, dataset: &Dataset<'_>) -> Result<Vec<f64>> {
        let mut residuals = self.form().residuals(dataset)?;
        if self.options().family.is_some() {
            let means =
                self.through_link(self.form().predict(&dataset.with_rule(Missing::Drop))?)?;
            for (residual, (target, mean)) in
                residuals.iter_mut().zip(dataset.first_targets().zip(means))
            {
                *residual = if residual.is_nan() { f64::NAN } else { target - mean };
            }
        }
        Ok(residuals)
    }

    pub(crate) fn predict_linear(&self, x: MatrixView<'_>) -> Result<Vec<f64>> {
        let options = self.options();
        options.for_rows(&options.new_dataset(x)?, options.unseen, f64::NAN, |dataset, _| {
            self.determined_predictions(dataset)
        })
    }

    /// The predictions of rows with no unseen level, refusing any that the data do not determine.
    pub(crate) fn determined_predictions(&self, dataset: &Dataset<'_>) -> Result<Vec<f64>> {
        let mut predictions = self.form().predict(dataset)?;
        self.screen_undetermined(dataset, &mut predictions).map(|()| predictions)
    }

    pub(crate) fn residuals(&self, dataset: &Dataset<'_>, unseen: Unseen) -> Result<Vec<f64>> {
        self.options().for_rows(dataset, unseen, f64::NAN, |dataset, _| {
            let mut residuals = self.residuals_anywhere(dataset)?;
            self.screen_undetermined(dataset, &mut residuals).map(|()| residuals)
        })
    }

    /// Predicts one row by the general path, which applies the basis and reports bad values.
    pub(super) fn predict_row(&self, row: &[f64]) -> Result<f64> {
        let row = MatrixView::row_major(row, 1, row.len())?;
        if self.options().unseen != Unseen::Error || self.options().family.is_some() {
            return Ok(self.predict(row)?[0]);
        }
        let dataset = self.options().new_dataset(row)?;
        let mut prediction = [self.form().of_row(&dataset)?];
        self.screen_undetermined(&dataset, &mut prediction).map(|()| prediction[0])
    }

    /// R² on new rows, of which those with an unseen level count only if they are averaged. The
    /// residuals go through a pass as a column of their own, so that weights, missing values and
    /// extreme magnitudes are handled as in a fit.
    pub(super) fn score(&self, x: MatrixView<'_>, observed: Observed<'_>) -> Result<f64> {
        let Options { engine, unseen, .. } = self.options();
        let given = self.options().new_dataset_with(x, observed)?;
        let rule = if *unseen == Unseen::Error { Unseen::Nan } else { *unseen };
        let residuals = self.residuals(&given, rule)?;
        let less_offsets: Option<Vec<f64>> = given.offsets(0..given.nrows()).map(|offsets| {
            given.first_targets().zip(offsets).map(|(target, offset)| target - offset).collect()
        });
        let y = less_offsets.as_deref().map_or(observed.y, MatrixView::of_slice);
        let missing =
            if self.options().terms().is_some() { Missing::Drop } else { given.missing() };
        let dataset = Dataset::new(MatrixView::of_slice(&residuals), None, missing, engine.isa)?
            .with_targets(Observed { y, ..observed }, &[0])?;
        let sums = ScaledSums::of(&dataset, Scaling::guess(&dataset)?, Summation::Plain, engine)?;
        let moments = Moments::of(&sums, dataset.shape(), self.sample().intercept);
        let share = (moments.stored_norm(0) / moments.spread(1)
            * (moments.unit(0) / moments.unit(1)))
        .powi(2);
        Ok(if moments.spread(1) > 0.0 { 1.0 - share } else { f64::NAN })
    }
}
