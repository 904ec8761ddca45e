//! Rows, ids and types mean what the caller meant.

use std::ops::Range;

use linreg::basis::{Basis, Block, Functions, Terms};
use linreg::{
    Covariance, Folds, KnownTruth, Lasso, MatrixView, Missing, NamedColumns, Ols, OlsFit,
    SufficientStats, Weighted, Window,
};
use linreg_tests::Draws;
use serde::{Deserialize, Serialize};

use crate::support::*;

#[test]
fn none_among_ids_is_a_missing_value() {
    let (data, weights) = (Draws::new(1).linear(60, &[1.0]), cycling_weights(60));
    let ids: Vec<Option<usize>> = (0..60).map(|i| (i % 9 != 2).then_some(i % 6)).collect();
    let kept: Vec<usize> = (0..60).filter(|&i| ids[i].is_some()).collect();
    let (some, some_weights, some_ids) =
        (data.subset(&kept), pick(&weights, &kept), ids.iter().flatten().collect::<Vec<_>>());
    let (y, some_y) =
        (Weighted::precision(&data.y, &weights), Weighted::precision(&some.y, &some_weights));

    let strict = Ols::new().covariance(Covariance::cluster(&ids));
    assert_says(strict.fit(&data.x, &y), "ids[2] is missing");
    assert_says(
        Ols::new().fit_groups(&data.x, &y, &ids.iter().collect::<Vec<_>>()),
        "keys[2] is missing",
    );
    let dropping = Ols::new().missing(Missing::Drop);
    assert_eq!(dropping.fit_groups(&data.x, &y, &ids).unwrap().len(), 6);
    let (folds, some_folds) = (Folds::grouped(&ids, 3), Folds::grouped(&some_ids, 3));
    assert_eq!(
        dropping.cross_validate(&data.x, &y, &folds),
        dropping.cross_validate(&some.x, &some_y, &some_folds)
    );
    assert_eq!(
        Lasso::auto().missing(Missing::Drop).folds(folds).fit(&data.x, &y).unwrap().nobs(),
        kept.len() as f64
    );

    let (model, whole) =
        (strict.missing(Missing::Drop), Ols::new().covariance(Covariance::cluster(&some_ids)));
    let (fit, truth) = (model.fit(&data.x, &y).unwrap(), whole.fit(&some.x, &some_y).unwrap());
    assert_close(&fit.std_errors(), &truth.std_errors());
    let influence = fit.influence(&data.x, &y).unwrap();
    assert!(influence.leverage()[2].is_nan());
    assert_close(
        &pick(influence.cooks_distance(), &kept),
        truth.influence(&some.x, &some_y).unwrap().cooks_distance(),
    );
    assert_close(
        &pick(&fit.loo_residuals(&data.x, &y).unwrap(), &kept),
        &truth.loo_residuals(&some.x, &some_y).unwrap(),
    );
    assert_close(
        &[
            fit.durbin_watson(&data.x, &y).unwrap(),
            fit.breusch_pagan(&data.x, &y).unwrap().statistic(),
        ],
        &[
            truth.durbin_watson(&some.x, &some_y).unwrap(),
            truth.breusch_pagan(&some.x, &some_y).unwrap().statistic(),
        ],
    );
    assert!(fit.influence(&some.x, &some_y).is_ok());
    assert_eq!(model.bootstrap(&data.x, &y, 20, 1), whole.bootstrap(&some.x, &some_y, 20, 1));
    assert_close(
        &model.learning_curve(&data.x, &y, &X, &Y, &[60]).unwrap().test_errors,
        &whole.learning_curve(&some.x, &some_y, &X, &Y, &[kept.len()]).unwrap().test_errors,
    );
    let variance = |x: &[f64], model: &Ols| {
        KnownTruth::new(x, &X, |row| row[0], 1.0).unwrap().closed_form(model).unwrap().variance
    };
    assert_close(&[variance(&data.x, &model)], &[variance(&some.x, &whole)]);
}

#[test]
fn long_ids_are_exact_levels() {
    let ids: Vec<u64> = (0..6).map(|i| u64::MAX - i / 2).collect();
    let x = [0.0, 1.0, 0.0, 1.0, 0.0, f64::NAN];
    let table = NamedColumns::new().numbers("id", &ids).numbers("x", &x);
    let model = Ols::new().missing(Missing::Drop);
    let fit = model
        .clone()
        .basis(Terms::new().categorical("id").linear("x"))
        .fit(&table, &[30, 32, 20, 22, 10, 0])
        .unwrap();
    assert_eq!(fit.names()[2], "id[18446744073709551615]");
    assert_close(fit.coefficients(), &[10.0, 10.0, 20.0, 2.0]);
    assert!(
        model
            .basis(Terms::new().linear("id"))
            .fit(&table, &ids)
            .unwrap_err()
            .to_string()
            .contains("cannot hold exactly")
    );
}

