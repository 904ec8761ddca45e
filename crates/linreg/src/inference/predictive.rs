//! The uncertainty of the linear predictor at new rows.

use linreg_core::Operand::{Plain, Transposed};
use linreg_core::{Matrix, MatrixView, Result};

use super::errors::{Inference, Inferential};
use crate::distribution::Predictive;
use crate::fit::{Fit, Predictor, Provenance, Shared};

impl<E: Inferential> Fit<E> {
    /// The distribution of a new observation at each row of `x`, whose noise at a weight of 1 has
    /// this standard `deviation`.
    pub(crate) fn predictive_with_noise(
        &self,
        x: MatrixView<'_>,
        deviation: f64,
    ) -> Result<Vec<Predictive>> {
        let noise = Predictive::of_noise(deviation, self.test_df(), self.sample().weight_kind);
        let inference @ Inference { factorization, estimate, .. } = self.inference();
        if std::ptr::eq(&factorization.sample, self.sample()) {
            return inference.predictives(&self.predictor, x, noise);
        }
        // The Hessian's rows had other weights, so its features have other centres.
        let shared = Shared::new(
            self.options().clone(),
            Provenance::Unfactored(factorization.sample.clone()),
        );
        let mut all =
            inference.predictives(&Predictor::new(shared, estimate.clone())?, x, noise)?;
        all.iter_mut()
            .zip(self.predictor.predict_linear(x)?)
            .for_each(|(own, mean)| own.mean = mean);
        Ok(all)
    }
}

impl Inference<'_> {
    fn predictives(
        self,
        predictor: &Predictor,
        x: MatrixView<'_>,
        noise: Predictive,
    ) -> Result<Vec<Predictive>> {
        /// A row may violate a linear dependence by this many times the dependence's own rounding.
        const LENIENCY: f64 = 16.0;
        let (factorization, engine) = (self.factorization, &predictor.options().engine);
        let (backend, relations) = (&engine.backend, &factorization.dependence.relations);
        if !factorization.has_feature_factor() {
            return predictor.predictives(x, noise, 0, |rows| vec![f64::NAN; rows.nrows()]);
        }
        // The rows arrive centred, so only the first direction has an intercept term.
        let mut root = factorization.directions().map(|entry| entry.hi);
        (usize::from(factorization.sample.has_intercept())..root.ncols())
            .for_each(|k| root[(0, k)] = 0.0);
        let mut defects = Matrix::zeros(root.nrows(), relations.len());
        for (k, relation) in relations.iter().enumerate() {
            defects[(relation.column + 1, k)] = 1.0 / relation.slack;
            relation.terms.iter().for_each(|(j, coefficient)| {
                defects[(j + 1, k)] = -coefficient.hi / relation.slack
            });
        }
        let (scale, unit) = self.scale();
        let scale = scale * unit;
        predictor.predictives(x, noise, root.as_slice().len(), |rows| {
            let [lengths, defects] = [&root, &defects]
                .map(|matrix| engine.isa.row_lengths(&backend.product(Plain(rows), Plain(matrix))));
            let robust = self.sandwich().map(|sandwich| {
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
