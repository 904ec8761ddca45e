//! Whatever is saved comes back bit for bit, and whatever is damaged is refused.

mod kinds;

use std::path::PathBuf;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use linreg::basis::{Functions, Spline, Terms};
use linreg::kernel::SquaredExponential;
use linreg::{
    Bayesian, FORMAT_VERSION, GaussianProcess, Lms, NamedColumns, Ols, OlsFit, Posterior,
    SufficientStats, Weighted, backend,
};
use linreg_tests::grunfeld;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use self::kinds::{Visit, data, visit_all};
use crate::support::*;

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
        let first = if name.starts_with("v3-") { 3 } else { 1 };
        for version in first..=FORMAT_VERSION {
            let (value, then): (T, Vec<Option<f64>>) =
                serde_json::from_slice(&std::fs::read(saved_file(version, name)).unwrap()).unwrap();
            let now = using(value).unwrap();
            assert_eq!(now.len(), then.len());
            // Version 1 took a chosen α and β as known. These entries are that file's intervals.
            let is_mended =
                |k: usize| (version, name) == (1, "posterior") && matches!(k, 12..16 | 30);
            for (_, (now, then)) in
                now.into_iter().zip(then).enumerate().filter(|(k, _)| !is_mended(*k))
            {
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

#[test]
fn a_posterior_of_version_1_gets_the_mended_intervals() {
    let (loaded, _): (Posterior, Value) =
        serde_json::from_slice(&std::fs::read(saved_file(1, "posterior")).unwrap()).unwrap();
    let (all, weights) = (data(60), cycling_weights(60));
    let fresh = Bayesian::new().fit(&all.view(), &Weighted::precision(&all.y, &weights)).unwrap();
    assert_digits(&loaded.std_devs(), &fresh.std_devs(), 9.0);
}

#[test]
fn a_summary_from_the_sql_of_version_1_opens() {
    let saved = include_bytes!("../../data/saved/v1/linreg_stats.msgpack");
    let mut stats: SufficientStats = rmp_serde::from_slice(saved).unwrap();
    let table = NamedColumns::new().numbers("x", &X).numbers("w", &W);
    let mut fresh = SufficientStats::new();
    fresh.add(&table, &Y).unwrap();
    stats.merge(&fresh).unwrap();
    let fit = Ols::new().fit_stats(&stats).unwrap();
    assert_eq!((fit.nobs(), &fit.names()[1..]), (10.0, &["x", "w"].map(String::from)[..]));
    assert_close(fit.coefficients(), Ols::new().fit(&table, &Y).unwrap().coefficients());
}

#[test]
fn the_files_of_version_1_hold_every_variant_that_it_could_write() {
    const VARIANTS: &str = "Polynomial Gaussian Sigmoid Spline Fourier Terms Given ToLearn Over \
        Quantiles Even Linear Constant Error Drop Name Index Main Interaction Curve Categorical \
        Indicators Precision Counts Sigmas Sampling Plain Whitened Extended Cholesky Qr Svd Free \
        Penalised Absent ByEvidence Isotropic Ard Independent Known Residual Gamma Fixed Nothing \
        Rows Summary Diagonal Full Dense LowRank Shuffled Adaptive Power Last HalfLife Factor";
    let mut contents = String::new();
    for file in std::fs::read_dir(saved_file(1, "").parent().unwrap()).unwrap() {
        let Ok(saved) =
            serde_json::from_slice::<Value>(&std::fs::read(file.unwrap().path()).unwrap())
        else {
            continue;
        };
        let bytes = STANDARD.decode(saved[0]["contents"].as_str().unwrap()).unwrap();
        contents += &rmpv::decode::read_value(&mut &bytes[..]).unwrap().to_string();
    }
    let nested = [
        "\"way\": {\"Plain",
        "\"way\": {\"Whitened",
        "\"way\": \"Extended",
        "\"axes\": [",
        "\"lone_rows\": [[",
    ];
    let quoted = VARIANTS.split_whitespace().map(|variant| format!("\"{variant}\""));
    for wanted in quoted.chain(nested.map(String::from)) {
        assert!(contents.contains(&wanted), "{wanted}");
    }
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
    assert!(changed("version", 99.into()).starts_with("the model was saved in format version 99"));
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
