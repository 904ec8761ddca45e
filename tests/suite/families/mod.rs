//! Generalised linear models and multinomial ones.

mod against_r;
mod awkward;
mod bad_input;
mod exact;
mod hard;
mod priors;
mod separation;

use linreg::{Family, Link};
use linreg_io::Table;
use linreg_tests::{Data, Draws};
use serde::de::DeserializeOwned;

fn path(file: &str) -> String {
    format!("{}/data/families/{file}", env!("CARGO_MANIFEST_DIR"))
}

fn read(file: &str) -> Table {
    linreg_io::read(path(file)).unwrap()
}

/// One list of the cases that `expected.R` wrote.
fn cases<Case: DeserializeOwned>(list: &str) -> Vec<Case> {
    let mut all: serde_json::Value =
        serde_json::from_slice(&std::fs::read(path("expected.json")).unwrap()).unwrap();
    serde_json::from_value(all[list].take()).unwrap()
}

/// Normal columns, and targets of 0 and 1 whose log-odds are ½ plus these `slopes` times them.
fn coin_flips(draws: &mut Draws, nrows: usize, slopes: &[f64]) -> Data {
    let x = draws.normals(nrows * slopes.len());
    let flip = |row: &[f64]| {
        let linear: f64 = row.iter().zip(slopes).map(|(x, slope)| x * slope).sum();
        f64::from(draws.chance(Link::Logit.mean(0.5 + linear)))
    };
    let y = x.chunks(slopes.len()).map(flip).collect();
    Data::new(x, y)
}

fn binomials() -> [Family; 3] {
    [Link::Logit, Link::Probit, Link::Cloglog].map(|link| Family::binomial().link(link))
}
