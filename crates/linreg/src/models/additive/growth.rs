//! Gives a smooth more knots while the fit is using them up, and the evidence agrees.

use std::collections::BTreeMap;
use std::sync::Arc;

use linreg_core::{Matrix, Missing, Result};
use linreg_engine::data::{Basis, Dataset};

use super::structure::SmoothTerm;
use super::{AdditiveFit, AdditiveOptions};
use crate::basis::smooth::Smooth;
use crate::basis::terms::layout::TermLayout;
use crate::basis::terms::part::Part;
use crate::basis::terms::term::Term;
use crate::fit::{Job, Options};
use crate::optimize::Loss;

/// The most knots that a curve grows to, the most dimensions of a surface, and the most columns
/// of the whole Gram matrix.
const MOST_KNOTS: usize = 640;
const MOST_DIMENSIONS: usize = 800;
const MOST_COLUMNS: usize = 2500;

/// The gain in log evidence that pays for more knots.
const LEAST_GAIN: f64 = 0.25;

/// The options with every smooth's knots fixed.
pub(super) fn settled(options: &Options) -> Options {
    let may_grow = |part: &Part| part.smooth().is_some_and(|smooth| !smooth.sample.is_empty());
    match options
        .layout()
        .is_some_and(|layout| layout.terms.iter().flat_map(|term| &term.parts).any(may_grow))
    {
        true => with_smooths(options, |_, smooth| Some(smooth.settled())),
        false => options.clone(),
    }
}

fn with_smooths(options: &Options, change: impl Fn(&Part, &Smooth) -> Option<Smooth>) -> Options {
    let terms = options.terms().map(|terms| Arc::new(terms.with_smooths(change)) as Arc<dyn Basis>);
    Options { basis: terms, ..options.clone() }
}

impl AdditiveOptions {
    pub(super) fn fit_growing(&self, job: &Job<'_>, dataset: &Dataset<'_>) -> Result<AdditiveFit> {
        let mut options = job.options.clone();
        let mut fit = self.fit_rows(dataset, &options)?;
        loop {
            let grown = grown_smooths(&fit, &options, dataset)?;
            if grown.is_empty() {
                break;
            }
            let richer = with_smooths(&options, |part, _| grown.get(part.label()).cloned());
            if fit.details.structure.columns() + richer.features() - options.features()
                > MOST_COLUMNS
            {
                break;
            }
            // A smooth that is used up has an error that its band does not show.
            let mut smooths = fit.details.structure.smooths.iter().zip(fit.smooths());
            let is_used_up = smooths.any(|(term, own)| {
                term.is_used_up(own.effective_dof)
                    && term.margins().any(|(part, _)| grown.contains_key(part.label()))
            });
            match self.fit_rows(dataset, &richer) {
                Ok(better) if is_used_up || gain(&fit, &better) > LEAST_GAIN => {
                    (fit, options) = (better, richer)
                }
                _ => break,
            }
        }
        if !job.is_trial {
            // A family's targets are hashed as they were given, since an offset is not on their scale.
            let targets = if fit.family().is_some() { dataset.with_basis(None) } else { *dataset };
            fit.details.statistics.fingerprint = targets.fingerprint(0, 0);
        }
        Ok(fit)
    }
}

/// How much higher the maximised likelihood of `richer` is, or NaN if the two are of different kinds.
fn gain(fit: &AdditiveFit, richer: &AdditiveFit) -> f64 {
    let [before, after] = [fit, richer].map(|own| own.details.statistics.log_likelihood);
    if fit.is_restricted() == richer.is_restricted() { after - before } else { f64::NAN }
}

/// The residual of each row, or NaN for one that is dropped. For a family it is the score.
fn residuals_of(fit: &AdditiveFit, rows: &Dataset<'_>) -> Result<Vec<f64>> {
    let form = fit.predictor.form();
    let mut residuals = form.residuals(rows)?;
    if let Some(family) = fit.family() {
        let linear = form.predict(&rows.with_rule(Missing::Drop))?;
        let all = residuals.iter_mut().zip(rows.first_targets().zip(linear));
        for (residual, (target, linear)) in all.filter(|(residual, _)| !residual.is_nan()) {
            *residual = -family.loss().at(target, linear).slope * fit.estimate().unit();
        }
    }
    Ok(residuals)
}

