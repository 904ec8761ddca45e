//! What every fit with a family offers: its linear predictor, and scores on any data.

use linreg_core::{DesignMatrix, Error, Result, Target};

use super::fitted::Fit;
use crate::basis::terms::unseen::Unseen;
use crate::family::{Family, NullModel, with_proportions};
use crate::optimize::Predicted;

/// How well a fit with a [`Family`] predicts some rows. Each score is weighted if the targets are,
/// and those of a classifier are NaN for other families.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Scores {
    /// The mean deviance of an observation.
    pub deviance: f64,
    /// 1 less the deviance over that of the best constant for these rows, beside any offset.
    pub deviance_explained: f64,
    /// The mean of −ln of the probability that was given to the outcome.
    pub log_loss: f64,
    /// The share of the outcomes that were the most probable one.
    pub accuracy: f64,
    /// The area under the ROC curve: the chance that a success has a higher probability than a
    /// failure, with ties as half. For several classes, it is the mean of each against the rest.
    pub auc: f64,
}

impl<E> Fit<E> {
    /// The family of the targets, with any θ that was estimated, or `None` if the noise is normal.
    pub fn family(&self) -> Option<Family> {
        self.options().family
    }

    /// The linear predictor of each row, such as its log-odds, with any offset. Without a family it
    /// is the same as [`predict`](Self::predict).
    ///
    /// # Errors
    ///
    /// As for [`predict`](Self::predict).
    pub fn predict_linear<A>(&self, x: &(impl DesignMatrix<A> + ?Sized)) -> Result<Vec<f64>> {
        self.predictor.predict_linear(x.lend("x")?.view())
    }

    /// The deviance on any data and, for the binomial, the log loss, the accuracy and the AUC. Rows
    /// with an unseen level are treated as by [`score`](Self::score).
    ///
    /// # Errors
    ///
    /// As for [`residuals`](Self::residuals), for a target outside the family's range, or if the fit
    /// has no family.
    pub fn scores<A, B>(
        &self,
        x: &(impl DesignMatrix<A> + ?Sized),
        y: &(impl Target<B> + ?Sized),
    ) -> Result<Scores> {
        let problem = "are for a fit with a family; use score or residuals";
        let family = self.family().ok_or(Error::Unsuitable { argument: "scores", problem })?;
        let (x, options) = (x.lend("x")?, self.options());
        with_proportions(Some(family), y.lend_target()?.view(), |observed| {
            let dataset = &options.new_dataset_with(x.view(), observed)?;
            Family::check_weights(dataset.weight_kind())?;
            let rule = if options.unseen == Unseen::Error { Unseen::Nan } else { options.unseen };
            let predictions = &self.predictor.linear_of_usable(dataset, rule)?;
            Scores::of(family, &Predicted::new(dataset, predictions))
        })
    }
}

impl Scores {
    fn of(family: Family, rows: &Predicted<'_>) -> Result<Self> {
        rows.check_targets(|target| family.check_target(target))?;
        let [weight, deviance] = rows.sums(|run| {
            [
                run.sum(|_| 1.0),
                run.sum(|i| family.held_out_deviance(run.targets[i], run.predictions[i])),
            ]
        });
        if weight == 0.0 {
            return Err(rows.dataset.no_usable_rows());
        }
        let of_constant = NullModel::of(family, rows, true).scaled_deviance;
        let deviance_explained =
            if of_constant > 0.0 { 1.0 - deviance / of_constant } else { f64::NAN };
        let [log_loss, accuracy, auc] = match family.is_binomial() {
            true => of_classifier(family, rows, weight),
            false => [f64::NAN; 3],
        };
        Ok(Self { deviance: deviance / weight, deviance_explained, log_loss, accuracy, auc })
    }
}

fn of_classifier(family: Family, rows: &Predicted<'_>, weight: f64) -> [f64; 3] {
    let even = family.link.of_mean(0.5);
    let [deviance, right] = rows.sums(|run| {
        let (targets, linear) = (&run.targets, run.predictions);
        let of_outcome = |i: usize, outcome: f64| match 1.0 - (outcome - targets[i]).abs() {
            0.0 => 0.0,
            share => share * family.held_out_deviance(outcome, linear[i]),
        };
        [
            run.sum(|i| of_outcome(i, 0.0) + of_outcome(i, 1.0)),
            run.sum(|i| if linear[i] > even { targets[i] } else { 1.0 - targets[i] }),
        ]
    });
    let outcomes = rows.map(|run| {
        let used = (0..run.weights.len()).filter(|&i| run.weights[i] > 0.0);
        Vec::from_iter(
            used.map(|i| Outcomes::of(run.predictions[i], run.targets[i], run.weights[i])),
        )
    });
    [deviance / 2.0 / weight, right / weight, area_under_curve(outcomes.concat())]
}

/// The weights of the successes and of the failures at one value of a classifier.
#[derive(Clone, Copy)]
pub(crate) struct Outcomes {
    value: f64,
    successes: f64,
    failures: f64,
}

impl Outcomes {
    pub fn of(value: f64, proportion: f64, weight: f64) -> Self {
        Self { value, successes: weight * proportion, failures: weight * (1.0 - proportion) }
    }
}

pub(crate) fn area_under_curve(mut outcomes: Vec<Outcomes>) -> f64 {
    outcomes.sort_unstable_by(|a, b| a.value.total_cmp(&b.value));
    let (mut area, mut all_successes, mut lower_failures) = (0.0, 0.0, 0.0);
    for tied in outcomes.chunk_by(|a, b| a.value == b.value) {
        let successes: f64 = tied.iter().map(|own| own.successes).sum();
        let failures: f64 = tied.iter().map(|own| own.failures).sum();
        area += successes * (lower_failures + failures / 2.0);
        all_successes += successes;
        lower_failures += failures;
    }
    area / (all_successes * lower_failures)
}
