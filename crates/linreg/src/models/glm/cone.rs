//! Finds a point d of the cone Ad ≥ 0 with Ad ≠ 0, or shows that there is none.
//!
//! The mean b of the rows aᵢ has a positive product with every such point, so its projection on the
//! cone is one unless there is none. That projection is the shortest b + Σμᵢaᵢ with μ ≥ 0, which
//! Lawson and Hanson's active set finds exactly.

use linreg_core::{Matrix, dot, norm};
use linreg_engine::simd::InstructionSet;

/// The cosine within which a row counts as orthogonal to the point.
const TIE: f64 = 1e-10;

/// A point of the cone of these `rows`, and whether its product with each row is positive.
pub(super) fn interior_point(
    mut rows: Matrix,
    isa: InstructionSet,
) -> Option<(Vec<f64>, Vec<bool>)> {
    let (lengths, size) = (isa.row_lengths(&rows), rows.ncols());
    for k in 0..size {
        let entries = rows.column_mut(k).iter_mut().zip(&lengths);
        entries.filter(|(_, length)| **length > 0.0).for_each(|(entry, length)| *entry /= length);
    }
    let mean = Vec::from_iter(rows.columns().map(|own| own.iter().sum::<f64>() / own.len() as f64));
    let (mut active, mut point) = (ActiveRows::default(), mean.clone());
    for _ in 0..100 + 20 * size {
        let length = norm(&point);
        if length <= 1e-13 * (1.0 + active.multipliers.iter().sum::<f64>()) {
            return None;
        }
        let products = isa.times(&rows, &point);
        let (worst, &least) = products.iter().enumerate().min_by(|a, b| a.1.total_cmp(b.1))?;
        if least >= -TIE * length {
            let is_positive = Vec::from_iter(products.iter().map(|&own| own > 1e3 * TIE * length));
            return is_positive.contains(&true).then_some((point, is_positive));
        }
        point = active.add(rows.columns().map(|column| column[worst]).collect(), &mean);
    }
    None
}

/// The rows whose constraints hold with equality, with their multipliers μ and their QR factors.
#[derive(Default)]
struct ActiveRows {
    rows: Vec<Vec<f64>>,
    multipliers: Vec<f64>,
    orthonormal: Vec<Vec<f64>>,
    /// The columns of R, each down to its diagonal.
    triangle: Vec<Vec<f64>>,
}

impl ActiveRows {
    /// Takes in a violated row, lets go of those that no longer bind, and returns the new point.
    fn add(&mut self, row: Vec<f64>, mean: &[f64]) -> Vec<f64> {
        self.rows.push(row);
        self.multipliers.push(0.0);
        loop {
            while self.triangle.len() < self.rows.len() {
                let (mut along, rest) = self.split(&self.rows[self.triangle.len()]);
                along.push(norm(&rest));
                self.orthonormal
                    .push(rest.iter().map(|own| own / along[along.len() - 1]).collect());
                self.triangle.push(along);
            }
            let (along, point) = self.split(mean);
            let wanted = self.negated_solution(along);
            let share = |k: usize| self.multipliers[k] / (self.multipliers[k] - wanted[k]);
            let blocking = (0..wanted.len())
                .filter(|&k| wanted[k] < 0.0)
                .min_by(|&a, &b| share(a).total_cmp(&share(b)));
            let Some((leaving, share)) = blocking.map(|k| (k, share(k))) else {
                self.multipliers = wanted;
                return point;
            };
            self.multipliers
                .iter_mut()
                .zip(wanted)
                .for_each(|(own, wanted)| *own += share * (wanted - *own));
            self.rows.remove(leaving);
            self.multipliers.remove(leaving);
            self.orthonormal.truncate(leaving);
            self.triangle.truncate(leaving);
        }
    }

    /// The coordinates of `vector` along the orthonormal vectors, and the rest of it, by Gram and
    /// Schmidt's process done twice.
    fn split(&self, vector: &[f64]) -> (Vec<f64>, Vec<f64>) {
        let (mut along, mut rest) = (vec![0.0; self.orthonormal.len()], vector.to_vec());
        for _ in 0..2 {
            for (coordinate, unit) in along.iter_mut().zip(&self.orthonormal) {
                let more = dot(unit, &rest);
                rest.iter_mut().zip(unit).for_each(|(own, entry)| *own -= more * entry);
                *coordinate += more;
            }
        }
        (along, rest)
    }

    /// −R⁻¹ times `side`.
    fn negated_solution(&self, mut side: Vec<f64>) -> Vec<f64> {
        for (k, column) in self.triangle.iter().enumerate().rev() {
            let solved = -side[k] / column[k];
            side.iter_mut().zip(column).for_each(|(own, entry)| *own += solved * entry);
            side[k] = solved;
        }
        side
    }
}
