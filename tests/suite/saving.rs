//! Whatever is saved comes back bit for bit, and whatever is damaged is refused.

use std::path::PathBuf;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use linreg::basis::{Fourier, Functions, Gaussian, Polynomial, Sigmoid, Spline, Terms};
use linreg::kernel::SquaredExponential;
use linreg::{
    Bayesian, Covariance, ElasticNet, FORMAT_VERSION, Fit, GaussianProcess, Lasso, Lms, Minkowski,
    Missing, Nnls, Noise, Ols, OlsFit, Online, Pcr, Posterior, Prior, Ridge, SufficientStats,
    Weighted, Window, backend,
};
use linreg_tests::{Data, grunfeld};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::support::*;

/// Something to do to one value of every kind, given its name and a way to use it.
trait Visit {
    fn visit<T: Serialize + DeserializeOwned>(
        &mut self,
        name: &str,
        value: T,
        using: impl Fn(T) -> linreg::Result<Vec<f64>>,
    );
}

/// Three columns from a formula, so that saved files depend on no generator.
fn data(nrows: usize) -> Data {
    let row =
        |i: usize| [(i * 7 % 11) as f64 / 3.0, 100.0 + (i * i % 13) as f64 / 7.0, (i % 3) as f64];
    let y = (0..nrows).map(|i| row(i)[0] - 2.0 * row(i)[1] + (i * 5 % 17) as f64 / 9.0).collect();
    Data::new((0..nrows).flat_map(row).collect(), y)
}

fn common<E>(fit: &Fit<E>) -> linreg::Result<Vec<f64>> {
    let numbers = [fit.rss(), fit.r_squared(), fit.nobs(), fit.names().concat().len() as f64];
    Ok([fit.coefficients(), &numbers, &fit.predict(&data(4).view())?].concat())
}

fn of_ols(fit: OlsFit) -> linreg::Result<Vec<f64>> {
    let numbers = vec![
        fit.overall_f_test().statistic(),
        fit.to_string().lines().count() as f64,
        fit.predictive(&data(1).view())?[0].scale(),
    ];
    Ok([common(&fit)?, fit.std_errors(), fit.variance_inflation_factors(), numbers].concat())
}

fn of_posterior(mut posterior: Posterior) -> linreg::Result<Vec<f64>> {
    let before = [
        common(&posterior)?,
        posterior.std_devs(),
        vec![posterior.log_evidence(), posterior.effective_dof()],
    ]
    .concat();
    posterior.update(&data(9).view(), &data(9).y)?;
    Ok([before, common(&posterior)?, vec![posterior.predictive(&data(1).view())?[0].scale()]]
        .concat())
}

fn of_online(mut online: Online) -> linreg::Result<Vec<f64>> {
    let mut forecasts = Vec::new();
    for (row, &y) in data(50).rows().zip(&data(50).y) {
        forecasts.push(online.predict_row(row).unwrap_or(f64::NAN));
        online.push(row, y)?;
    }
    Ok([forecasts, online.fit()?.std_errors()].concat())
}

