//! The comparison on the user's own file.

use std::time::Duration;

use anyhow::{Context, Result};
use linreg::{Ols, OlsFit};
use linreg_benches::label;
use linreg_tests::{Data, METHODS, correct_digits};
use serde::Serialize;

use crate::own_file::OwnFile;
use crate::peers::Peers;
use crate::section::{Section, digits, row};
use crate::speed::{self, Race};

#[derive(Serialize)]
pub struct Results {
    target: String,
    rows_dropped: usize,
    /// These three are the default fit's. An undefined standard error is null.
    names: Vec<String>,
    coefficients: Vec<f64>,
    std_errors: Vec<f64>,
    fits: Vec<Outcome>,
    pub race: Race,
    #[serde(skip)]
    printed: String,
}

#[derive(Default, Serialize)]
struct Outcome {
    name: String,
    coefficients: Option<Vec<f64>>,
    reported_digits: Option<f64>,
    route: Option<String>,
    error: Option<String>,
}

impl Outcome {
    fn of(name: String, fit: linreg::Result<OlsFit>) -> Self {
        match fit.map(|fit| (fit.coefficients().to_vec(), fit.accuracy())) {
            Ok((coefficients, accuracy)) => Self {
                name,
                coefficients: Some(coefficients),
                reported_digits: Some(accuracy.digits),
                route: Some(accuracy.route.to_string()),
                error: None,
            },
            Err(error) => Self { name, error: Some(error.to_string()), ..Self::default() },
        }
    }
}

pub fn compare(table: OwnFile, peers: &mut Peers) -> Result<Results> {
    eprintln!("Fitting {} rows and {} columns", table.y.len(), table.x.ncols());
    let (x, terms) = (&table.x, table.terms());
    let model = terms.map_or_else(Ols::new, |terms| Ols::new().basis(terms));
    let fit = model.fit(x, &table.y).context("cannot fit the file")?;

    let mut fits = Vec::new();
    for backend in linreg::backend::available() {
        let by = |method| model.clone().backend(&backend).method(method).fit(x, &table.y);
        fits.extend(METHODS.map(|method| Outcome::of(label(&backend, method), by(method))));
    }
    // Peers and timings take the design with its indicators written out.
    let data = Data::new(fit.design_matrix(x)?.transpose().as_slice().to_vec(), table.y.clone());
    let of_peers = peers.fit(&data, true, Duration::ZERO)?.into_iter();
    fits.extend(of_peers.map(|fit| Outcome {
        name: fit.name,
        coefficients: fit.coefficients,
        ..Outcome::default()
    }));

    eprintln!("Timing");
    Ok(Results {
        target: table.target.clone(),
        rows_dropped: table.rows_dropped,
        names: fit.names().to_vec(),
        coefficients: fit.coefficients().to_vec(),
        std_errors: fit.std_errors(),
        fits,
        race: Race::with_peers(&data, Duration::from_millis(300), peers)?,
        printed: fit.to_string(),
    })
}

impl Results {
    pub fn sections(&self) -> Vec<Section> {
        let dropped = (self.rows_dropped > 0)
            .then(|| format!("Rows left out for a missing value: {}.", self.rows_dropped));
        let title = format!("The fit of {:?}", self.target);
        let fit = Section {
            verbatim: Some(self.printed.clone()),
            ..Section::new(&title).paragraphs(dropped)
        };
        let rows = self.fits.iter().map(|outcome| {
            let agreement = outcome
                .coefficients
                .as_ref()
                .map(|found| correct_digits(found, &self.coefficients));
            let reported = outcome.reported_digits.map(|reported| digits(Some(reported)));
            row(
                &outcome.name,
                [
                    digits(agreement),
                    reported.unwrap_or_default(),
                    outcome.route.clone().unwrap_or_default(),
                ],
            )
        });
        let agreement = Section::new("Agreement")
            .paragraphs(["Digits that the worst coefficient has in common with the fit above, and the digits that each fit vouches for."])
            .table(["", "in common", "reported", "route"], rows);
        vec![
            fit,
            agreement,
            speed::table(
                Section::new("Time").paragraphs([speed::METHOD]),
                std::slice::from_ref(&self.race),
            ),
        ]
    }
}
