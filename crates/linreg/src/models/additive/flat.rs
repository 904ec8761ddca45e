//! The columns with a flat prior: which of them are independent, and an orthonormal basis of those.

use std::collections::BTreeMap;

use linreg_core::Matrix;
use linreg_engine::dense::{Engine, Sweep};
use linreg_engine::num::Dd;

use super::sums::{Combination, gram_of};

/// A column that may depend on those before it.
pub(super) struct Candidate {
    pub combination: Combination,
    /// The part of its norm that rounding alone could explain.
    pub tolerance: f64,
}

/// What became of a [`Candidate`].
pub(super) enum Fate {
    /// It was kept, and has this norm once the earlier ones are projected out.
    Kept(f64),
    /// It is this combination of earlier candidates, but for a residual no longer than `slack`.
    Dropped { terms: Vec<(usize, Dd)>, slack: f64 },
}

pub(super) struct FlatColumns {
    pub fates: Vec<Fate>,
    /// An orthonormal column for each candidate that was kept, and then the target's residual.
    pub combinations: Vec<Combination>,
    /// The largest ratio of a kept candidate's norm to that of its residual.
    pub condition_number: f64,
}

impl FlatColumns {
    /// Orthonormalises the candidates in order, in double-double, as Gram–Schmidt would.
    pub fn new(
        candidates: Vec<Candidate>,
        target: Combination,
        gram: &Matrix<Dd>,
        engine: &Engine,
    ) -> Self {
        let (mut all, tolerances): (Vec<_>, Vec<_>) =
            candidates.into_iter().map(|own| (own.combination, own.tolerance)).unzip();
        all.push(target);
        let products = gram_of(&all, gram, engine);
        let norms = Vec::from_iter((0..all.len()).map(|j| products[(j, j)].hi.max(0.0).sqrt()));
        let mut sweep = Sweep::new(products, engine.isa);
        let residual = |sweep: &Sweep, j: usize, scale: Dd| {
            let mut sum = BTreeMap::<usize, Dd>::new();
            for (k, multiple) in sweep.regression(j).map(|(k, own)| (k, -own)).chain([(j, Dd::ONE)])
            {
                all[k].iter().for_each(|&(column, weight)| {
                    *sum.entry(column).or_default() += multiple * weight
                });
            }
            Vec::from_iter(sum.into_iter().map(|(column, weight)| (column, weight * scale)))
        };

        let mut flat = Self { fates: Vec::new(), combinations: Vec::new(), condition_number: 1.0 };
        for (j, tolerance) in tolerances.iter().enumerate() {
            let slack = tolerance
                + sweep.regression(j).map(|(k, own)| own.hi.abs() * tolerances[k]).sum::<f64>();
            let length = sweep.residual(j).hi.max(0.0).sqrt();
            if length > slack {
                flat.combinations.push(residual(&sweep, j, Dd::ONE / sweep.residual(j).sqrt()));
                flat.fates.push(Fate::Kept(length));
                flat.condition_number = flat.condition_number.max(norms[j] / length);
                sweep.keep(j);
            } else {
                let terms = sweep
                    .regression(j)
                    .filter(|(k, own)| own.hi.abs() * norms[*k] > slack)
                    .collect();
                flat.fates.push(Fate::Dropped { terms, slack });
                sweep.set_aside(j);
            }
        }
        flat.combinations.push(residual(&sweep, tolerances.len(), Dd::ONE));
        flat
    }
}
