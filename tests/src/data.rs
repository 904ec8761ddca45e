//! Real data. `data/README.md` has the credits.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use linreg::basis::Polynomial;
use linreg::{Matrix, MatrixView, NamedColumns, Ols, OlsFit};
use serde::Deserialize;

use crate::correct_digits;

/// Columns and a target.
#[derive(Clone, Debug)]
pub struct Data {
    /// The rows, one after another.
    pub x: Vec<f64>,
    /// One value for each row.
    pub y: Vec<f64>,
    /// One name for each column of `x`.
    pub names: Vec<String>,
}

impl Data {
    /// Names the columns as a fit would by default.
    pub fn new(x: Vec<f64>, y: Vec<f64>) -> Self {
        let names = (1..=x.len() / y.len()).map(|j| format!("x{j}")).collect();
        Self { x, y, names }
    }

    /// The number of columns of `x`.
    pub fn ncols(&self) -> usize {
        self.names.len()
    }

    /// The rows of `x`.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = &[f64]> {
        self.x.chunks(self.ncols())
    }

    /// `x` as it is stored.
    pub fn view(&self) -> MatrixView<'_> {
        MatrixView::row_major(&self.x, self.y.len(), self.ncols()).expect("x is rectangular")
    }

    /// A copy of some rows.
    pub fn subset(&self, rows: &[usize]) -> Self {
        let x = rows
            .iter()
            .flat_map(|&row| &self.x[row * self.ncols()..][..self.ncols()])
            .copied()
            .collect();
        Self { x, y: rows.iter().map(|&row| self.y[row]).collect(), names: self.names.clone() }
    }

    /// Column `j` of `x`.
    pub fn column(&self, j: usize) -> Vec<f64> {
        self.rows().map(|row| row[j]).collect()
    }

    /// A copy of `x`, stored by columns.
    pub fn column_major(&self) -> Matrix {
        Matrix::from_fn(self.y.len(), self.ncols(), |i, j| self.x[i * self.ncols() + j])
    }
}

/// The diabetes study: ten measurements of 442 patients, and the disease's progression.
pub fn diabetes() -> Data {
    let mut reader = csv::Reader::from_reader(&include_bytes!("../data/diabetes.csv")[..]);
    let mut names: Vec<String> =
        reader.headers().expect("the file has a header").iter().map(String::from).collect();
    names.pop();
    let (mut x, mut y) = (Vec::new(), Vec::new());
    for record in reader.deserialize::<Vec<f64>>() {
        x.extend(record.expect("every cell is a number"));
        y.extend(x.pop());
    }
    Data { x, y, names }
}

/// Grunfeld's panel: the investment of 11 firms over 20 years.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs, reason = "the fields are the file's columns")]
pub struct Grunfeld {
    pub invest: Vec<f64>,
    pub value: Vec<f64>,
    pub capital: Vec<f64>,
    pub firm: Vec<String>,
    pub year: Vec<i32>,
}

impl Grunfeld {
    /// Every column, by name.
    pub fn table(&self) -> NamedColumns<'_> {
        NamedColumns::new()
            .numbers("invest", &self.invest)
            .numbers("value", &self.value)
            .numbers("capital", &self.capital)
            .text("firm", &self.firm)
            .numbers("year", &self.year)
    }
}

/// Reads it.
pub fn grunfeld() -> Grunfeld {
    let mut reader = csv::Reader::from_reader(&include_bytes!("../data/grunfeld.csv")[..]);
    let mut all = Grunfeld::default();
    for record in reader.deserialize() {
        let (invest, value, capital, firm, year) = record.expect("the file is well formed");
        all.invest.push(invest);
        all.value.push(value);
        all.capital.push(capital);
        all.firm.push(firm);
        all.year.push(year);
    }
    all
}

/// Monthly CO₂ at Mauna Loa from 1959 to 1997, in ppm, against the year.
pub fn co2() -> Data {
    let mut reader = csv::Reader::from_reader(&include_bytes!("../data/co2.csv")[..]);
    let rows = reader.deserialize::<(f64, f64)>().map(|row| row.expect("every cell is a number"));
    let (x, y) = rows.unzip();
    Data::new(x, y)
}

/// Yates's experiment on peas: whether each of 24 plots had nitrogen, phosphate and potassium, and
/// its yield.
pub fn npk() -> Data {
    let mut reader = csv::Reader::from_reader(&include_bytes!("../data/npk.csv")[..]);
    let rows: Vec<[f64; 5]> =
        reader.deserialize().map(|row| row.expect("every cell is a number")).collect();
    Data::new(
        rows.iter().flat_map(|row| &row[1..4]).copied().collect(),
        rows.iter().map(|row| row[4]).collect(),
    )
}

/// What another program found: see `data/expected.py`.
pub fn expected(name: &str) -> &'static [f64] {
    static ALL: LazyLock<BTreeMap<String, Vec<f64>>> = LazyLock::new(|| {
        let all: BTreeMap<String, Vec<Option<f64>>> =
            serde_json::from_str(include_str!("../data/expected.json"))
                .expect("the file is well formed");
        all.into_iter()
            .map(|(name, values)| {
                (name, values.iter().map(|value| value.unwrap_or(f64::NAN)).collect())
            })
            .collect()
    });
    &ALL[name]
}

/// One of NIST's problems, with its certified results.
#[derive(Clone, Debug, Deserialize)]
#[allow(missing_docs, reason = "the fields are NIST's own")]
pub struct Nist {
    pub name: String,
    pub intercept: bool,
    pub degree: usize,
    pub coefficients: Vec<f64>,
    pub std_errors: Vec<f64>,
    pub residual_std_error: f64,
    pub r_squared: f64,
    pub x: Vec<Vec<f64>>,
    pub y: Vec<f64>,
}

impl Nist {
    /// NIST certifies this many digits.
    pub const CERTIFIED_DIGITS: f64 = 15.0;

    /// The model that NIST specifies.
    pub fn model(&self) -> Ols {
        Ols::new().intercept(self.intercept).basis(Polynomial::new(self.degree))
    }

    /// The correct digits of the worst of these coefficients.
    pub fn digits(&self, coefficients: &[f64]) -> f64 {
        correct_digits(coefficients, &self.coefficients).min(Self::CERTIFIED_DIGITS)
    }

    /// The correct digits of the fit's worst standard error.
    pub fn std_error_digits(&self, fit: &OlsFit) -> f64 {
        correct_digits(&fit.std_errors(), &self.std_errors).min(Self::CERTIFIED_DIGITS)
    }
}

/// NIST's 11 Statistical Reference Datasets for linear regression.
pub fn nist() -> Vec<Nist> {
    serde_json::from_str(include_str!("../data/nist.json")).expect("the file is well formed")
}
