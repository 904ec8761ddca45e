//! The Cholesky factor of the equations, and the `f64` methods that find it on the backend.

use linreg_core::{Matrix, Solve, dot, norm};

use super::dependence::Dependence;
use super::equations::Equations;
use super::method::Method;
use super::{Factoring, rank};
use crate::dense::Engine;
use crate::num::{Dd, times_power_of_two};

/// `A = RᵀR` and `A⁻¹ = V = WWᵀ`, over the kept columns. `W` is zero at the others.
#[derive(Clone, Debug, Default)]
pub struct CholeskyFactor {
    /// `R`, triangular in the order of elimination.
    pub root: Matrix,
    /// `W = R⁻¹`.
    pub inverse_root: Matrix,
    /// The low parts of `W`, if it was found in double-double. Otherwise empty.
    pub inverse_low: Matrix,
    /// The diagonal of `V`.
    pub variances: Vec<f64>,
}

impl CholeskyFactor {
    pub fn inverse_entry(&self, i: usize, j: usize) -> Dd {
        Dd {
            hi: self.inverse_root[(i, j)],
            lo: if self.inverse_low.ncols() > 0 { self.inverse_low[(i, j)] } else { 0.0 },
        }
    }

    /// The condition number κ of `R`, with its columns scaled to unit length.
    pub fn condition_number(&self) -> f64 {
        const TOLERANCE: f64 = 1e-4;
        let length = |(column, &variance)| if variance > 0.0 { norm(column) } else { 0.0 };
        let lengths: Vec<f64> = self.root.columns().zip(&self.variances).map(length).collect();
        let inverses: Vec<f64> =
            lengths.iter().map(|&length| if length > 0.0 { 1.0 / length } else { 0.0 }).collect();
        let largest = self.root.transpose().spectral_norm(&inverses, TOLERANCE);
        (largest * self.inverse_root.spectral_norm(&lengths, TOLERANCE)).max(1.0)
    }
}

/// The solution of some [`Equations`], with zeros at columns that depend on others.
pub struct Solved {
    pub factor: CholeskyFactor,
    pub solutions: Matrix<Dd>,
    /// `WᵀB`: the right-hand sides after forward substitution.
    pub forward_solved: Matrix,
    /// For each right-hand side b, its total sum of squares less `bᵀVb`.
    pub unexplained: Vec<Dd>,
    /// For each right-hand side, ‖Rδ‖ for an error δ that was measured rather than bounded.
    pub measured_error: Vec<f64>,
    pub dependence: Dependence,
    /// Whether the rank test, which only a sweep can settle, comes close to failing.
    pub may_be_aliased: bool,
}

/// Factors and solves the equations. `None` if an `f64` factorization breaks down.
pub(super) fn solve(
    equations: &dyn Equations,
    factoring: Factoring<'_>,
    engine: &Engine,
) -> Option<Solved> {
    let (method, dependence) = match factoring {
        Factoring::Backend(method, dependence) if equations.size() > 0 => (method, dependence),
        _ => return Some(rank::sweep(equations, engine.isa)),
    };
    let backend = OnBackend { equations, engine, dependence };
    match (method, equations.root_rows()) {
        (Method::Svd, Some(rows)) => backend.svd(&rows),
        (_, Some(rows)) => backend.qr(&rows),
        (_, None) => backend.cholesky(),
    }
}

/// Solves in `f64` on the backend. Aliased columns become identity columns, so no index moves.
struct OnBackend<'a> {
    equations: &'a dyn Equations,
    engine: &'a Engine,
    dependence: &'a Dependence,
}

