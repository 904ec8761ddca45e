//! Formulas: against R, through every workflow, and on bad input.

mod against_r;
mod bad_input;
mod unseen;
mod workflows;

use std::sync::LazyLock;

use linreg::{Chunk, Chunked, Meaning, NamedColumns};
use serde::Deserialize;

#[derive(Deserialize)]
struct FromR {
    data: Sample,
    cases: Vec<Case>,
}

/// 120 rows, of which row 6 lacks `y`, and alone has the level "centre" and an `x` of 12.
#[derive(Clone, Deserialize)]
pub struct Sample {
    #[serde(deserialize_with = "with_nans")]
    y: Vec<f64>,
    x: Vec<f64>,
    z: Vec<f64>,
    v: Vec<f64>,
    k: Vec<f64>,
    g: Vec<String>,
    h: Vec<String>,
    b: Vec<bool>,
}

const INCOMPLETE: usize = 6;

#[derive(Deserialize)]
struct Case {
    formula: String,
    /// The inner product of each column of R's design with cos 1, cos 2 and so on.
    probes: Option<Vec<f64>>,
    dropped: Vec<usize>,
    rank: usize,
    /// The same inner product, of the fitted values.
    fitted: f64,
}

fn with_nans<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Vec<f64>, D::Error> {
    let values = Vec::<Option<f64>>::deserialize(input)?;
    Ok(values.into_iter().map(|value| value.unwrap_or(f64::NAN)).collect())
}

static FROM_R: LazyLock<FromR> =
    LazyLock::new(|| serde_json::from_str(include_str!("../../data/formulas.json")).unwrap());

pub fn sample() -> &'static Sample {
    &FROM_R.data
}

/// The rows that have every value.
pub fn complete() -> Sample {
    sample().rows((0..120).filter(|&row| row != INCOMPLETE))
}

impl Sample {
    pub fn table(&self) -> NamedColumns<'_> {
        let booleans = Chunked::new([Chunk::converted(self.b.len(), |row| self.b[row].into())]);
        let numbers =
            [("y", &self.y), ("x", &self.x), ("z", &self.z), ("v", &self.v), ("k", &self.k)];
        numbers
            .into_iter()
            .fold(NamedColumns::new(), |table, (name, values)| table.numbers(name, values))
            .text("g", &self.g)
            .text("h", &self.h)
            .chunked("b", booleans.with_meaning(Meaning::Booleans))
    }

    pub fn rows(&self, rows: impl IntoIterator<Item = usize>) -> Self {
        fn of<T: Clone>(values: &[T], rows: &[usize]) -> Vec<T> {
            rows.iter().map(|&row| values[row].clone()).collect()
        }
        let rows = &Vec::from_iter(rows);
        let [y, x, z, v, k] =
            [&self.y, &self.x, &self.z, &self.v, &self.k].map(|own| of(own, rows));
        Self { y, x, z, v, k, g: of(&self.g, rows), h: of(&self.h, rows), b: of(&self.b, rows) }
    }
}
