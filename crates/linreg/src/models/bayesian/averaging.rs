//! Integrates over λ = α/β, by the trapezoid rule in ln λ.
//!
//! τ = √(β/α) is the size of a standardised slope in units of the noise, and its prior density is
//! proportional to τ²/(1 + τ²)². That has the tail of a half-Cauchy, but vanishes at zero, as Chung
//! and others (2013) advise, so that a weak slope is not taken for none.

use std::f64::consts::LN_10;

use linreg_core::Matrix;
use linreg_core::Operand::{Plain, Transposed};
use linreg_engine::dense::Backend;

use super::conditional::ScaledPrior;
use super::evidence::Evidence;
use crate::quadratic::{CovarianceRoot, LowRank, Spectrum, side_by_side};

/// A quadrature node: one value of λ, its posterior weight, and the noise variance at that λ.
#[derive(Clone, Copy, Debug)]
pub(super) struct Node {
    pub lambda: f64,
    pub weight: f64,
    pub noise_variance: f64,
}

/// The posterior of λ.
pub(super) struct LambdaPosterior<'a> {
    pub spectrum: &'a Spectrum,
    pub evidence: Evidence,
    /// The λ at which τ is 1.
    pub typical: f64,
}

impl LambdaPosterior<'_> {
    fn log_prior(&self, lambda: f64) -> f64 {
        let log_size = (self.typical.ln() - lambda.ln()) / 2.0;
        3.0 * log_size - 4.0 * log_size.max(0.0) - 2.0 * (-2.0 * log_size.abs()).exp().ln_1p()
    }

    fn log_evidence(&self, lambda: f64, beta: impl Fn(f64) -> f64) -> (f64, f64) {
        let shrunk = self.spectrum.at(lambda);
        let objective = shrunk.rss + shrunk.penalty;
        let beta = beta(objective);
        (self.evidence.log(beta, objective, self.spectrum.log_determinant(lambda)), beta)
    }

    /// The quadrature nodes for an unknown α. At each, β is integrated out unless it is known.
    pub fn of_unknown_alpha(&self) -> Vec<Node> {
        /// How far to integrate past the data's range of ln λ. About e⁻¹⁰ of the prior is left.
        const BEYOND: f64 = 20.0;
        let squares =
            self.spectrum.positive_values().iter().map(|value| value * value).chain([self.typical]);
        let highest_beta = self.evidence.beta(self.spectrum.floor());
        let unshrunk = (highest_beta * self.spectrum.longest_fit()).recip();
        let least = squares.clone().fold(unshrunk, f64::min);
        let range = (least.ln() - BEYOND, squares.fold(0.0, f64::max).ln() + BEYOND);
        nodes(range, |lambda| {
            let (log_evidence, beta) =
                self.log_evidence(lambda, |objective| self.evidence.beta(objective));
            (log_evidence + self.log_prior(lambda), beta)
        })
    }

    /// The quadrature nodes for a given α and an unknown β = α/λ, and the degrees of freedom of the
    /// Student's t that approximates their mixture.
    pub fn of_unknown_beta(&self, alpha: f64) -> (Vec<Node>, f64) {
        let lowest_beta = self.evidence.beta(self.spectrum.at(f64::INFINITY).rss);
        let low = (alpha / self.evidence.beta(0.0)).ln();
        let range = (low, (alpha / lowest_beta).ln().max(low) + 10.0 * LN_10);
        let count = self.evidence.count;
        if count - (self.spectrum.positive_values().len() as f64) < 1.0 {
            // With no residual, the data cannot rule out a noise of zero, and so the prior must.
            let at = |lambda: f64| {
                let (log_evidence, beta) = self.log_evidence(lambda, |_| alpha / lambda);
                (log_evidence + self.log_prior(lambda), beta)
            };
            return (nodes(range, at), count);
        }
        // Under Jeffreys' prior, weighting each node by β makes the mean variance the scale of t.
        let nodes = nodes(range, |lambda| {
            let (log_evidence, beta) = self.log_evidence(lambda, |_| alpha / lambda);
            (log_evidence + beta.ln(), beta)
        });
        let spent: f64 =
            nodes.iter().map(|node| node.weight * self.spectrum.at(node.lambda).dof).sum();
        (nodes, count - spent)
    }
}

/// Evenly spaced nodes over the part of a `range` of ln λ that has any weight. `at` gives the
/// logarithm of the weight, and β.
fn nodes(range: (f64, f64), at: impl Fn(f64) -> (f64, f64)) -> Vec<Node> {
    const LONGEST_STEP: f64 = 0.25;
    const ENOUGH_NODES: usize = 32;
    const NEGLIGIBLE: f64 = 20.0;
    let [mut low, mut high] =
        [range.0, range.1].map(|end| if end.is_nan() { -700.0 } else { end.clamp(-700.0, 700.0) });
    loop {
        let steps = (((high - low) / LONGEST_STEP) as usize).max(2 * ENOUGH_NODES);
        let place = |k: usize| low + (high - low) * k as f64 / steps as f64;
        let all: Vec<(f64, f64)> = (0..=steps).map(|k| at(place(k).exp())).collect();
        let highest = all.iter().map(|node| node.0).fold(f64::MIN, f64::max);
        let matters = |node: &(f64, f64)| node.0 >= highest - NEGLIGIBLE;
        let first = all.iter().position(matters).unwrap_or(0);
        let last = all.iter().rposition(matters).unwrap_or(steps);
        if last - first < ENOUGH_NODES && high - low > 1e-9 {
            (low, high) = (place(first.saturating_sub(1)), place(steps.min(last + 1)));
            continue;
        }
        let weight = |k: usize| if matters(&all[k]) { (all[k].0 - highest).exp() } else { 0.0 };
        let total: f64 = (first..=last).map(weight).sum();
        let node = |k: usize| Node {
            lambda: place(k).exp(),
            weight: weight(k) / total,
            noise_variance: all[k].1.recip(),
        };
        return (first..=last).filter(|&k| matters(&all[k])).map(node).collect();
    }
}

