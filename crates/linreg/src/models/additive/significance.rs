//! The test of each smooth, and the degrees of freedom of each ordinary coefficient's test.

use linreg_core::Operand::{Plain, Transposed};
use linreg_core::{Matrix, Result, dot};
use linreg_engine::solve::{Estimate, Intercept};

use super::derivatives::Parameter;
use super::problem::Problem;
use super::search::Optimum;
use super::summaries::Summariser;
use super::uncertainty::{Uncertainty, length};
use crate::quadratic::left_singular;

impl Summariser<'_> {
    /// Satterthwaite's degrees of freedom: 2 over the variance of the logarithm of a coefficient's
    /// estimated variance.
    pub fn test_dfs(&self) -> Vec<f64> {
        let (Problem { sums, equations, combinations, .. }, Optimum { point, derivatives, .. }) =
            (self.problem, self.optimum);
        let has_intercept = sums.moments.intercept == Intercept::Free;
        let mut contrasts = Matrix::zeros(equations.size(), self.structure.ordinary + 1);
        for (coordinate, combination) in combinations[..equations.size()].iter().enumerate() {
            for &(column, weight) in combination {
                contrasts[(coordinate, 0)] -= weight.hi * sums.shift(column);
                if column < contrasts.ncols() {
                    contrasts[(coordinate, column)] += weight.hi;
                }
            }
        }
        let is_estimated = equations.known_variance.is_none();
        let df = |contrast: &[f64]| {
            let mut contrast = contrast.to_vec();
            point.root.apply(&mut contrast, true);
            let solved = point.solve(&contrast);
            let slope = |own: &Parameter| {
                if self.optimum.undetermined.contains(&own.component) {
                    return 0.0;
                }
                own.variance_slope(&solved) / dot(&solved, &contrast)
                    - if is_estimated { own.gain / point.squares } else { 0.0 }
            };
            let slopes = Vec::from_iter(derivatives.parameters.iter().map(slope));
            let of_strengths: f64 =
                self.parameter_root.columns().map(|axis| dot(axis, &slopes).powi(2)).sum();
            let of_noise = if is_estimated { 2.0 / equations.count() } else { 0.0 };
            (2.0 / (of_noise + of_strengths)).max(1.0)
        };
        contrasts.columns().skip(usize::from(!has_intercept)).map(df).collect()
    }

    /// The trace of 2F − F² over a smooth, where F is the smoother. It allows for smoothing bias.
    fn reference_dof(&self, index: usize) -> f64 {
        let (curved, size) = (&self.problem.curved[index], self.inverse_root.ncols());
        let own =
            Matrix::from_fn(curved.len(), size, |i, k| self.inverse_root[(curved.start + i, k)]);
        let rows = self.backend().product(Plain(&self.inverse_root), Transposed(&own));
        let shrunk = self.problem.equations.shrunk;
        // With F = I − M⁻¹ among the shrunk coordinates, 2F − F² is I − (M⁻¹)².
        let left: f64 = rows.columns().map(|row| dot(&row[..shrunk], &row[..shrunk])).sum();
        (self.problem.smooths[index].kept_free().count() + curved.len()) as f64 - left
    }

    /// The F statistic of a smooth's values at the rows, and its rank (Wood, 2013, Biometrika 100).
    pub fn test(
        &self,
        index: usize,
        uncertainty: &Uncertainty,
        estimate: &Estimate,
    ) -> Result<(f64, usize)> {
        let (functions, modes) =
            (&self.structure.smooths[index].functions, &self.problem.smooths[index]);
        let (backend, size) = (self.backend(), functions.len());
        let ridge = 1e-13 * (0..size).map(|j| modes.gram[(j, j)]).sum::<f64>();
        let gram = Matrix::from_fn(size, size, |i, j| {
            modes.gram[(i, j)] + if i == j { ridge } else { 0.0 }
        });
        let Some(triangle) = backend.cholesky(gram) else { return Ok((0.0, 0)) };
        let to_term = |j: usize| modes.unit / self.problem.sums.unit(functions.start + j + 1);
        let width = uncertainty.conditional.max(size);
        let deviations = Matrix::from_fn(size, width, |j, k| {
            if k < uncertainty.conditional {
                uncertainty.root[(k, functions.start + j + 1)] * to_term(j)
            } else {
                0.0
            }
        });
        let values = triangle.times(&Vec::from_iter(
            (0..size).map(|j| estimate.slopes[functions.start + j].hi * to_term(j)),
        ));
        let (axes, errors) =
            left_singular(&backend.product(Plain(&triangle), Plain(&deviations)), backend)?;

        let wanted = (self.reference_dof(index) - 0.05).ceil().max(1.0) as usize;
        let rank = errors.iter().take(wanted).filter(|&&error| error > 1e-6 * errors[0]).count();
        let squares: f64 = axes
            .columns()
            .zip(&errors[..rank])
            .map(|(axis, error)| (dot(axis, &values) / error).powi(2))
            .sum();
        Ok(match rank {
            0 if uncertainty.noise == 0.0 && length(&values) > 0.0 => (f64::INFINITY, wanted),
            _ => (squares / rank.max(1) as f64, rank),
        })
    }
}
