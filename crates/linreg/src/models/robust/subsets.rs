//! Exact fits to as few rows as determine one.

use linreg_core::{Matrix, dot, norm};

/// Fits rows one at a time, by Gaussian elimination with column pivoting. A row that depends on
/// those before it is skipped, so categories never make a subset singular.
pub(super) struct Subsets {
    /// The rows of the design, a column each.
    rows: Matrix,
    /// A row is dependent if at most this share of its length is new.
    tolerance: f64,
}

impl Subsets {
    /// For the rows of `z`, whose rounding is `magnification` times that of `f64`.
    pub fn new(z: &Matrix, magnification: f64) -> Self {
        Self { rows: z.transpose(), tolerance: 1e-13 * magnification.max(10.0) }
    }

    /// The step that changes the fit at the first independent rows by the amounts given with them.
    pub fn fit(&self, changes: impl IntoIterator<Item = (usize, f64)>) -> Vec<f64> {
        let size = self.rows.nrows();
        // The first `free` columns span the steps that leave the rows so far as they are.
        let (mut basis, mut free) = (Matrix::identity(size), size);
        let (mut step, mut effects) = (vec![0.0; size], Vec::with_capacity(size));
        for (row, change) in changes {
            let row = self.rows.column(row);
            effects.clear();
            effects.extend(basis.columns().take(free).map(|column| dot(column, row)));
            let Some(pivot) = (0..free).max_by_key(|&k| effects[k].abs().to_bits()) else { break };
            if effects[pivot].abs() <= self.tolerance * norm(row) {
                continue;
            }
            free -= 1;
            let effect = effects.swap_remove(pivot);
            (0..size).for_each(|i| basis.as_mut_slice().swap(pivot * size + i, free * size + i));
            let (others, used) = basis.as_mut_slice().split_at_mut(free * size);
            let add_used = |sums: &mut [f64], factor: f64| {
                sums.iter_mut().zip(&*used).for_each(|(sum, entry)| *sum += factor * entry);
            };
            let distance = (change - dot(&step, row)) / effect;
            add_used(&mut step, distance);
            for (column, own) in others.chunks_mut(size).zip(&effects) {
                add_used(column, -own / effect);
            }
        }
        step
    }
}