fn visit_all(v: &mut impl Visit) -> linreg::Result<()> {
    let (all, weights) = (data(60), cycling_weights(60));
    let (x, y) = (all.view(), Weighted::precision(&all.y, &weights));
    let terms = Terms::new()
        .basis("a", Spline::natural(3))
        .basis("b", Fourier::new(2.0, 1))
        .categorical("c")
        .interact("a", "c");
    v.visit(
        "ols",
        Ols::new().names(["a", "b", "c"]).basis(terms).covariance(Covariance::Hc3).fit(&x, &y)?,
        of_ols,
    );
    v.visit(
        "ols-aliased",
        Ols::new().basis(Polynomial::new(3).with_interactions()).fit(&x, &y)?,
        of_ols,
    );
    v.visit("ridge", Ridge::auto().basis(Gaussian::spread(2)).fit(&x, &y)?, |fit| {
        Ok([
            common(&fit)?,
            vec![fit.effective_dof(), fit.curve().map_or(0.0, |curve| curve.best())],
        ]
        .concat())
    });
    v.visit("lasso", Lasso::new(0.1).basis(Sigmoid::spread(2)).fit(&x, &y)?, |fit| common(&fit));
    v.visit("path", ElasticNet::among([1.0, 0.1], 0.5).path(&x, &y)?, |path| {
        Ok([common(&path[0])?, path.lambdas()].concat())
    });
    v.visit("nnls", Nnls::new().fit_many(&x, &y)?, |fits| common(&fits[0]));
    v.visit("pcr", Pcr::new(2).fit(&x, &y)?, |fit| {
        Ok([common(&fit)?, fit.explained_variance()].concat())
    });
    v.visit("minkowski", Minkowski::new(1.5).fit(&x, &y)?, |fit| {
        Ok([common(&fit)?, vec![fit.total_loss()]].concat())
    });
    v.visit("lms", Lms::new().in_order().epochs(3).fit(&x, &y)?, |mut fit| {
        let before = common(&fit)?;
        fit.update(&x, &all.y)?;
        Ok([before, common(&fit)?].concat())
    });

    v.visit("posterior", Bayesian::new().fit(&x, &y)?, of_posterior);
    let prior = Prior::gaussian(&[0.0; 4], &linreg::Matrix::identity(4))?;
    v.visit(
        "prior",
        Bayesian::new().prior(prior).noise(Noise::gamma(2.0, 1.0)).start(3)?,
        of_posterior,
    );
    let wide = Bayesian::new()
        .prior(Prior::isotropic(1.0))
        .noise(Noise::precision(4.0))
        .basis(Gaussian::spread(45));
    v.visit("posterior-wide", wide.fit(&data(3).view(), &data(3).y)?, of_posterior);
    let process = GaussianProcess::new(SquaredExponential::new(1.0, 2.0))
        .tune(false)
        .noise(Noise::precision(9.0));
    v.visit("process", process.fit(&x, &y)?, |fit| {
        Ok([fit.predict(&x)?, vec![fit.log_evidence()]].concat())
    });

    let mut stats = SufficientStats::new().basis(Polynomial::new(2)).missing(Missing::Drop);
    (0..9).try_for_each(|_| stats.forget(0.99).and(stats.add(&x, &y)))?;
    v.visit("stats", stats, |mut stats| {
        stats.add(&x, &y).and_then(|()| of_ols(Ols::new().fit_stats(&stats)?))
    });
    for (name, window) in
        [("online-last", Window::last(37)), ("online-half-life", Window::half_life(20.0))]
    {
        let mut online = Ols::new().missing(Missing::Drop).online(3, window)?;
        all.rows().zip(&all.y).try_for_each(|(row, &y)| online.push(row, y))?;
        online.push(&[f64::NAN; 3], 1.0)?;
        v.visit(name, online, of_online);
    }
    Ok(())
}

struct RoundTrip;

impl Visit for RoundTrip {
    fn visit<T: Serialize + DeserializeOwned>(
        &mut self,
        name: &str,
        value: T,
        using: impl Fn(T) -> linreg::Result<Vec<f64>>,
    ) {
        let bits =
            |value: T| using(value).unwrap().into_iter().map(f64::to_bits).collect::<Vec<_>>();
        let (json, binary) =
            (serde_json::to_string(&value).unwrap(), postcard::to_stdvec(&value).unwrap());
        let truth = bits(value);
        for loaded in
            [serde_json::from_str::<T>(&json).unwrap(), postcard::from_bytes(&binary).unwrap()]
        {
            assert!(
                serde_json::to_string(&loaded).unwrap() == json && bits(loaded) == truth,
                "{name}"
            );
        }
        assert!(
            postcard::from_bytes::<T>(&binary[..binary.len() - 1]).is_err()
                && serde_json::from_str::<T>(&json[..json.len() / 2]).is_err()
        );
    }
}

