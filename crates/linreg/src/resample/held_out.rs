//! Test data, in a form that scores any number of fits without reading the rows again.

use std::borrow::Cow;

use linreg_core::Result;
use linreg_engine::data::Dataset;
use linreg_engine::dense::Engine;
use linreg_engine::num::{Dd, Unit};
use linreg_engine::solve::{Estimate, Intercept, Moments, Summary, gap, is_wide};

use crate::check;
use crate::optimize::Predicted;
use crate::quadratic::Root;

pub(crate) struct HeldOut<'a> {
    moments: Moments,
    data: TestData<'a>,
    engine: &'a Engine,
}

enum TestData<'a> {
    Summary(Cow<'a, Summary>),
    Rows(Root),
}

/// A fit's error on some rows, kept as square roots, which stay in range where squares would not.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Misfit {
    /// The square root of the weighted mean squared error.
    pub rms: f64,
    /// The square root of the sum of the weights.
    pub root_weight: f64,
}

impl Misfit {
    /// The square root of the mean `loss` of `predictions`, one for each row of `dataset`.
    pub fn of(
        dataset: &Dataset<'_>,
        predictions: &[f64],
        loss: impl Fn(f64, f64) -> f64 + Sync,
    ) -> Result<Self> {
        let rows = Predicted::new(dataset, predictions);
        let [loss, weight] = rows
            .sums(|run| [run.sum(|i| loss(run.targets[i], run.predictions[i])), run.sum(|_| 1.0)]);
        check::that(
            loss >= 0.0,
            "the mean loss of a fold",
            loss / weight,
            "zero or more, so add a constant to the loss",
        )?;
        Ok(Self { rms: (loss / weight).sqrt(), root_weight: weight.sqrt() * rows.root_unit })
    }
}

impl<'a> HeldOut<'a> {
    pub fn of(dataset: &Dataset<'_>, engine: &'a Engine) -> Result<Self> {
        if is_wide(dataset.nrows(), dataset.features()) {
            let root = Root::of_rows(dataset, Intercept::Free)?;
            return Ok(Self { moments: root.moments.clone(), data: TestData::Rows(root), engine });
        }
        Ok(Self::of_summary(Cow::Owned(Summary::of(dataset, engine)?), engine))
    }

    pub fn summarised(summary: &'a Summary, engine: &'a Engine) -> Self {
        Self::of_summary(Cow::Borrowed(summary), engine)
    }

    fn of_summary(summary: Cow<'a, Summary>, engine: &'a Engine) -> Self {
        let moments = Moments::of(&summary.sums, summary.shape.clone(), Intercept::Free);
        Self { moments, data: TestData::Summary(summary), engine }
    }

    /// The error of an estimate whose features have the units that `unit_of` gives.
    pub fn error(
        &self,
        target: usize,
        unit_of: impl Fn(usize) -> Unit,
        estimate: &Estimate,
    ) -> Misfit {
        // The residual, in the estimate's units, is this combination of the held-out columns.
        let (moments, own) = (&self.moments, self.moments.target(target));
        let mut weights = vec![Dd::ZERO; moments.means.len()];
        for (j, &slope) in estimate.slopes.iter().enumerate().filter(|(_, slope)| slope.hi != 0.0) {
            weights[j] = -slope * (moments.unit(j) / unit_of(j));
        }
        weights[own] = Dd::ONE * (moments.unit(own) / estimate.unit());
        let squares = match &self.data {
            TestData::Summary(summary) => {
                summary.sums.squares_of(-estimate.intercept, &weights, self.engine)
            }
            TestData::Rows(root) => {
                let mut residual = vec![0.0; root.rows.nrows()];
                let terms = root.rows.columns().skip(1).chain(root.targets.columns()).zip(&weights);
                for (column, weight) in terms.filter(|(_, weight)| weight.hi != 0.0) {
                    self.engine.isa.axpy(&mut residual, weight.hi, column);
                }
                let mean = gap(estimate.intercept, &weights, &moments.means).hi;
                self.engine.isa.dot(&residual, &residual) + moments.weight.hi * mean * mean
            }
        };
        Misfit {
            rms: (squares / moments.weight.hi).sqrt() * estimate.unit(),
            root_weight: moments.weight.hi.sqrt() * moments.root_unit(),
        }
    }
}