/// The smooths of `options` that should have more knots than in `fit`, by the labels of their parts.
fn grown_smooths(
    fit: &AdditiveFit,
    options: &Options,
    dataset: &Dataset<'_>,
) -> Result<BTreeMap<String, Smooth>> {
    const MOST_CHECKED_ROWS: usize = 30_000;
    let parts =
        options.layout().into_iter().flat_map(|layout| &layout.terms).flat_map(|term| &term.parts);
    let free = parts.filter_map(|part| {
        Some((part.label(), part.smooth().filter(|own| !own.sample.is_empty())?))
    });
    let (free, mut grown) = (BTreeMap::from_iter(free), BTreeMap::<String, Smooth>::new());
    if free.is_empty() || fit.details.structure.columns() >= MOST_COLUMNS {
        return Ok(grown);
    }
    let rows = dataset.with_basis(fit.options().basis.as_deref()).sample(MOST_CHECKED_ROWS);
    let residuals = residuals_of(fit, &rows)?;
    let (most, mut multipliers) = (fit.sample().tally.rows / 2, Matrix::default());
    for (term, summary) in fit.details.structure.smooths.iter().zip(fit.smooths()) {
        if let Some((by, 0)) = &term.by {
            let layout = TermLayout::new(vec![Term::clone(by)], None);
            multipliers = rows.with_basis(Some(&layout)).design_matrix();
        }
        let (share_used, margins) =
            (summary.effective_dof / term.dimension() as f64, summary.knots.len());
        for ((part, _), &knots) in term.margins().zip(&summary.knots) {
            let Some(smooth) = free.get(part.label()) else { continue };
            let wanted = if margins > 1 {
                let dimension = (term.dimension() as f64 * 1.5_f64.powi(margins as i32)) as usize;
                (share_used > 0.3 && dimension <= MOST_DIMENSIONS.min(most))
                    .then_some(knots + knots / 2)
            } else {
                let by = term.by.as_ref().map(|&(_, function)| multipliers.column(function));
                let for_pattern = Residuals { fit, rows: &rows, residuals: &residuals, by }
                    .knots_for_pattern(term, smooth, summary.effective_dof);
                for_pattern
                    .max((share_used > 0.5).then_some(2 * knots))
                    .map(|wanted| wanted.min(MOST_KNOTS).min(most))
            };
            // The curves of a category's levels share their knots, and the neediest decides.
            let so_far = grown.get(part.label()).map_or(0, |own| own.knots.at.len());
            let richer = wanted.filter(|&own| own > so_far).and_then(|own| smooth.grown(own));
            grown.extend(richer.map(|own| (part.label().to_owned(), own)));
        }
    }
    Ok(grown)
}

struct Residuals<'a> {
    fit: &'a AdditiveFit,
    rows: &'a Dataset<'a>,
    residuals: &'a [f64],
    /// What multiplies the smooth in each row.
    by: Option<&'a [f64]>,
}

impl Residuals<'_> {
    /// The knots that would follow a pattern in the residuals, if there is one. A curve that is too
    /// quick for its knots uses few degrees of freedom, so only its residuals can show it.
    ///
    /// Residuals are summed in bins of the smooth's variable, and each sum is scaled by its own
    /// squares, so that uneven noise is no pattern. The total is compared with χ². The bins are
    /// merged in pairs again and again, and the most significant width wins.
    fn knots_for_pattern(&self, term: &SmoothTerm, smooth: &Smooth, dof: f64) -> Option<usize> {
        const SIGNIFICANT: f64 = 3.0;
        let (part, _) = term.margins().next()?;
        let knots = smooth.knots.at.len();
        let edges = smooth.grown(MOST_KNOTS.min(self.rows.nrows() / 2))?.knots.at;
        let mut bins = vec![[0.0; 3]; edges.len() - 1];
        part.with_values(&self.rows.x(), 0..self.rows.nrows(), |values, rows| {
            for (row, residual) in
                rows.zip(self.residuals).filter(|(_, residual)| !residual.is_nan())
            {
                let (x, root) = (
                    smooth.locate(values.at(row, 0)).0,
                    self.rows.root_weight(row) / self.fit.sample().root_unit(),
                );
                let by = self.by.map_or(1.0, |own| own[row]);
                let weighted = by * root * root * residual / self.fit.estimate().unit();
                let bin = edges[1..edges.len() - 1].partition_point(|&edge| edge <= x);
                bins[bin] = added(bins[bin], &[weighted, weighted.powi(2), weighted.powi(4)]);
            }
        });
        let (mut best, mut best_score) = (None, SIGNIFICANT);
        while bins.len() > knots {
            let filled = bins.iter().filter(|[_, squares, _]| *squares > 0.0);
            let (excess, df) = filled.fold((0.0, 0.0), |(excess, df), [sum, squares, fourths]| {
                // Under random signs, a bin of few rows varies less than χ² on one degree of freedom.
                (excess + sum * sum / squares - 1.0, df + 1.0 - fourths / (squares * squares))
            });
            let (squares, df): (f64, f64) = (excess + df, f64::max(df - dof, 1.0));
            // This is the Wilson–Hilferty approximation to χ².
            let score = ((squares / df).cbrt() - 1.0 + 2.0 / (9.0 * df)) * (4.5 * df).sqrt();
            if score > best_score && df > 1.0 {
                (best, best_score) = (Some(bins.len().max(2 * knots)), score);
            }
            bins = bins.chunks(2).map(|pair| pair.iter().fold([0.0; 3], added)).collect();
        }
        best
    }
}

/// Adds up two bins' sums of first, second and fourth powers.
fn added(sums: [f64; 3], more: &[f64; 3]) -> [f64; 3] {
    std::array::from_fn(|power| sums[power] + more[power])
}