impl OnBackend<'_> {
    /// The given columns of `[A | B]`, rounded to `f64`.
    fn rounded(&self, columns: std::ops::Range<usize>) -> Matrix {
        let size = self.equations.size();
        let (mut matrix, mut buffer) = (Matrix::zeros(size, columns.len()), vec![Dd::ZERO; size]);
        for (index, j) in columns.enumerate() {
            let column = matrix.column_mut(index);
            column
                .iter_mut()
                .zip(self.equations.column(j, &mut buffer))
                .for_each(|(out, entry)| *out = entry.hi);
            self.dependence.columns().for_each(|i| column[i] = 0.0);
        }
        matrix
    }

    fn cholesky(&self) -> Option<Solved> {
        let mut a = self.rounded(0..self.equations.size());
        for j in self.dependence.columns() {
            a.column_mut(j).fill(0.0);
            a[(j, j)] = 1.0;
        }
        let root = self.engine.backend.cholesky(a)?;
        let (forward_solved, unexplained) = self.forward_solved(&root);
        self.finish(root, forward_solved, unexplained)
    }

    fn forward_solved(&self, root: &Matrix) -> (Matrix, Vec<Dd>) {
        let size = self.equations.size();
        let mut forward_solved = self.rounded(size..size + self.equations.sides());
        self.engine.backend.solve_triangle(root, Solve::Transposed, &mut forward_solved);
        let unexplained = forward_solved
            .columns()
            .enumerate()
            .map(|(k, half)| self.equations.total(k) - Dd::from(dot(half, half)))
            .collect();
        (forward_solved, unexplained)
    }

    fn qr(&self, rows: &Matrix) -> Option<Solved> {
        let (size, height) = (self.equations.size(), rows.nrows().max(rows.ncols()));
        let mut stack = Matrix::zeros(height + size, rows.ncols());
        for (j, column) in rows.columns().enumerate() {
            stack.column_mut(j)[..column.len()].copy_from_slice(column);
        }
        (0..size).for_each(|j| stack[(height + j, j)] = self.equations.penalty(j).sqrt());
        for j in self.dependence.columns() {
            stack.column_mut(j).fill(0.0);
            stack[(height + j, j)] = 1.0;
        }
        let triangle = self.engine.backend.qr_triangle(&stack);
        let root = Matrix::from_fn(size, size, |i, j| triangle[(i, j)]);
        if (0..size).any(|j| !root[(j, j)].is_normal()) {
            return None;
        }
        // Prefer the right-hand sides that went through QR, because they have not been squared.
        let (mut forward_solved, mut unexplained) = self.forward_solved(&root);
        for (k, column) in triangle.columns().skip(size).enumerate() {
            let (half, residual) = column.split_at(size);
            forward_solved.column_mut(k).copy_from_slice(half);
            unexplained[k] = Dd::from(dot(residual, residual));
        }
        self.finish(root, forward_solved, unexplained)
    }

    /// Solves by SVD. The error depends on the columns' scales in a way that is hard to bound
    /// sharply, so it is measured against the QR solution instead.
    fn svd(&self, rows: &Matrix) -> Option<Solved> {
        let mut solved = self.qr(rows)?;
        let size = self.equations.size();
        let (columns, lambda) = self.graded_columns(rows);
        let (kept, reflected) = (columns.len(), rows.ncols() - size);
        if kept == 0 {
            return Some(solved);
        }
        let triangle = self.engine.backend.qr_triangle(&Matrix::from_fn(
            rows.nrows().max(rows.ncols()),
            kept + reflected,
            |i, j| {
                let (column, scale) = columns.get(j).copied().unwrap_or((size + j - kept, 1.0));
                if i < rows.nrows() { rows[(i, column)] * scale } else { 0.0 }
            },
        ));
        let square = Matrix::from_fn(kept, kept, |i, j| triangle[(i, j)]);
        let svd = square
            .as_slice()
            .iter()
            .all(|entry| entry.is_finite())
            .then(|| self.engine.backend.svd(&square))??;

        let sides = self.rounded(size..size + self.equations.sides());
        for (k, side) in sides.columns().enumerate() {
            let side: Vec<f64> = columns.iter().map(|&(j, scale)| side[j] * scale).collect();
            let mut solution = vec![0.0; size];
            for ((u, &d), v) in svd.u.columns().zip(&svd.values).zip(svd.v.columns()) {
                // V(D² + λI)⁻¹DUᵀt. For a side that has no t, DUᵀt is Vᵀb.
                let along = if k < reflected {
                    d * dot(u, &triangle.column(kept + k)[..kept])
                } else {
                    dot(v, &side)
                };
                columns.iter().zip(v).for_each(|(&(j, scale), entry)| {
                    solution[j] += scale * entry * (along / (d * d + lambda))
                });
            }
            let mut measured_error = vec![0.0; size];
            for ((by_qr, by_svd), root) in solved
                .solutions
                .column_mut(k)
                .iter_mut()
                .zip(solution)
                .zip(solved.factor.root.columns())
            {
                measured_error
                    .iter_mut()
                    .zip(root)
                    .for_each(|(sum, entry)| *sum += entry * (by_svd - by_qr.hi));
                *by_qr = Dd::from(by_svd);
            }
            // The drift is doubled, because a large error also distorts the size it is judged by.
            solved.measured_error[k] = 2.0 * norm(&measured_error);
        }
        Some(solved)
    }

    /// The kept columns, each with a scale under which the penalty is λI, and that λ. Longer
    /// columns come first, which keeps the small singular values accurate.
    fn graded_columns(&self, rows: &Matrix) -> (Vec<(usize, f64)>, f64) {
        let equations = self.equations;
        let kept = (0..equations.size())
            .filter(|&j| self.dependence.columns().all(|dependent| dependent != j));
        let largest = kept.clone().min_by_key(|&j| equations.exponent(j)).unwrap_or(0);
        let penalised = kept.clone().any(|j| equations.penalty(j) > 0.0);
        let scale = |j: usize| match penalised {
            true => times_power_of_two(1.0, equations.exponent(largest) - equations.exponent(j)),
            false => 1.0 / norm(rows.column(j)),
        };
        let mut columns: Vec<(usize, f64)> = kept.map(|j| (j, scale(j))).collect();
        columns.sort_by_cached_key(|&(j, scale)| {
            std::cmp::Reverse((norm(rows.column(j)) * scale).to_bits())
        });
        (columns, equations.penalty(largest))
    }

    fn finish(
        &self,
        mut root: Matrix,
        forward_solved: Matrix,
        unexplained: Vec<Dd>,
    ) -> Option<Solved> {
        let mut solutions = forward_solved.clone();
        self.engine.backend.solve_triangle(&root, Solve::Direct, &mut solutions);
        let mut inverse_root = self.engine.backend.invert_triangle(&root);
        for j in self.dependence.columns() {
            for matrix in [&mut root, &mut inverse_root] {
                matrix.column_mut(j).fill(0.0);
                (0..matrix.ncols()).for_each(|k| matrix[(j, k)] = 0.0);
            }
            (0..solutions.ncols()).for_each(|k| solutions[(j, k)] = 0.0);
        }

        // Column j of W is the regression of column j on earlier ones, over its residual.
        let tolerances: Vec<f64> = (0..root.ncols()).map(|j| self.equations.tolerance(j)).collect();
        let (mut variances, mut nearest) = (vec![0.0; root.ncols()], 0.0_f64);
        for (j, column) in inverse_root.columns().enumerate() {
            variances.iter_mut().zip(&column[..=j]).for_each(|(sum, entry)| *sum += entry * entry);
            nearest = nearest.max(
                column[..=j]
                    .iter()
                    .zip(&tolerances)
                    .map(|(entry, tolerance)| entry.abs() * tolerance)
                    .sum(),
            );
        }
        variances.iter().all(|variance| variance.is_finite()).then(|| Solved {
            factor: CholeskyFactor {
                root,
                inverse_root,
                inverse_low: Matrix::default(),
                variances,
            },
            measured_error: vec![0.0; solutions.ncols()],
            solutions: solutions.map(Dd::from),
            forward_solved,
            unexplained,
            dependence: self.dependence.clone(),
            may_be_aliased: nearest > 0.25,
        })
    }
}
