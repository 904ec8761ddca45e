//! A sample of rows that misses no direction of the design.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

/// An importance sample, in the order of the rows.
pub(in crate::models) struct RowSample {
    pub rows: Vec<usize>,
    /// The number of observations that each sampled row stands for.
    pub frequencies: Vec<f64>,
}

impl RowSample {
    /// About `size` of the rows that have these whitened `lengths`, or all if they are not many
    /// more. Half are drawn evenly and half by leverage, so that rare categories are among them.
    pub fn draw(lengths: &[f64], counts: Option<&[f64]>, size: usize, seed: u64) -> Self {
        let (rows, count) = (0..lengths.len(), |row: usize| counts.map_or(1.0, |all| all[row]));
        if 2 * size >= lengths.len() {
            return Self { frequencies: rows.clone().map(count).collect(), rows: rows.collect() };
        }
        let (total, leverage) = rows.fold((0.0, 0.0), |(total, leverage), row| {
            (total + count(row), leverage + count(row) * lengths[row].powi(2))
        });
        let [even, by_leverage] = [total, leverage].map(|sum| size as f64 / 2.0 / sum);
        let mut sample = Self { rows: Vec::new(), frequencies: Vec::new() };
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        for (row, length) in lengths.iter().enumerate() {
            let chance = count(row) * (even + by_leverage * length.powi(2));
            // A row is kept if overflow has left its chance undefined.
            if chance.is_nan() || rng.random::<f64>() < chance {
                sample.rows.push(row);
                sample.frequencies.push(count(row) / chance.min(1.0));
            }
        }
        sample
    }
}