#[test]
fn each_column_has_its_own_rounding_unit() {
    let data = Draws::new(1).linear(200, &[1.0]);
    let celsius: Vec<f32> = data.x.iter().map(|x| (15.0 + 8.0 * x) as f32).collect();
    let fahrenheit: Vec<f32> = celsius.iter().map(|c| 1.8 * c + 32.0).collect();
    let (day, kind): (Vec<i32>, Vec<i32>) =
        (0..200).map(|i| (2_000_000_000 + i % 7, i % 3)).unzip();
    let table = NamedColumns::new()
        .numbers("c", &celsius)
        .numbers("f", &fahrenheit)
        .numbers("day", &day)
        .numbers("kind", &kind);
    let terms = Terms::new().linear("c").linear("f").linear("day").categorical("kind");
    let mut stats = SufficientStats::new();
    (0..3).for_each(|_| stats.add(&table, &data.y).unwrap());
    let fits = [
        Ols::new().fit(&table, &data.y),
        Ols::new().basis(terms).fit(&table, &data.y),
        Ols::new().fit_stats(&stats),
    ];
    for fit in fits.map(Result::unwrap) {
        assert!(fit.aliased().ends_with(&["c", "f"]), "{fit}");
    }
    let rolling = Ols::new().fit_rolling(&table, &data.y, Window::last(50)).unwrap();
    assert!(rolling.coefficients(199).unwrap()[1].abs() < 1.0);
}

#[test]
fn only_a_column_in_use_needs_a_name_of_its_own() {
    let table = NamedColumns::new()
        .numbers("x", &X)
        .numbers("note", &W)
        .numbers("note", &Y)
        .numbers("intercept", &W);
    let fit = Ols::new().basis(Terms::new().linear("x")).fit(&table, &Y).unwrap();
    let fit: OlsFit = serde_json::from_str(&serde_json::to_string(&fit).unwrap()).unwrap();
    assert_close(&fit.predict(&table).unwrap()[..1], &[1.4]);
    assert_says(
        Ols::new().basis(Terms::new().linear("note")).fit(&table, &Y),
        "column \"note\" occurs twice",
    );
    assert_says(fit.predict(&table.numbers("x", &W)), "column \"x\" occurs twice");
}

/// A power that `Debug` does not show.
struct Power(f64);

impl std::fmt::Debug for Power {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Power")
    }
}

impl Basis for Power {
    fn width(&self, _: usize) -> usize {
        1
    }
    fn name(&self, _: usize, _: &dyn Fn(usize) -> String) -> String {
        "power".into()
    }
    fn expand(&self, x: &MatrixView, rows: Range<usize>, _: Range<usize>, out: &mut Block) {
        out.copy_input(x, rows, 0, 0).iter_mut().for_each(|value| *value = value.powf(self.0));
    }
}

#[test]
fn summaries_merge_only_if_their_bases_are_known_to_be_the_same() {
    let merge = |[mut first, mut second]: [SufficientStats; 2]| {
        first.add(&X, &Y).and(second.add(&W, &Y)).unwrap();
        first.merge(&second)
    };
    let of = SufficientStats::new;
    let power = |power: f64| Functions::new().of_each("power", move |x| x.powf(power));
    for pair in [
        [2.0, 3.0].map(|power| of().basis(Power(power))),
        [2.0, 3.0].map(|power| of().basis(Terms::new().basis(0, Power(power)))),
        [2.0, 3.0].map(|own| of().basis(power(own))),
        [
            of().basis(Functions::new().of_each("f", f64::sin)),
            of().basis(Functions::new().of_each("f", f64::cos)),
        ],
    ] {
        assert_says(merge(pair), "the other summary has a basis that is not known to be the same");
    }
    let (shared, closure) = (of().basis(Terms::new().basis(0, Power(2.0))), power(2.0));
    merge([shared.clone(), shared]).unwrap();
    merge([closure.clone(), closure].map(|basis| of().basis(basis))).unwrap();
    merge([(); 2].map(|()| of().basis(Functions::new().of_each("f", f64::sin)))).unwrap();
}

#[test]
fn a_fit_loads_inside_any_serde_container() {
    #[derive(Serialize, Deserialize)]
    #[serde(tag = "type")]
    enum Tagged {
        Line { fit: OlsFit },
    }
    #[derive(Serialize, Deserialize)]
    #[serde(untagged)]
    enum Untagged {
        Line(OlsFit),
    }
    #[derive(Serialize, Deserialize)]
    struct Flattened {
        #[serde(flatten)]
        fit: OlsFit,
    }
    fn again<T: Serialize + serde::de::DeserializeOwned>(value: T) -> T {
        let value: T = rmp_serde::from_slice(&rmp_serde::to_vec_named(&value).unwrap()).unwrap();
        serde_json::from_str(&serde_json::to_string(&value).unwrap()).unwrap()
    }
    let fit = Ols::new().fit(&X, &Y).unwrap();
    let Tagged::Line { fit } = again(Tagged::Line { fit });
    let Untagged::Line(fit) = again(Untagged::Line(fit));
    assert_close(again(Flattened { fit }).fit.coefficients(), &[1.4, 0.8]);
}
