//! Seeded random designs with a chosen difficulty.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use crate::Data;

/// How the singular values fall from 1 to 1/κ.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Spectrum {
    /// By a constant ratio.
    Geometric,
    /// At once: one common factor drives every column.
    OneLarge,
    /// At the end: there is one near dependence.
    OneSmall,
}

/// Ways to make the first rows unlike the rest, or roundings alike.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Order {
    /// As drawn.
    Random,
    /// By the first column.
    Sorted,
    /// The last column is constant in the first three quarters of the rows.
    ConstantAtFirst,
    /// A few distinct rows, each in one long run.
    Runs,
    /// A few rows, late in the table, are a thousand times larger.
    LateOutliers,
}

/// A recipe for a design and its target.
#[derive(Clone, Copy, Debug)]
pub struct Synthetic {
    /// N.
    pub nrows: usize,
    /// M.
    pub ncols: usize,
    /// The condition number, roughly.
    pub kappa: f64,
    /// How the singular values fall.
    pub spectrum: Spectrum,
    /// Each column's mean, in standard deviations. Signs are random.
    pub offset: f64,
    /// Each column's unit is up to this many powers of ten from 1.
    pub decades: f64,
    /// The share of the target's variance that is noise, 1 − R².
    pub noise: f64,
    /// The order of the rows.
    pub order: Order,
    /// Fixes every draw.
    pub seed: u64,
}

impl Synthetic {
    /// Independent columns, and R² ≈ 0.5.
    pub fn easy(nrows: usize, ncols: usize) -> Self {
        let (spectrum, order) = (Spectrum::Geometric, Order::Random);
        Self {
            nrows,
            ncols,
            kappa: 1.0,
            spectrum,
            offset: 0.0,
            decades: 0.0,
            noise: 0.5,
            order,
            seed: 1,
        }
    }

    /// κ ≈ 300, means of 100 standard deviations, mixed units, and R² ≈ 0.99.
    pub fn typical(nrows: usize, ncols: usize) -> Self {
        Self { kappa: 300.0, offset: 100.0, decades: 3.0, noise: 0.01, ..Self::easy(nrows, ncols) }
    }

    /// κ ≈ 1e8.
    pub fn hard(nrows: usize, ncols: usize) -> Self {
        Self { kappa: 1e8, ..Self::easy(nrows, ncols) }
    }

    /// Draws the data. The true intercept is zero, which is the hardest to get digits of.
    pub fn generate(&self) -> Data {
        let Self { nrows, ncols, .. } = *self;
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(self.seed);
        let mut normals =
            |count: usize| -> Vec<f64> { (0..count).map(|_| rng.sample(StandardNormal)).collect() };
        let (mut x, slopes, noise, signs) =
            (normals(nrows * ncols), normals(ncols), normals(nrows), normals(ncols));
        if self.kappa > 1.0 {
            mix(&mut x, &self.mixing(normals(ncols * ncols)));
        }
        if self.order == Order::ConstantAtFirst {
            x.chunks_mut(ncols).take(nrows * 3 / 4).for_each(|row| row[ncols - 1] = 0.3);
        }

        let signal: Vec<f64> = x.chunks(ncols).map(|row| dot(row, &slopes)).collect();
        let sigma = (dot(&signal, &signal) / nrows as f64 * self.noise / (1.0 - self.noise)).sqrt();
        let y = signal.iter().zip(noise).map(|(signal, noise)| signal + sigma * noise).collect();
        let mut data = self.arrange(Data::new(x, y));

        let means: Vec<f64> = signs.iter().map(|sign| self.offset * sign.signum()).collect();
        let units: Vec<f64> =
            (0..ncols).map(|_| 10_f64.powf(self.decades * rng.random_range(-1.0..1.0))).collect();
        for (row, y) in data.x.chunks_mut(ncols).zip(&mut data.y) {
            row.iter_mut()
                .zip(means.iter().zip(&units))
                .for_each(|(x, (mean, unit))| *x = (*x + mean) * unit);
            *y += dot(&means, &slopes);
        }
        data
    }

    /// Orthonormal rows, each times its singular value, and then each column scaled to length 1.
    fn mixing(&self, gaussian: Vec<f64>) -> Vec<Vec<f64>> {
        let mut rows: Vec<Vec<f64>> = Vec::new();
        for mut row in gaussian.chunks(self.ncols).map(<[f64]>::to_vec) {
            for earlier in &rows {
                let along = dot(&row, earlier);
                row.iter_mut().zip(earlier).for_each(|(entry, term)| *entry -= along * term);
            }
            let length = dot(&row, &row).sqrt();
            rows.push(row.iter().map(|entry| entry / length).collect());
        }
        for (k, row) in rows.iter_mut().enumerate() {
            let depth = match self.spectrum {
                Spectrum::Geometric => k as f64 / (self.ncols - 1).max(1) as f64,
                Spectrum::OneLarge => f64::from(k > 0),
                Spectrum::OneSmall => f64::from(k + 1 == self.ncols),
            };
            row.iter_mut().for_each(|entry| *entry *= self.kappa.powf(-depth));
        }
        for j in 0..self.ncols {
            let length = rows.iter().map(|row| row[j] * row[j]).sum::<f64>().sqrt();
            rows.iter_mut().for_each(|row| row[j] /= length);
        }
        rows
    }

    fn arrange(&self, mut data: Data) -> Data {
        let Self { nrows, ncols, .. } = *self;
        let mut sources: Vec<usize> = (0..nrows).collect();
        match self.order {
            Order::Random | Order::ConstantAtFirst => return data,
            Order::Sorted => {
                sources.sort_by(|&a, &b| data.x[a * ncols].total_cmp(&data.x[b * ncols]))
            }
            Order::Runs => {
                sources.iter_mut().for_each(|row| *row = *row * (ncols + 3).min(nrows) / nrows)
            }
            Order::LateOutliers => {
                let first = nrows - (ncols + 2).min(nrows);
                data.x[first * ncols..]
                    .iter_mut()
                    .chain(&mut data.y[first..])
                    .for_each(|value| *value *= 1e3);
            }
        }
        data.subset(&sources)
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Replaces each row of `x` by its product with the matrix whose rows are `mixing`.
fn mix(x: &mut [f64], mixing: &[Vec<f64>]) {
    let mut mixed = vec![0.0; mixing.len()];
    for row in x.chunks_mut(mixing.len()) {
        mixed.fill(0.0);
        for (factor, terms) in row.iter().zip(mixing) {
            mixed.iter_mut().zip(terms).for_each(|(sum, term)| *sum += factor * term);
        }
        row.copy_from_slice(&mixed);
    }
}
