//! Bayesian regression as one N-dimensional Gaussian, in 1,024-bit arithmetic. The library works
//! in the space of the coefficients instead.

use std::f64::consts::TAU;

use crate::exact::{Big, big, gauss_jordan_step, rounded};

/// A flat prior is the limit of a wide one.
const WIDE: f64 = 1e80;

/// Targets `rows`·w + noise, with w ~ N(`mean`, `covariance`).
#[derive(Clone, Debug)]
pub struct Marginal {
    /// The features of each target.
    pub rows: Vec<Vec<f64>>,
    /// The prior mean.
    pub mean: Vec<f64>,
    /// The prior covariance, by rows.
    pub covariance: Vec<Vec<f64>>,
    /// The noise variance of each target.
    pub noise: Vec<f64>,
    /// Whether the first coefficient has a flat prior of unit density instead.
    pub is_first_free: bool,
}

/// The result of conditioning a [`Marginal`].
#[derive(Clone, Debug)]
pub struct Conditioned {
    /// ln p(targets).
    pub log_evidence: f64,
    /// The targets' squared Mahalanobis distance from their prior mean.
    pub distance: f64,
    /// The posterior mean of each combination asked for.
    pub means: Vec<f64>,
    /// Their posterior covariance, by rows.
    pub covariance: Vec<Vec<f64>>,
}

impl Marginal {
    /// Independent coefficients of mean zero.
    pub fn independent(
        rows: Vec<Vec<f64>>,
        variances: &[f64],
        noise: Vec<f64>,
        is_first_free: bool,
    ) -> Self {
        let row = |i: usize| {
            (0..variances.len()).map(|j| if i == j { variances[i] } else { 0.0 }).collect()
        };
        Self {
            rows,
            mean: vec![0.0; variances.len()],
            covariance: (0..variances.len()).map(row).collect(),
            noise,
            is_first_free,
        }
    }

    /// The evidence of `targets`, and the posterior of some `combinations` of the coefficients.
    pub fn condition(&self, targets: &[f64], combinations: &[Vec<f64>]) -> Conditioned {
        let all: Vec<&Vec<f64>> = self.rows.iter().chain(combinations).collect();
        let dot = |a: &[f64], b: &[Big]| {
            a.iter()
                .zip(b)
                .filter(|(a, _)| **a != 0.0)
                .fold(big(0.0), |sum, (&a, b)| sum + big(a) * b)
        };
        let widen = |values: &[f64]| values.iter().copied().map(big).collect::<Vec<_>>();
        let loaded = |row: &&Vec<f64>| {
            let mut loaded: Vec<Big> = self
                .covariance
                .iter()
                .map({
                    let row = widen(row);
                    move |line| dot(line, &row)
                })
                .collect();
            loaded[0] += big(WIDE * f64::from(self.is_first_free) * row[0]);
            loaded
        };
        // The joint covariance, bordered by each entry's distance from its prior mean.
        let (count, mean) = (targets.len(), widen(&self.mean));
        let gaps: Vec<Big> = all
            .iter()
            .enumerate()
            .map(|(i, row)| big(targets.get(i).copied().unwrap_or(0.0)) - dot(row, &mean))
            .collect();
        let line = |(loaded, gap): (Vec<Big>, &Big)| {
            all.iter().map(|row| dot(row, &loaded)).chain([gap.clone()]).collect()
        };
        let mut joint: Vec<Vec<Big>> = all.iter().map(loaded).zip(&gaps).map(line).collect();
        joint.push(gaps.iter().cloned().chain([big(0.0)]).collect());

        let mut log_determinant = if self.is_first_free { -(TAU * WIDE).ln() } else { 0.0 };
        (0..count).for_each(|k| joint[k][k] += big(self.noise[k]));
        for k in 0..count {
            log_determinant += (TAU * rounded(&joint[k][k])).ln();
            gauss_jordan_step(&mut joint, k);
        }
        let (asked, distance) = (&joint[count..all.len()], -rounded(&joint[all.len()][all.len()]));
        Conditioned {
            log_evidence: -(log_determinant + distance) / 2.0,
            distance,
            means: asked.iter().map(|line| -rounded(&line[all.len()])).collect(),
            covariance: asked
                .iter()
                .map(|line| line[count..all.len()].iter().map(rounded).collect())
                .collect(),
        }
    }
}
