//! Finds the λ of least error in three rounds of scoring, each of which may read all the rows.
//!
//! The error is analytic in λ, so a polynomial through a few points around the best of a coarse
//! grid finds the minimum to many digits. Every point depends only on the singular values of the
//! design matrix, which keeps the result independent of units.

use std::f64::consts::PI;

use linreg_core::Result;

use crate::optimize::bisect;
use crate::resample::{Curve, Score};

/// The least and the largest squared singular value.
#[derive(Clone, Copy, Debug)]
pub(super) struct SpectrumRange(pub f64, pub f64);

impl SpectrumRange {
    /// A descending grid of λ, from no slopes to least squares, with `density` points a decade.
    pub fn grid(self, density: usize) -> Vec<f64> {
        let (low, high) = (self.0 / 100.0, self.1 * 100.0);
        let steps = ((high.log10() - low.log10()) * density as f64 + 0.37).ceil();
        let between = (0..=steps as usize)
            .map(|k| (high.ln() + (low.ln() - high.ln()) * k as f64 / steps).exp());
        // The grid stops short of 0, where aliased columns get minimum-norm slopes in raw units.
        [high * 1e10].into_iter().chain(between).chain([low * 1e-10]).collect()
    }
}

pub(super) fn least(
    span: SpectrumRange,
    nrows: usize,
    score: impl Fn(&[f64]) -> Result<Vec<Score>>,
) -> Result<Curve> {
    const NODES: usize = 10;
    /// On so few rows, single rows give the error several narrow dips, even far below the spectrum.
    const FEW_ROWS: usize = 64;
    let lambdas =
        if nrows <= FEW_ROWS { SpectrumRange(span.0 / 1e3, span.1).grid(8) } else { span.grid(2) };
    let mut curve = Curve { scores: score(&lambdas)?, lambdas };
    let (best, last) = (curve.best_index(), curve.lambdas.len() - 1);
    let (high, low) = (curve.lambdas[best.saturating_sub(1)], curve.lambdas[last.min(best + 1)]);
    // Past the ends of the spectrum, the error is nearly a polynomial in λ or in 1/λ.
    let lambda_at = |x: f64| {
        let between = |from: f64, to: f64| (from * (1.0 - x) + to * (1.0 + x)) / 2.0;
        match best {
            0 | 1 => between(low.recip(), high.recip()).recip(),
            _ if best + 1 >= last => between(low, high),
            _ => between(low.ln(), high.ln()).exp(),
        }
    };

    let angles = (0..NODES).map(|k| PI * (k as f64 + 0.5) / NODES as f64);
    let nodes: Vec<f64> = angles.clone().map(|angle| lambda_at(angle.cos())).collect();
    let scores = score(&nodes)?;
    let unit = curve.scores[best].rms();
    let rises: Vec<f64> = scores.iter().map(|score| (score.rms() / unit).powi(2) - 1.0).collect();
    let mut points: Vec<(f64, Score)> = nodes.into_iter().zip(scores).collect();
    if rises.iter().all(|rise| rise.is_finite()) {
        let term = |n: usize| {
            angles.clone().zip(&rises).map(|(angle, rise)| rise * (n as f64 * angle).cos()).sum()
        };
        let found = lambda_at(minimum(&(0..NODES).map(term).collect::<Vec<f64>>()));
        points.extend([found].into_iter().zip(score(&[found])?));
    }

    points.extend(curve.lambdas.drain(..).zip(curve.scores.drain(..)));
    points.sort_by(|a, b| b.0.total_cmp(&a.0));
    points.dedup_by_key(|point| point.0);
    (curve.lambdas, curve.scores) = points.into_iter().unzip();
    Ok(curve)
}

/// The point of [−1, 1] that minimises the Chebyshev series with these coefficients.
fn minimum(terms: &[f64]) -> f64 {
    const STEPS: usize = 32;
    let orders = || (1..terms.len()).map(|n| (n as f64, terms[n]));
    let value = |angle: f64| orders().map(|(n, term)| term * (n * angle).cos()).sum::<f64>();
    let is_falling =
        |angle: f64| orders().map(|(n, term)| term * n * (n * angle).sin()).sum::<f64>() > 0.0;
    let angle = |k: usize| PI * k.min(STEPS) as f64 / STEPS as f64;
    let values: Vec<f64> = (0..=STEPS).map(|k| value(angle(k))).collect();
    let best = (0..=STEPS).min_by(|&a, &b| values[a].total_cmp(&values[b])).unwrap_or(0);
    bisect::boundary(angle(best.saturating_sub(1)), angle(best + 1), is_falling).cos()
}
