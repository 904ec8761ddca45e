//! The working rows of iteratively reweighted least squares (IRLS): those whose weighted
//! least-squares fit is where a Newton step on a [`Loss`] ends.

use linreg_core::Result;
use linreg_engine::data::Dataset;
use linreg_engine::pass::{LinearForm, Reweighted, Reweighting};
use linreg_engine::simd::InstructionSet;
use linreg_engine::source::RowSource;

use super::loss::{Loss, LossRows, RowLosses};

/// What turns the targets and the predictions of some rows into working rows.
pub(crate) trait Change: Fn(&[f64], &[f64]) -> Reweighting + Sync {}

impl<F: Fn(&[f64], &[f64]) -> Reweighting + Sync> Change for F {}

/// The working rows at the predictions of `form`. `scale` is a change of prediction that matters.
pub(crate) fn working_rows<'a>(
    loss: &'a dyn Loss,
    dataset: &'a Dataset<'a>,
    form: LinearForm,
    scale: f64,
) -> Reweighted<'a, impl Change + 'a> {
    let isa = dataset.isa;
    let change = move |targets: &[f64], predictions: &[f64]| {
        reweighting(loss, targets, predictions, scale, isa)
    };
    Reweighted { dataset, form, change }
}

/// Each row's curvature as its weight, and its own Newton step.
pub(crate) fn reweighting(
    loss: &dyn Loss,
    targets: &[f64],
    predictions: &[f64],
    scale: f64,
    isa: InstructionSet,
) -> Reweighting {
    let RowLosses { mut slopes, mut curvatures, .. } =
        loss.at_each(LossRows { targets, predictions, wants_values: false, isa });
    // Where the loss is nearly linear, a floor on the curvature bounds the step.
    let floor = 1e-10 / scale.max(1.0);
    isa.run(
        #[inline(always)]
        || {
            for (slope, curvature) in slopes.iter_mut().zip(&mut curvatures) {
                *curvature = curvature.max(floor * slope.abs());
                *slope = if *curvature == 0.0 { 0.0 } else { -*slope / *curvature };
            }
        },
    );
    Reweighting { factors: curvatures, steps: slopes }
}

/// Calls `work` on the quickest form of the working rows. Dense rows are reweighted as they are
/// read. Sparse ones are summed straight from a dataset, so their weights and targets are stored.
pub(crate) fn with_source<T>(
    rows: &Reweighted<'_, impl Change>,
    work: impl FnOnce(&dyn RowSource) -> Result<T>,
) -> Result<T> {
    if RowSource::sparse(rows.dataset).is_none() {
        return work(rows);
    }
    let stored = rows.stored()?;
    work(&rows.dataset.with_other_target(stored.observed()))
}
