//! Smooths and random effects.

mod bad_input;
mod coverage;
mod exact;
mod families;
mod hard;
mod mixed;
mod smooths;
mod splines;
mod workflows;

use linreg::{Additive, AdditiveFit, DesignMatrix, Formula, Weighted};
use linreg_io::Table;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use serde::de::DeserializeOwned;

fn path(file: &str) -> String {
    format!("{}/data/additive/{file}", env!("CARGO_MANIFEST_DIR"))
}

fn read(file: &str) -> Table {
    linreg_io::read(path(file)).unwrap()
}

/// One list of the cases that `expected.R` wrote.
fn cases<Case: DeserializeOwned>(list: &str) -> Vec<Case> {
    cases_in("expected.json", list)
}

fn cases_in<Case: DeserializeOwned>(file: &str, list: &str) -> Vec<Case> {
    let mut all: serde_json::Value =
        serde_json::from_slice(&std::fs::read(path(file)).unwrap()).unwrap();
    serde_json::from_value(all[list].take()).unwrap()
}

fn numbers<'a>(data: &'a Table, name: &str) -> &'a [f64] {
    data.column(name).unwrap().numbers().unwrap()
}

fn targets(formula: &str, data: &Table) -> Vec<f64> {
    let target = Formula::new(formula).unwrap().target(data).unwrap();
    linreg::Matrix::from(target.lend("y").unwrap().view()).as_slice().to_vec()
}

/// Fits a formula, with precision weights if a column of them is named.
fn fit(model: Additive, formula: &str, data: &Table, weights: Option<&str>) -> AdditiveFit {
    let fit = match weights {
        None => model.fit_formula(formula, data),
        Some(name) => {
            let y = targets(formula, data);
            model
                .formula(&Formula::new(formula).unwrap())
                .fit(data, &Weighted::precision(&y, numbers(data, name)))
        }
    };
    fit.unwrap_or_else(|error| panic!("{formula}: {error}"))
}

fn rms(a: &[f64], b: &[f64]) -> f64 {
    (a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f64>() / a.len() as f64).sqrt()
}

struct Draws(Xoshiro256PlusPlus);

impl Draws {
    fn new(seed: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    fn uniform(&mut self, count: usize) -> Vec<f64> {
        (0..count).map(|_| self.0.random()).collect()
    }

    fn normal(&mut self, count: usize) -> Vec<f64> {
        (0..count).map(|_| self.0.sample(StandardNormal)).collect()
    }

    /// `truth` at each of `rows` rows, plus normal noise.
    fn noisy(&mut self, rows: usize, noise: f64, truth: impl Fn(usize) -> f64) -> Vec<f64> {
        self.normal(rows).iter().enumerate().map(|(row, own)| truth(row) + noise * own).collect()
    }
}