#[test]
fn every_kind_comes_back_bit_for_bit() {
    visit_all(&mut RoundTrip).unwrap();
    let panel = grunfeld();
    let fit = Ols::new()
        .basis(Terms::new().categorical("firm").linear("value"))
        .fit(&panel.table(), &panel.invest)
        .unwrap();
    RoundTrip.visit("text", fit, |fit| fit.predict(&panel.table()));
    let tuned = GaussianProcess::new(SquaredExponential::new(1.0, 2.0)).fit(&X, &Y).unwrap();
    RoundTrip.visit(
        "tuned",
        tuned,
        |fit| Ok([fit.predict(&W)?, vec![fit.log_evidence()]].concat()),
    );
    RoundTrip.visit("empty", SufficientStats::new().basis(Spline::natural(3)), |mut stats| {
        stats.add(&X, &Y).map(|()| vec![stats.nobs()])
    });
}

fn saved_file(version: u32, name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "data", "saved", &format!("v{version}"), &format!("{name}.json")]
        .iter()
        .collect()
}

struct OpenOld;

impl Visit for OpenOld {
    fn visit<T: Serialize + DeserializeOwned>(
        &mut self,
        name: &str,
        _: T,
        using: impl Fn(T) -> linreg::Result<Vec<f64>>,
    ) {
        for version in 1..=FORMAT_VERSION {
            let (value, then): (T, Vec<Option<f64>>) =
                serde_json::from_slice(&std::fs::read(saved_file(version, name)).unwrap()).unwrap();
            let now = using(value).unwrap();
            assert_eq!(now.len(), then.len());
            for (now, then) in now.into_iter().zip(then) {
                assert!(
                    then.map_or(!now.is_finite(), |then| (now - then).abs()
                        <= 1e-8 * (1.0 + then.abs())),
                    "{name}: {now} {then:?}"
                );
            }
        }
    }
}

#[test]
fn files_of_every_version_give_what_they_gave_when_saved() {
    visit_all(&mut OpenOld).unwrap();
}

struct WriteMissing;

impl Visit for WriteMissing {
    fn visit<T: Serialize + DeserializeOwned>(
        &mut self,
        name: &str,
        value: T,
        using: impl Fn(T) -> linreg::Result<Vec<f64>>,
    ) {
        let (path, saved) =
            (saved_file(FORMAT_VERSION, name), serde_json::to_value(&value).unwrap());
        if !path.exists() {
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(
                &path,
                serde_json::to_string(&(saved, using(value).unwrap())).unwrap() + "\n",
            )
            .unwrap();
        }
        assert!(path.is_file());
    }
}

#[test]
#[ignore = "writes the files of a new format version"]
fn write_saved_files() {
    visit_all(&mut WriteMissing).unwrap();
}

/// The envelope with other contents, and a checksum that fits them.
fn resealed(envelope: &Value, change: impl FnOnce(&mut Vec<u8>)) -> Value {
    let (mut envelope, mut bytes) =
        (envelope.clone(), STANDARD.decode(envelope["contents"].as_str().unwrap()).unwrap());
    change(&mut bytes);
    (envelope["checksum"], envelope["contents"]) =
        (crc32fast::hash(&bytes).into(), STANDARD.encode(bytes).into());
    envelope
}

/// Changes one value or list somewhere in a tree, keeping it well formed.
fn mutate(tree: &mut rmpv::Value, rng: &mut Xoshiro256PlusPlus) {
    use rmpv::Value::*;
    fn any<'a, T>(items: &'a mut [T], rng: &mut Xoshiro256PlusPlus) -> &'a mut T {
        &mut items[rng.random_range(0..items.len())]
    }
    match tree {
        Map(fields) if !fields.is_empty() && rng.random_ratio(19, 20) => {
            mutate(&mut any(fields, rng).1, rng)
        }
        Array(items) if !items.is_empty() => match rng.random_range(0..10) {
            0 => items.truncate(rng.random_range(0..items.len())),
            1 => items.extend_from_within(..1),
            _ => mutate(any(items, rng), rng),
        },
        Integer(value) => {
            let near = value.as_i64().unwrap_or(0);
            *tree = (*any(
                &mut [
                    0,
                    -1,
                    near.wrapping_add(1),
                    near.wrapping_sub(1),
                    4000,
                    -4000,
                    i32::MAX.into(),
                    1 << 40,
                    i64::MAX,
                ],
                rng,
            ))
            .into();
        }
        F64(value) => {
            *value = *any(&mut [0.0, -1.0, 5e-324, f64::MAX, f64::INFINITY, f64::NAN], rng)
        }
        Boolean(flag) => *flag = !*flag,
        _ => *tree = Nil,
    }
}

