//! The deviance of a path on held-out rows.

use linreg_core::Result;
use linreg_engine::data::Dataset;
use linreg_engine::solve::Sample;

use crate::family::Family;
use crate::optimize::{Predicted, zero_predictions};
use crate::quadratic::Shrunk;
use crate::resample::Misfit;

/// The misfit of each fit of a `path`, which is in the units of `sample`, on some usable `rows`.
pub(in crate::models::penalised) fn held_out(
    family: Family,
    path: &[Shrunk],
    sample: &Sample,
    rows: &Dataset<'_>,
) -> Result<Vec<Misfit>> {
    /// One reading of the rows predicts for so many fits.
    const FITS_PER_PASS: usize = 20;
    let Some(first) = path.first() else { return Ok(Vec::new()) };
    let (maps, nrows, isa) = (first.estimate.form(sample).maps, rows.nrows(), rows.isa);
    let offsets = rows.offsets(0..nrows).map_or_else(|| zero_predictions(rows, nrows), Ok)?;
    let all = Predicted::new(rows, &offsets);
    all.check_targets(|target| family.check_target(target))?;
    let [weight] = all.sums(|run| [run.sum(|_| 1.0)]);

    let mut misfits = Vec::with_capacity(path.len());
    for fits in path.chunks(FITS_PER_PASS) {
        let terms_of = |Shrunk { estimate, .. }: &Shrunk| {
            let slopes = (1..).zip(estimate.slopes.iter().map(|slope| slope.hi));
            let level = estimate.at(maps.iter().map(|map| -map.offset)).hi;
            Vec::from_iter([(0, level)].into_iter().chain(slopes).filter(|term| term.1 != 0.0))
        };
        let terms = Vec::from_iter(fits.iter().map(terms_of));
        let sums = rows.map_blocks(&maps, fits.len(), fits.len() * maps.len() / 4, |block, out| {
            for (k, terms) in terms.iter().enumerate() {
                let mut sums = vec![0.0; block.nrows()];
                terms.iter().for_each(|&(j, slope)| isa.axpy(&mut sums, slope, block.column(j)));
                out[k..].iter_mut().step_by(fits.len()).zip(sums).for_each(|(out, sum)| *out = sum);
            }
        });
        for k in 0..fits.len() {
            let own = sums[k..].iter().step_by(fits.len()).zip(&offsets);
            let predictions = &Vec::from_iter(own.map(|(sum, offset): (&f64, _)| sum + offset));
            let [half_deviance, ..] = Predicted { predictions, ..all }.loss_totals(&family.loss());
            // A mean outside the family's range has a loss of NaN, and counts as infinitely bad.
            let deviance = match 2.0 * half_deviance / weight {
                mean if mean.is_nan() => f64::INFINITY,
                mean => mean.max(0.0),
            };
            misfits
                .push(Misfit { rms: deviance.sqrt(), root_weight: weight.sqrt() * all.root_unit });
        }
    }
    Ok(misfits)
}
