//! Models and fits whose kind is chosen at run time do what the typed ones do.

use std::sync::Arc;

use linreg::basis::{Basis, Polynomial, Spline};
use linreg::kernel::{AnyKernel, Linear, Matern52, Periodic, Product, Sum};
use linreg::{
    AnyFit, AnyModel, Bayesian, Covariance, ElasticNet, Folds, GaussianProcess, Lasso, Lms, Method,
    Minkowski, Missing, NamedColumns, Nnls, Noise, Ols, Pcr, Prior, ProcessFit, Ridge,
};
use linreg_tests::diabetes;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::support::*;

fn reloaded<T: DeserializeOwned>(value: &impl Serialize) -> T {
    let from_bytes: T = postcard::from_bytes(&postcard::to_stdvec(value).unwrap()).unwrap();
    serde_json::from_value::<T>(serde_json::to_value(value).unwrap()).map(|_| from_bytes).unwrap()
}

fn columns(nrows: usize) -> (Vec<[f64; 2]>, Vec<f64>) {
    let data = diabetes();
    (data.rows().take(nrows).map(|row| [row[2], row[3]]).collect(), data.y[..nrows].to_vec())
}

#[test]
fn every_kind_fits_alike_when_it_is_erased_saved_and_loaded() {
    let (x, y) = columns(40);
    let (ids, folds): (Vec<usize>, _) = ((0..40).map(|i| i % 8).collect(), Folds::shuffled(3, 2));
    macro_rules! check {
        ($($model:expr),*) => {$(
            let typed = $model.names(["bmi", "bp"]);
            let (model, truth): (AnyModel, _) = (reloaded(&typed), typed.fit(&x, &y).unwrap());
            assert_eq!(model.to_string(), typed.to_string());
            for fit in [model.fit(&x, &y).unwrap(), reloaded::<AnyFit>(&truth)] {
                assert_eq!(fit.predict(&x), truth.predict(&x));
                assert_eq!(fit.to_string(), truth.to_string());
            }
            assert_eq!(model.cross_validate(&x, &y, &folds), typed.cross_validate(&x, &y, &folds));
            let halves: Vec<bool> = (0..40).map(|i| i < 20).collect();
            let first = model.fit_groups(&x, &y, &halves).unwrap().remove(0).1.unwrap();
            assert_eq!(first.predict(&x), typed.fit_groups(&x, &y, &halves).unwrap().remove(0).1.unwrap().predict(&x));
        )*};
    }
    check!(
        Ols::new()
            .covariance(Covariance::two_way_cluster(&ids, &Vec::from_iter((0..40).map(|i| i % 5)))),
        Ols::new().method(Method::Qr).intercept(false).missing(Missing::Drop),
        Ridge::auto().generalized().basis(Spline::natural(3)),
        Lasso::auto().folds(Folds::grouped(&ids, 2)).one_standard_error(),
        ElasticNet::among([3.0, 0.1], 0.4).penalty_factors([1.0, 0.0]),
        Nnls::new(),
        Pcr::new(1).standardize(false),
        Minkowski::new(1.0),
        Lms::new().epochs(7).shuffle(3),
        Bayesian::new().prior(Prior::isotropic(0.1)).noise(Noise::gamma(2.0, 9.0)),
        GaussianProcess::new(Matern52::new(50.0, 9.0) + Linear::new(1.0)).hold("length")
    );
}

#[test]
fn fits_of_version_1_load_without_their_kind() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/data/saved/v1");
    let mut loaded = 0;
    for file in std::fs::read_dir(folder).unwrap() {
        let bytes = std::fs::read(file.unwrap().path()).unwrap();
        let Ok(saved) = serde_json::from_slice::<serde_json::Value>(&bytes) else { continue };
        let kind = saved[0]["kind"].as_str().unwrap();
        let is_one_fit =
            !["a list", "Online", "SufficientStats"].iter().any(|other| kind.starts_with(other));
        match serde_json::from_value::<AnyFit>(saved[0].clone()) {
            Ok(_) => loaded += 1,
            Err(error) => assert!(
                !is_one_fit && error.to_string().ends_with("expected one fit"),
                "{kind}: {error}"
            ),
        }
    }
    assert!(loaded > 60);
}

#[test]
fn a_kernel_that_was_erased_loads_as_its_own_type_and_as_no_other() {
    let (x, y) = columns(20);
    let kernel = AnyKernel::new(Matern52::new(50.0, 9.0) * Periodic::new(1.0, 2.0, 30.0));
    let fit = GaussianProcess::new(kernel).tune(false).fit(&x, &y).unwrap();
    let typed: ProcessFit<Product<Matern52, Periodic>> = reloaded(&fit);
    assert_eq!((typed.kernel().1.period, typed.predict(&x)), (30.0, fit.predict(&x)));
    let saved = serde_json::to_value(&fit).unwrap();
    assert!(serde_json::from_value::<ProcessFit<Sum<Matern52, Periodic>>>(saved).is_err());
}

#[test]
fn a_process_takes_names_groups_and_folds() {
    let (x, y) = columns(30);
    let model = GaussianProcess::new(Matern52::new(1.0, 1.0)).names(["bmi", "bp"]);
    let fit_to = |rows: &[usize]| {
        model.fit(&rows.iter().map(|&i| x[i]).collect::<Vec<_>>(), &pick(&y, rows)).unwrap()
    };
    let mean_square = |(training, test): (Vec<usize>, Vec<usize>)| {
        let predictions = fit_to(&training).predict(&x).unwrap();
        test.iter().map(|&i| (y[i] - predictions[i]).powi(2)).sum::<f64>() / test.len() as f64
    };
    let folds = Folds::forward(2);
    let truth: Vec<f64> = folds.split(30).unwrap().into_iter().map(mean_square).collect();
    assert_digits(&model.cross_validate(&x, &y, &folds).unwrap().fold_errors, &truth, 10.0);

    let is_odd: Vec<bool> = (0..30).map(|i| i % 2 == 1).collect();
    let odd = model.fit_groups(&x, &y, &is_odd).unwrap().remove(1).1.unwrap();
    let swapped = NamedColumns::new().numbers("bp", &[90.0]).numbers("bmi", &[25.0]);
    let fresh = fit_to(&Vec::from_iter((1..30).step_by(2)));
    assert_eq!(
        (odd.names(), odd.predict(&swapped)),
        (vec!["bmi".into(), "bp".into()], fresh.predict(&[[25.0, 90.0]]))
    );
}

#[test]
fn a_basis_that_was_chosen_at_run_time_is_still_itself() {
    let basis: Arc<dyn Basis> = Arc::new(Polynomial::new(2));
    let fit = reloaded::<AnyModel>(&AnyModel::from(Ols::new()).basis(basis)).fit(&X, &Y).unwrap();
    assert_eq!(fit.names(), ["intercept", "x1", "x1^2"]);
    assert!(matches!(&fit, AnyFit::Ols(fit) if fit.basis::<Polynomial>().is_some()));
    let readable = &serde_json::to_value(&fit).unwrap()["readable"][0];
    assert_eq!(
        *readable,
        serde_json::json!({ "names": fit.names(), "coefficients": fit.coefficients() })
    );
}