struct Damage(Xoshiro256PlusPlus);

impl Visit for Damage {
    fn visit<T: Serialize + DeserializeOwned>(
        &mut self,
        name: &str,
        value: T,
        using: impl Fn(T) -> linreg::Result<Vec<f64>>,
    ) {
        let saved = serde_json::to_value(&value).unwrap();
        let (mut refused, tries) = (0, if name.ends_with("wide") { 30 } else { seeded(300).cases });
        for _ in (0..tries).filter(|_| saved.is_object()) {
            let damaged = resealed(&saved, |bytes| {
                if self.0.random_ratio(3, 4) {
                    let mut tree = rmpv::decode::read_value(&mut &bytes[..]).unwrap();
                    (0..self.0.random_range(1..3)).for_each(|_| mutate(&mut tree, &mut self.0));
                    bytes.clear();
                    return rmpv::encode::write_value(bytes, &tree).unwrap();
                }
                let at = self.0.random_range(0..bytes.len());
                bytes[at] =
                    if self.0.random() { self.0.random() } else { bytes[at].wrapping_add(1) };
            });
            // It may load, with another number in it, but must not panic.
            refused += u32::from(serde_json::from_value(damaged).map(&using).is_err());
        }
        assert!(refused > 0 || !saved.is_object(), "{name}");
    }
}

#[test]
fn contents_that_were_tampered_with_never_panic() {
    visit_all(&mut Damage(Xoshiro256PlusPlus::seed_from_u64(1))).unwrap();
}

#[test]
fn other_backends_load_and_what_cannot_is_named() {
    let fit = Ols::new().backend(backend::Nalgebra).fit(&X, &Y).unwrap();
    let saved = serde_json::to_value(&fit).unwrap();
    let load =
        |value: Value| serde_json::from_value::<OlsFit>(value).map_err(|error| error.to_string());
    let elsewhere = resealed(&saved, |bytes| {
        let at = bytes.windows(8).position(|name| name == b"nalgebra").unwrap();
        bytes[at..at + 8].copy_from_slice(b"unknown!");
    });
    let loaded = load(elsewhere).unwrap();
    assert_eq!((loaded.backend(), loaded.std_errors()), ("faer", fit.std_errors()));
    assert_eq!(
        loaded.with_backend(backend::Nalgebra).backend(),
        load(saved.clone()).unwrap().backend()
    );

    let changed = |field: &str, value: Value| {
        let mut envelope = saved.clone();
        envelope[field] = value;
        load(envelope).unwrap_err()
    };
    assert!(changed("version", 2.into()).starts_with("the model was saved in format version 2"));
    assert!(
        changed("kind", "Posterior".into())
            .contains("is of the kind \"Posterior\"; expected \"OlsFit\"")
    );
    assert!(
        changed("contents", saved["contents"].as_str().unwrap()[..40].into())
            .contains("do not match their checksum")
    );
    let wider = resealed(&saved, |bytes| {
        let at = bytes.windows(6).position(|name| name == b"inputs").unwrap();
        bytes[at + 6] = 2;
    });
    assert!(load(wider).unwrap_err().contains("its parts are inconsistent"));

    let closure = Terms::new().basis(0, Functions::new().of_each("exp", f64::exp));
    let message = serde_json::to_string(&Ols::new().basis(closure).fit(&X, &Y).unwrap())
        .unwrap_err()
        .to_string();
    assert!(
        message.starts_with("the basis Functions([\"exp\"]) cannot be saved, because it is code"),
        "{message}"
    );
    assert!(
        serde_json::to_string(&Lms::new().schedule(|_| 0.01).fit(&X, &Y).unwrap())
            .unwrap_err()
            .to_string()
            .starts_with("a schedule cannot be saved")
    );
}
