//! A backend and a kind of matrix from outside the library, on its public API alone. The whole
//! suite runs on that backend too.

use linreg::backend::{Operand, Panel, Solve, Solver, Svd};
use linreg::{DesignMatrix, Loan, Matrix, MatrixView, Result};

/// Rows with a gap after each, as an image's scan lines have.
#[derive(Clone, Debug)]
pub struct Scanlines(Vec<f64>, (usize, usize));

impl Scanlines {
    /// A copy of rows that lie one after another. The gaps hold NaN.
    pub fn new(cells: &[f64], ncols: usize) -> Self {
        let padded = cells.chunks(ncols).flat_map(|row| row.iter().copied().chain([f64::NAN]));
        Self(padded.collect(), (cells.len() / ncols, ncols))
    }
}

impl DesignMatrix for Scanlines {
    fn lend(&self, _: &'static str) -> Result<Loan<'_>> {
        MatrixView::with_strides(&self.0, self.1, (self.1.1 + 1, 1)).map(Loan::from)
    }
}

/// The plainest algorithm for each kernel.
#[derive(Clone, Copy, Debug)]
pub struct Textbook;

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn add(sums: &mut [f64], factor: f64, terms: &[f64]) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += factor * term);
}

fn length(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |length, value| value.hypot(length))
}

impl Solver for Textbook {
    fn name(&self) -> &'static str {
        "textbook"
    }

    fn add_gram(&self, block: &Panel, gram: &mut Matrix) {
        for j in 0..block.ncols() {
            (0..=j).for_each(|i| gram[(i, j)] += dot(block.column(i), block.column(j)));
        }
    }

    fn add_product(&self, sum: &mut Matrix, factor: f64, a: Operand<'_>, b: Operand<'_>) {
        let [a, b] = [a, b].map(|operand| match operand {
            Operand::Plain(matrix) => matrix.clone(),
            Operand::Transposed(matrix) => matrix.transpose(),
        });
        for (j, weights) in b.columns().enumerate() {
            a.columns().zip(weights).for_each(|(a, b)| add(sum.column_mut(j), factor * b, a));
        }
    }

    fn cholesky(&self, mut a: Matrix) -> Option<Matrix> {
        for (i, j) in (0..a.ncols()).flat_map(|j| (0..=j).map(move |i| (i, j))) {
            let rest = a[(i, j)] - dot(&a.column(i)[..i], a.column(j));
            a[(j, i)] = 0.0;
            a[(i, j)] = if i < j { rest / a[(i, i)] } else { (rest > 0.0).then(|| rest.sqrt())? };
        }
        Some(a)
    }

    fn qr_triangle(&self, a: &Matrix) -> Matrix {
        let (mut a, size) = (a.clone(), a.ncols());
        for j in 0..size {
            let signed = length(&a.column(j)[j..]).copysign(a[(j, j)]);
            if signed != 0.0 {
                let mut mirror: Vec<f64> = a.column(j)[j..].iter().map(|x| x / signed).collect();
                mirror[0] += 1.0;
                for k in j..size {
                    let along = dot(&mirror, &a.column(k)[j..]) / mirror[0];
                    add(&mut a.column_mut(k)[j..], -along, &mirror);
                }
            }
        }
        Matrix::from_fn(size, size, |i, j| if i <= j { a[(i, j)] } else { 0.0 })
    }

    /// Jacobi's rotations make the columns orthogonal.
    fn svd(&self, a: &Matrix) -> Option<Svd> {
        let (mut u, size, mut v) = (a.clone(), a.ncols(), Matrix::identity(a.ncols()));
        let negligible = 1e-100 * dot(a.as_slice(), a.as_slice());
        let mut sweep = || {
            let mut is_done = true;
            for (i, j) in (0..size).flat_map(|j| (0..j).map(move |i| (i, j))) {
                let [p, q, r] =
                    [(i, i), (j, j), (i, j)].map(|(i, j)| dot(u.column(i), u.column(j)));
                if r.abs() > 1e-15 * p.sqrt() * q.sqrt() && p.min(q) > negligible {
                    let (sin, cos) = ((2.0 * r / (p - q)).atan() / 2.0).sin_cos();
                    for matrix in [&mut u, &mut v] {
                        let (before, from) = matrix.as_mut_slice().split_at_mut(j * size);
                        for (x, y) in before[i * size..].iter_mut().zip(&mut from[..size]) {
                            (*x, *y) = (cos * *x + sin * *y, cos * *y - sin * *x);
                        }
                    }
                    is_done = false;
                }
            }
            is_done
        };
        (0..100).find(|_| sweep())?;
        let values: Vec<f64> = u.columns().map(length).collect();
        let unit = |i, j: usize| if values[j] > 0.0 { u[(i, j)] / values[j] } else { 0.0 };
        Some(Svd { u: Matrix::from_fn(size, size, unit), values, v })
    }

    fn solve_triangle(&self, r: &Matrix, system: Solve, b: &mut Matrix) {
        for x in b.as_mut_slice().chunks_mut(r.ncols()) {
            match system {
                Solve::Transposed => {
                    (0..x.len())
                        .for_each(|j| x[j] = (x[j] - dot(&x[..j], r.column(j))) / r[(j, j)]);
                }
                Solve::Direct => (0..x.len()).rev().for_each(|j| {
                    x[j] /= r[(j, j)];
                    let solved = x[j];
                    add(&mut x[..j], -solved, r.column(j));
                }),
            }
        }
    }
}
