//! The Kullback–Leibler divergence of two models' marginal distributions of the targets.

use linreg_core::{Matrix, MatrixView, Result, Solve, dot};
use linreg_engine::dense::Backend;
use linreg_engine::num::Unit;

use super::posterior::Posterior;
use crate::limits;

/// The prior predictive `mean + factors·v + noise·ε` of the targets, for standard normal v and ε.
struct PriorPredictive {
    /// The columns of `factors`, followed by `mean`.
    columns: Matrix,
    noise: f64,
}

impl PriorPredictive {
    /// The prior predictive of `model` at the rows of `x`, in multiples of `unit`.
    fn new(model: &Posterior, x: MatrixView<'_>, unit: Unit) -> Result<Self> {
        model.require_noise()?;
        let (settled, width) = (&model.state().settled, model.slopes().len() + 1);
        let change = model.estimate().unit() / unit;
        let scale = model.settled_noise_scale() * change / settled.lambda.sqrt();
        let columns = model.predictor.map_features(x, width + 1, width, |rows| {
            let factors = settled.prior.loadings.apply(rows, model.solver());
            let mean = |i: usize| {
                (0..width).map(|j| rows[(i, j)] * settled.prior.mean[j]).sum::<f64>() * change
            };
            Matrix::from_fn(rows.nrows(), width + 1, |i, j| {
                if j < width { scale * factors[(i, j)] } else { mean(i) }
            })
        })?;
        Ok(Self { columns, noise: model.settled_noise_scale() * (model.residual_unit() / unit) })
    }
}

pub(crate) fn divergence(truth: &Posterior, other: &Posterior, x: MatrixView<'_>) -> Result<f64> {
    let (backend, unit) = (truth.solver(), truth.estimate().unit());
    let (a, b) = (PriorPredictive::new(truth, x, unit)?, PriorPredictive::new(other, x, unit)?);
    let (a_width, b_width) = (a.columns.ncols() - 1, b.columns.ncols() - 1);
    let is_complete = |i: usize| {
        [&a, &b].iter().all(|marginal| marginal.columns.columns().all(|column| !column[i].is_nan()))
    };
    let rows: Vec<usize> = (0..x.nrows()).filter(|&i| is_complete(i)).collect();
    limits::check_fit(rows.len(), a_width + b_width, true, 1)?;
    let mut stack =
        Matrix::from_fn(rows.len(), a_width + b_width + 1, |i, j| match j.checked_sub(a_width) {
            None => a.columns[(rows[i], j)],
            Some(j) => {
                b.columns[(rows[i], j)]
                    - if j == b_width { a.columns[(rows[i], a_width)] } else { 0.0 }
            }
        });
    if rows.is_empty() {
        return Ok(0.0);
    }
    let is_free = truth.has_free_intercept();
    for j in (0..stack.ncols()).filter(|_| is_free) {
        let mean = stack.column(j).iter().sum::<f64>() / rows.len() as f64;
        stack.column_mut(j).iter_mut().for_each(|entry| *entry -= mean);
    }
    if stack.nrows() > stack.ncols() {
        stack = backend.qr_triangle(&stack);
    }

    // Outside the span of the stack, the two models differ only in their noise.
    let (size, ratio) = (stack.nrows(), (a.noise / b.noise).powi(2));
    let outside =
        (rows.len() as f64 - f64::from(is_free) - size as f64) * (ratio - 1.0 - ratio.ln());
    let (a_root, b_root) = (
        covariance_root(&stack, 0..a_width, a.noise, backend),
        covariance_root(&stack, a_width..a_width + b_width, b.noise, backend),
    );
    let mut whitened = Matrix::from_fn(size, size + 1, |i, j| {
        if j < size { a_root[(j, i)] } else { stack[(i, a_width + b_width)] }
    });
    backend.solve_triangle(&b_root, Solve::Transposed, &mut whitened);
    let log_ratio: f64 =
        (0..size).map(|i| 2.0 * (b_root[(i, i)] / a_root[(i, i)]).abs().ln()).sum();
    Ok(((dot(whitened.as_slice(), whitened.as_slice()) - size as f64 + log_ratio + outside) / 2.0)
        .max(0.0))
}

/// The triangle `R` with RᵀR = FFᵀ + noise²·I, where `F` is some `columns` of `stack`.
fn covariance_root(
    stack: &Matrix,
    columns: std::ops::Range<usize>,
    noise: f64,
    backend: &Backend,
) -> Matrix {
    backend.qr_triangle(&Matrix::from_fn(columns.len() + stack.nrows(), stack.nrows(), |i, j| {
        match i.checked_sub(columns.len()) {
            None => stack[(j, columns.start + i)],
            Some(i) => noise * f64::from(i == j),
        }
    }))
}