pub(super) fn noise_variance(nodes: &[Node]) -> f64 {
    nodes.iter().map(|node| node.weight * node.noise_variance).sum()
}

/// The first node at which the cumulative weight reaches `share`.
pub(super) fn node_at_quantile(nodes: &[Node], share: f64) -> Node {
    let mut below = 0.0;
    let found = nodes.iter().find(|node| {
        below += node.weight;
        below >= share
    });
    found.copied().unwrap_or(Node { lambda: 1.0, weight: 1.0, noise_variance: f64::NAN })
}

/// The point about which the mixture's second moments are taken.
#[derive(Clone, Copy)]
pub(super) enum Centre<'a> {
    /// The posterior mean at this λ.
    Strength(f64),
    /// A given vector of coefficients, in scaled units.
    Coefficients(&'a [f64]),
}

/// The mixture of the posteriors of one prior at several strengths.
pub(super) struct Average<'a> {
    pub prior: &'a ScaledPrior,
    pub spectrum: &'a Spectrum,
    pub nodes: &'a [Node],
    /// The standard deviation of a free intercept at the features' means, in units of the noise.
    pub level: f64,
    pub backend: &'a Backend,
}

impl Average<'_> {
    /// A root of the mixture's second moments about `centre`, in units of the mean noise. The
    /// moments are the mean of the nodes' covariances, plus the scatter of their means.
    pub fn covariance_root(&self, centre: Centre<'_>) -> CovarianceRoot {
        let Self { prior, spectrum, nodes, backend, .. } = *self;
        let noise = noise_variance(nodes);
        let scale = |value: f64| {
            let variance = |node: &Node| {
                node.weight * (node.noise_variance / noise) / (value * value + node.lambda)
            };
            nodes.iter().map(variance).sum::<f64>().sqrt()
        };
        let scales: Vec<f64> =
            spectrum.positive_values().iter().map(|&value| scale(value)).collect();
        let directions = spectrum.directions();
        let to_coefficients = |along: &Matrix| {
            prior.loadings.times(&backend.product(Plain(&directions), Plain(along)), backend)
        };

        let reference: Vec<f64> = (0..scales.len())
            .map(|i| match centre {
                Centre::Strength(lambda) => self.mean_along(i, lambda),
                Centre::Coefficients(_) => {
                    nodes.iter().map(|node| node.weight * self.mean_along(i, node.lambda)).sum()
                }
            })
            .collect();
        let mut offsets = to_coefficients(&self.scatter(&reference, &scales));
        if let Centre::Coefficients(coefficients) = centre {
            let mean = to_coefficients(&Matrix::from_fn(reference.len(), 1, |i, _| reference[i]));
            let gap = Matrix::from_fn(coefficients.len(), 1, |j, _| {
                (mean[(j, 0)] - coefficients[j]) / noise.sqrt()
            });
            offsets = side_by_side(&offsets, &gap);
        }

        let rest = if prior.has_more_directions_than(spectrum) { scale(0.0) } else { 0.0 };
        let (size, rank) = directions.shape();
        let inner = LowRank {
            loadings: prior.loadings.clone(),
            directions,
            scales,
            rest,
            level: self.level,
        };
        let covariance_root =
            CovarianceRoot::Widened(Box::new(CovarianceRoot::LowRank(inner)), offsets);
        if size <= 2 * rank + 2 { covariance_root.dense(size, backend) } else { covariance_root }
    }

    /// The posterior mean along principal direction `i`.
    fn mean_along(&self, i: usize, lambda: f64) -> f64 {
        let value = self.spectrum.values[i];
        self.spectrum.coordinates[(i, 0)] / (value + lambda / value)
    }

    /// A low-rank root of the scatter matrix of the nodes' means about `reference`. Directions that
    /// are negligible relative to `scales` are dropped.
    fn scatter(&self, reference: &[f64], scales: &[f64]) -> Matrix {
        const NEGLIGIBLE: f64 = 1e-10;
        let (nodes, backend, noise) = (self.nodes, self.backend, noise_variance(self.nodes).sqrt());
        let mut gaps = Matrix::from_fn(scales.len(), nodes.len(), |i, k| {
            (self.mean_along(i, nodes[k].lambda) - reference[i]) * nodes[k].weight.sqrt()
                / noise
                / scales[i]
        });
        let is_reducible = !gaps.as_slice().is_empty()
            && gaps.as_slice().iter().all(|gap| (gap * gap).is_finite());
        let is_tall = gaps.nrows() > gaps.ncols();
        let products = match is_tall {
            true => backend.product(Transposed(&gaps), Plain(&gaps)),
            false => backend.product(Plain(&gaps), Transposed(&gaps)),
        };
        if let Some((squares, vectors)) = is_reducible.then(|| backend.eigen(&products)).flatten() {
            let kept: Vec<usize> =
                (0..squares.len()).filter(|&k| squares[k] > NEGLIGIBLE).collect();
            let length = |k: usize| if is_tall { 1.0 } else { squares[kept[k]].sqrt() };
            let axes = Matrix::from_fn(vectors.nrows(), kept.len(), |i, k| {
                vectors[(i, kept[k])] * length(k)
            });
            gaps = if is_tall { backend.product(Plain(&gaps), Plain(&axes)) } else { axes };
        }
        Matrix::from_fn(gaps.nrows(), gaps.ncols(), |i, k| gaps[(i, k)] * scales[i])
    }
}
