//! The targets of the rows, and their loss at any predictions.

use std::ops::Range;

use linreg_core::Result;
use linreg_engine::data::Dataset;
use linreg_engine::simd::InstructionSet;
use linreg_engine::solve::Moments;

use crate::family::{Family, Link, NullModel};
use crate::optimize::{Loss, LossRows, Predicted, RowLosses, zero_predictions};

/// A few numbers for each row. A row that is not used has no weight.
pub(super) struct Outcomes {
    family: Family,
    targets: Vec<f64>,
    /// The weights, which add up to 1.
    pub weights: Vec<f64>,
    offsets: Option<Vec<f64>>,
    /// The weighted curvatures of which the Hessian was last made, or zeros before that.
    reference: Vec<f64>,
    /// A weighted curvature that is too small to change that Hessian.
    negligible: f64,
    isa: InstructionSet,
}

/// Weighted sums over some rows.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Totals {
    /// The half deviance.
    pub loss: f64,
    /// The size of the loss's slope.
    pub steepness: f64,
    pub curvature: f64,
    /// The largest factor by which the Hessian overstates a row's curvature.
    pub staleness: f64,
}

impl Totals {
    pub fn add(&mut self, other: &Self) {
        self.loss += other.loss;
        self.steepness += other.steepness;
        self.curvature += other.curvature;
        self.staleness = self.staleness.max(other.staleness);
    }
}

impl Outcomes {
    /// Checks the targets of a dataset whose cells have these `moments`, and fits their null model.
    pub fn of(
        family: Family,
        dataset: &Dataset<'_>,
        moments: &Moments,
        has_intercept: bool,
    ) -> Result<(Self, NullModel)> {
        let predictions = &zero_predictions(dataset, moments.tally.rows)?;
        let rows = Predicted { dataset, predictions, root_unit: moments.root_unit() };
        rows.check_targets(|target| family.check_target(target))?;
        let (mut targets, mut weights) = (Vec::new(), Vec::new());
        for (own_targets, own_weights) in rows.map(|run| (run.targets, run.weights)) {
            targets.extend(own_targets);
            weights.extend(own_weights.iter().map(|weight| weight / moments.weight.hi));
        }
        let outcomes = Self {
            family,
            targets,
            weights,
            offsets: dataset.offsets(0..dataset.nrows()),
            reference: vec![0.0; dataset.nrows()],
            negligible: 1.0,
            isa: dataset.isa,
        };
        Ok((outcomes, NullModel::of(family, &rows, has_intercept)))
    }

    /// Keeps only the listed rows.
    pub fn pick(self, rows: &[usize]) -> Self {
        let pick = |values: Vec<f64>| rows.iter().map(|&row| values[row]).collect();
        Self {
            targets: pick(self.targets),
            weights: pick(self.weights),
            offsets: self.offsets.map(pick),
            reference: pick(self.reference),
            ..self
        }
    }

    /// Replaces `sums`, which are predictions without offsets, by the weighted slopes of the loss.
    pub fn differentiate(&self, rows: Range<usize>, sums: &mut [f64], totals: &mut Totals) {
        let RowLosses { mut values, mut slopes, mut curvatures } = self.losses(rows.clone(), sums);
        let (isa, count, negligible) = (self.isa, sums.len(), self.negligible);
        let (weights, reference) =
            (&self.weights[rows.clone()][..count], &self.reference[rows][..count]);
        let [values, slopes, curvatures] =
            [&mut values, &mut slopes, &mut curvatures].map(|own| &mut own[..count]);
        // Ratios are ordered as their bits are, and a maximum of integers is vectorised.
        let mut staleness = 0;
        isa.run(
            #[inline(always)]
            || {
                for i in 0..count {
                    let if_used = |value: f64| if weights[i] > 0.0 { value } else { 0.0 };
                    values[i] = if_used(values[i]);
                    curvatures[i] = if_used(curvatures[i]);
                    sums[i] = weights[i] * if_used(slopes[i]);
                    slopes[i] = if_used(slopes[i].abs());
                    let ratio = reference[i] / (weights[i] * curvatures[i] + negligible);
                    staleness = staleness.max(ratio.abs().to_bits());
                }
            },
        );
        totals.add(&Totals {
            loss: isa.dot(weights, values),
            steepness: isa.dot(weights, slopes),
            curvature: isa.dot(weights, curvatures),
            staleness: f64::from_bits(staleness),
        });
    }

    /// Each row's weight in the Hessian at `sums`, which are predictions without offsets. From now
    /// on, staleness is measured against these.
    pub fn working_weights(&mut self, sums: &mut [f64]) -> Vec<f64> {
        /// Where the loss is nearly linear, this share of its slope bounds the Newton step.
        const FLOOR: f64 = 1e-10;
        let RowLosses { slopes, mut curvatures, .. } = self.losses(0..sums.len(), sums);
        // Under other links a curvature has the units of the target, and is never far too small.
        let floor = if self.family.has_unitless_link() { FLOOR } else { 0.0 };
        for (i, &weight) in self.weights.iter().enumerate() {
            let weighted = |value: f64| if weight > 0.0 { weight * value } else { 0.0 };
            self.reference[i] = weighted(curvatures[i]);
            curvatures[i] = weighted(curvatures[i].max(floor * slopes[i].abs()));
        }
        let mean = curvatures.iter().sum::<f64>() / curvatures.len() as f64;
        self.negligible = (f64::EPSILON * mean).max(f64::MIN_POSITIVE);
        curvatures
    }

    /// Adds the offsets to `sums`, and evaluates the loss there.
    fn losses(&self, rows: Range<usize>, sums: &mut [f64]) -> RowLosses {
        if let Some(offsets) = &self.offsets {
            self.isa.axpy(sums, 1.0, &offsets[rows.clone()]);
        }
        let targets = &self.targets[rows];
        let rows = LossRows { targets, predictions: sums, wants_values: true, isa: self.isa };
        self.family.loss().at_each(rows)
    }
}

impl Family {
    /// Whether the linear predictor is the same, but for a shift, in any unit of the target.
    pub(super) fn has_unitless_link(self) -> bool {
        !matches!(self.link, Link::Identity | Link::Inverse)
    }
}
