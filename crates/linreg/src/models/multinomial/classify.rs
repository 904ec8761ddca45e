//! What a multinomial fit says of new rows.

use std::sync::Arc;

use linreg_core::{DesignMatrix, Matrix, Missing, Result, Target};
use linreg_engine::data::Dataset;

use super::MultinomialFit;
use super::objective::{estimate_of_class, softmax};
use crate::basis::formula::Formula;
use crate::basis::terms::unseen::Unseen;
use crate::family::Family;
use crate::fit::scores::{Outcomes, area_under_curve};
use crate::fit::{InputColumn, Options, Predictor, Scores, Shared};
use crate::limits;
use crate::optimize::Predicted;
use crate::resample::Misfit;

impl MultinomialFit {
    /// The names of the classes, in order. The first is the reference.
    pub fn classes(&self) -> &[String] {
        &self.details.classes
    }

    /// The log-odds of each class but the first, by `predict` of a predictor for it.
    fn log_odds(&self, predict: impl Fn(&Predictor) -> Result<Vec<f64>>) -> Result<Matrix> {
        let features = &self.details.features;
        let of_class = |class: usize| {
            let estimate =
                estimate_of_class(self.estimate(), self.sample(), class, features.sample());
            predict(&Predictor::new(Arc::clone(features), estimate)?)
        };
        let columns = (1..self.classes().len()).map(of_class).collect::<Result<Vec<_>>>()?;
        let reference = |row: usize| if columns[0][row].is_nan() { f64::NAN } else { 0.0 };
        Ok(Matrix::from_fn(self.classes().len(), columns[0].len(), |class, row| {
            class.checked_sub(1).map_or_else(|| reference(row), |own| columns[own][row])
        }))
    }

    /// The probability of each class, a column each, at each row of `x`. A dropped row has NaN.
    ///
    /// # Errors
    ///
    /// As for [`Fit::predict`](crate::Fit::predict).
    pub fn probabilities<A>(&self, x: &(impl DesignMatrix<A> + ?Sized)) -> Result<Matrix> {
        let x = x.lend("x")?;
        limits::check_result(x.view().nrows(), self.classes().len())?;
        let mut all = self.log_odds(|own| own.predict_linear(x.view()))?;
        (0..all.ncols()).for_each(|row| _ = softmax(all.column_mut(row), 0));
        Ok(all.transpose())
    }

    fn likeliest<A>(&self, x: &(impl DesignMatrix<A> + ?Sized)) -> Result<Vec<Option<usize>>> {
        Ok(self.probabilities(x)?.transpose().columns().map(likeliest).collect())
    }

    /// The name of the most probable class at each row of `x`, or `None` for a dropped row.
    ///
    /// # Errors
    ///
    /// As for [`probabilities`](Self::probabilities).
    pub fn predict_classes<A>(
        &self,
        x: &(impl DesignMatrix<A> + ?Sized),
    ) -> Result<Vec<Option<&str>>> {
        Ok(self.likeliest(x)?.into_iter().map(|class| Some(&self.classes()[class?][..])).collect())
    }

    /// The most probable class at each row of `x` as its target value, or NaN for a dropped row.
    ///
    /// # Errors
    ///
    /// As for [`probabilities`](Self::probabilities).
    pub fn predict<A>(&self, x: &(impl DesignMatrix<A> + ?Sized)) -> Result<Vec<f64>> {
        Ok(self
            .likeliest(x)?
            .into_iter()
            .map(|class| class.map_or(f64::NAN, |own| self.details.values[own]))
            .collect())
    }

