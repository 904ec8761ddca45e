//! The row source for iteratively reweighted least squares (IRLS).

use std::ops::Range;

use linreg_core::{Error, Result, WeightKind};

use super::linear_form::LinearForm;
use crate::data::{Check, Dataset};
use crate::simd::{Affine, Block, dispatch};
use crate::source::RowSource;

/// The rows of a dataset with one target, each given a working weight and a working target that
/// depend on the row's prediction.
pub struct Reweighted<'a, F> {
    pub dataset: &'a Dataset<'a>,
    pub form: LinearForm,
    /// Maps a row's target and prediction to a multiplier of its weight and its working target.
    pub change: F,
}

impl<F: Fn(f64, f64) -> (f64, f64) + Sync> RowSource for Reweighted<'_, F> {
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
        dataset.load(rows.clone(), None, check, block)?;
        let mut predictions = self.form.of_block(block);
        if let Some(offsets) = dataset.offsets(rows.clone()) {
            // A loss takes the target as it was given, and the offset as part of the prediction.
            dataset.isa.axpy(&mut predictions, 1.0, &offsets);
            let targets = block.high.column_mut(dataset.ncols()).iter_mut();
            targets.zip(dataset.slice(rows.clone()).first_targets()).for_each(|(out, y)| *out = y);
        }
        let has_sigmas = dataset.weight_kind() == Some(WeightKind::Sigmas);
        for (i, prediction) in predictions.into_iter().enumerate() {
            let weight = block.high.column(0)[i];
            if weight > 0.0 {
                let target = &mut block.high.column_mut(dataset.ncols())[i];
                let (factor, changed) = (self.change)(*target, prediction);
                *target = changed;
                let weight = if has_sigmas { factor / weight / weight } else { factor * weight };
                if !(weight.is_finite() && changed.is_finite()) {
                    let index = dataset.x().source_row(rows.start + i);
                    return Err(Error::Overflow { what: "the working weight of row", index });
                }
                block.high.column_mut(0)[i] = weight;
            }
        }
        dispatch!(block.isa, |_| for (j, map) in (1..).zip(maps.unwrap_or_default()) {
            block
                .high
                .column_mut(j)
                .iter_mut()
                .for_each(|value| *value = *value * map.scale + map.offset.hi);
        });
        Ok(())
    }

    fn weight_kind(&self) -> Option<WeightKind> {
        Some(WeightKind::Precision)
    }
}
