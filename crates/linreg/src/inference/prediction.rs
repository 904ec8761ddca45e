//! The standard errors of predictions, from the covariance of the coefficients.

use linreg_core::Operand::{Plain, Transposed};
use linreg_core::{Matrix, MatrixView, Result};

use super::errors::Inferential;
use crate::distribution::Predictive;
use crate::fit::Fit;

impl<E: Inferential> Fit<E> {
    /// The distribution of a new observation at each row of `x`, where a row of weight 1 has noise
    /// of the standard deviation `noise_sd`. The inference must be in the scaling of the predictor.
    pub(crate) fn predictive_with_noise(
        &self,
        x: MatrixView<'_>,
        noise_sd: f64,
    ) -> Result<Vec<Predictive>> {
        /// A row may violate a linear dependence by this many times the dependence's own rounding.
        const LENIENCY: f64 = 16.0;
        let (factorization, (noise, unit), backend) =
            (self.inference().factorization, self.inference().scale(), self.solver());
        let unit_noise = Predictive::of_noise(noise_sd, self.test_df(), self.sample().weight_kind);
        let (slopes, relations) = (self.slopes().len(), &factorization.dependence.relations);
        if !factorization.has_feature_factor() {
            return self
                .predictor
                .predictives(x, unit_noise, 0, |rows| vec![f64::NAN; rows.nrows()]);
        }
        // The rows arrive centred, so only the first direction has an intercept term.
        let mut root = factorization.directions().map(|entry| entry.hi);
        (usize::from(self.has_intercept())..root.ncols()).for_each(|k| root[(0, k)] = 0.0);
        let mut defects = Matrix::zeros(slopes + 1, relations.len());
        for (k, relation) in relations.iter().enumerate() {
            defects[(relation.column + 1, k)] = 1.0 / relation.slack;
            relation.terms.iter().for_each(|(j, coefficient)| {
                defects[(j + 1, k)] = -coefficient.hi / relation.slack
            });
        }
        let (scale, sandwich, engine) = (noise * unit, self.inference().sandwich(), self.engine());
        self.predictor.predictives(x, unit_noise, root.as_slice().len(), |rows| {
            let [lengths, defects] = [&root, &defects]
                .map(|matrix| engine.isa.row_lengths(&backend.product(Plain(rows), Plain(matrix))));
            let robust = sandwich.map(|sandwich| {
                sandwich.deviations(&backend.product(Transposed(&root), Transposed(rows)), engine)
            });
            let spreads = robust.as_ref().unwrap_or(&lengths);
            let scale = |i: usize| {
                if defects[i] <= LENIENCY * lengths[i] { scale * spreads[i] } else { f64::NAN }
            };
            (0..lengths.len()).map(scale).collect()
        })
    }
}
