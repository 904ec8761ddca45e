//! The row source for iteratively reweighted least squares (IRLS).

use std::ops::Range;

use linreg_core::{Error, MatrixView, Missing, Observed, Result, WeightKind};

use super::linear_form::LinearForm;
use crate::data::{Check, Dataset};
use crate::parallel::map_if_worthwhile;
use crate::simd::{self, Affine, Block, dispatch};
use crate::source::RowSource;

/// What IRLS does to some rows.
pub struct Reweighting {
    /// The multiplier of each row's weight.
    pub factors: Vec<f64>,
    /// Each row's working target less its prediction.
    pub steps: Vec<f64>,
}

/// The rows of a dataset with one target, each given a working weight and a working target that
/// depend on the row's prediction.
pub struct Reweighted<'a, F> {
    pub dataset: &'a Dataset<'a>,
    pub form: LinearForm,
    /// Reweights some rows, given their targets and their predictions, which include any offset.
    pub change: F,
}

/// Working targets and weights that were computed once, and are indexed by source row.
pub struct StoredRows {
    pub targets: Vec<f64>,
    pub weights: Vec<f64>,
}

impl StoredRows {
    /// Places runs of targets and weights, which follow the rows of `dataset`, at their source rows.
    pub fn of_runs(dataset: &Dataset<'_>, runs: Vec<[Vec<f64>; 2]>) -> Self {
        let source_rows = (0..dataset.nrows()).map(|row| dataset.x().source_row(row));
        let end = source_rows.clone().max().map_or(0, |last| last + 1);
        let mut stored = Self { targets: vec![0.0; end], weights: vec![0.0; end] };
        let values = runs.iter().flat_map(|[targets, weights]| targets.iter().zip(weights));
        for (row, (&target, &weight)) in source_rows.zip(values) {
            (stored.targets[row], stored.weights[row]) = (target, weight);
        }
        stored
    }

    /// The targets, with the weights as precisions.
    pub fn observed(&self) -> Observed<'_> {
        let weights = Some((WeightKind::Precision, MatrixView::of_slice(&self.weights)));
        Observed { y: MatrixView::of_slice(&self.targets), weights }
    }
}

impl<F: Fn(&[f64], &[f64]) -> Reweighting + Sync> Reweighted<'_, F> {
    /// The working rows as two numbers a row, for a pass that must read a dataset. Join them to the
    /// features by [`Dataset::with_other_target`].
    ///
    /// # Errors
    ///
    /// Names a cell that is refused, or a row whose working weight overflows.
    pub fn stored(&self) -> Result<StoredRows> {
        const RUN: usize = 4096;
        let (dataset, nrows) = (self.dataset, self.dataset.nrows());
        let sums = self.form.evaluate(&dataset.with_rule(Missing::Drop))?;
        let of_run = |first: usize| {
            let rows = first..nrows.min(first + RUN);
            let mut block = Block::new(dataset.isa, rows.len(), 2, false);
            dataset.read_weights(rows.clone(), &mut block);
            self.rework(dataset, rows.clone(), &sums[rows], 1, &mut block)?;
            Ok([1, 0].map(|column| block.high.column(column).to_vec()))
        };
        let runs = map_if_worthwhile((0..nrows).step_by(RUN).collect(), 30 * nrows, of_run);
        Ok(StoredRows::of_runs(dataset, runs.into_iter().collect::<Result<_>>()?))
    }

    /// Turns the weights in column 0 of `block` into working weights, and writes the working targets
    /// to `column`. `sums` are the predictions without offsets. A row with a NaN gets no weight.
    fn rework(
        &self,
        dataset: &Dataset<'_>,
        rows: Range<usize>,
        sums: &[f64],
        column: usize,
        block: &mut Block,
    ) -> Result<()> {
        dataset.read_given_target(rows.clone(), column, block);
        let mut with_offsets = dataset.offsets(rows.clone());
        with_offsets.iter_mut().for_each(|offsets| dataset.isa.axpy(offsets, 1.0, sums));
        let predictions = with_offsets.as_deref().unwrap_or(sums);
        let Reweighting { mut factors, mut steps } =
            (self.change)(block.high.column(column), predictions);

        let has_sigmas = dataset.weight_kind() == Some(WeightKind::Sigmas);
        let count = rows.len();
        let [weights, targets, sums, predictions] =
            [block.high.column(0), block.high.column(column), sums, predictions]
                .map(|values| &values[..count]);
        let (factors, steps) = (&mut factors[..count], &mut steps[..count]);
        dispatch!(dataset.isa, |_| for i in 0..count {
            let is_used = (weights[i] > 0.0) & !(targets[i] + predictions[i]).is_nan();
            let precision = if has_sigmas { (weights[i] * weights[i]).recip() } else { weights[i] };
            factors[i] = if is_used { factors[i] * precision } else { 0.0 };
            steps[i] = if is_used { sums[i] + steps[i] } else { 0.0 };
        });
        let (factors, steps) = (&*factors, &*steps);
        if simd::write_finite(dataset.isa, block.high.column_mut(0), move |i| factors[i])
            && simd::write_finite(dataset.isa, block.high.column_mut(column), move |i| steps[i])
        {
            return Ok(());
        }
        let bad = (0..count).find(|&i| !(factors[i].is_finite() && steps[i].is_finite()));
        let index = dataset.x().source_row(rows.start + bad.unwrap_or(0));
        Err(Error::Overflow { what: "the working weight of row", index })
    }
}

/// The cells of the dataset must have been checked by an earlier pass.
impl<F: Fn(&[f64], &[f64]) -> Reweighting + Sync> RowSource for Reweighted<'_, F> {
    fn dataset(&self) -> &Dataset<'_> {
        self.dataset
    }

    fn load_from(
        &self,
        dataset: &Dataset<'_>,
        rows: Range<usize>,
        maps: Option<&[Affine]>,
        check: Check,
        block: &mut Block,
    ) -> Result<()> {
        // Terms that cancel must be summed from the raw features.
        let early_maps = maps.filter(|_| !self.form.extended);
        dataset.load(rows.clone(), early_maps, check, block)?;
        let sums = match early_maps {
            Some(maps) => self.form.of_mapped_block(block, maps),
            None => self.form.of_block(block),
        };
        self.rework(dataset, rows, &sums, dataset.ncols(), block)?;
        let mapped = if early_maps.is_some() { dataset.features() } else { 0 };
        dispatch!(
            block.isa,
            |_| for (j, map) in (1..).zip(maps.unwrap_or_default()).skip(mapped) {
                let values = block.high.column_mut(j).iter_mut();
                values.for_each(|value| *value = *value * map.scale + map.offset.hi);
            }
        );
        block.clear_padding();
        Ok(())
    }

    fn weight_kind(&self) -> Option<WeightKind> {
        Some(WeightKind::Precision)
    }
}