    /// The deviance, the log loss, the accuracy and the AUC on any data. A class that the fit has
    /// not seen has no probability, and so an infinite loss.
    ///
    /// # Errors
    ///
    /// As for [`Fit::scores`](crate::Fit::scores).
    pub fn scores<A, B>(
        &self,
        x: &(impl DesignMatrix<A> + ?Sized),
        y: &(impl Target<B> + ?Sized),
    ) -> Result<Scores> {
        let (x, y) = (x.lend("x")?, y.lend_target()?);
        let dataset = self.options().new_dataset_with(x.view(), y.view())?;
        Family::check_weights(dataset.weight_kind())?;
        let (probabilities, losses) = self.assessed(&dataset)?;
        let runs = Predicted::new(&dataset, &losses)
            .map(|run| run.weights.into_iter().zip(run.targets).collect::<Vec<_>>());
        let rows = Vec::from_iter(
            runs.into_iter().flatten().enumerate().filter(|(_, (weight, _))| *weight > 0.0),
        );
        let total = |term: &dyn Fn(usize, f64) -> f64| {
            rows.iter().map(|&(row, (weight, target))| weight * term(row, target)).sum::<f64>()
        };
        let (weight, values) = (total(&|_, _| 1.0), &self.details.values);
        if rows.is_empty() {
            return Err(dataset.no_usable_rows());
        }
        let log_loss = total(&|row, _| losses[row]) / weight;
        let shares =
            values.iter().map(|&value| total(&|_, target| f64::from(target == value)) / weight);
        let entropy: f64 =
            shares.filter(|&share| share > 0.0).map(|share| -share * share.ln()).sum();
        let area = |(class, &value): (usize, &f64)| {
            let outcomes = rows.iter().map(|&(row, (weight, target))| {
                Outcomes::of(probabilities[(class, row)], f64::from(target == value), weight)
            });
            area_under_curve(outcomes.collect())
        };
        let areas = Vec::from_iter(values.iter().enumerate().map(area).filter(|own| !own.is_nan()));
        let is_right = |row: usize, target: f64| {
            likeliest(probabilities.column(row)).is_some_and(|class| values[class] == target)
        };
        Ok(Scores {
            deviance: 2.0 * log_loss,
            deviance_explained: if entropy > 0.0 { 1.0 - log_loss / entropy } else { f64::NAN },
            log_loss,
            accuracy: total(&|row, target| f64::from(is_right(row, target))) / weight,
            auc: areas.iter().sum::<f64>() / areas.len() as f64,
        })
    }

    /// The probabilities, a column for each row, and each row's log loss, or NaN if it is not used.
    fn assessed(&self, dataset: &Dataset<'_>) -> Result<(Matrix, Vec<f64>)> {
        let unseen = self.options().unseen;
        let rule = if unseen == Unseen::Error { Unseen::Nan } else { unseen };
        let mut all = self.log_odds(|own| own.linear_of_usable(dataset, rule))?;
        let loss = |(row, target): (usize, f64)| {
            let class = self.details.values.iter().position(|&value| value == target);
            let loss = softmax(all.column_mut(row), class.unwrap_or(0));
            if class.is_some() || loss.is_nan() { loss } else { f64::INFINITY }
        };
        let losses = dataset.first_targets().enumerate().map(loss).collect();
        Ok((all, losses))
    }

    /// The root of the mean deviance of held-out rows, but for those that the fit cannot predict.
    pub(super) fn misfit(&self, rows: &Dataset<'_>) -> Result<Misfit> {
        Misfit::of(rows, &self.assessed(&rows.with_rule(Missing::Drop))?.1, |_, loss| 2.0 * loss)
    }

    /// The formula that was fitted, if any, with all that it learnt.
    pub fn formula(&self) -> Option<&Formula> {
        self.options().formula()
    }

    /// The columns that new rows must have.
    pub fn inputs(&self) -> Vec<InputColumn> {
        self.options().input_columns()
    }

    /// Sets what this fit predicts from now on at a level that it has not seen.
    #[must_use]
    pub fn with_unseen(self, unseen: Unseen) -> Self {
        self.with_options(|options| options.unseen = unseen)
    }

    /// Sets how this fit treats a missing value in new rows from now on.
    #[must_use]
    pub fn with_missing(self, missing: Missing) -> Self {
        self.with_options(|options| options.missing = missing)
    }

    pub(crate) fn options(&self) -> &Options {
        &self.details.features.options
    }

    pub(crate) fn with_options(mut self, change: impl FnOnce(&mut Options)) -> Self {
        let mut options = self.options().clone();
        change(&mut options);
        self.0.details.features = Shared::new(options, self.details.features.provenance.clone());
        self
    }
}

/// The first class of the greatest probability, unless the probabilities are NaN.
fn likeliest(probabilities: &[f64]) -> Option<usize> {
    let greatest = probabilities.iter().copied().fold(f64::NAN, f64::max);
    probabilities.iter().position(|&own| own == greatest)
}
