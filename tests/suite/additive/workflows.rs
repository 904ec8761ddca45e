//! Additive models under summaries, weights, missing values, groups, folds, draws and comparisons.

use linreg::{
    Additive, AdditiveFit, AnyFit, Comparison, Folds, Formula, Missing, NamedColumns,
    SufficientStats, Weighted,
};
use linreg_io::Table;

use super::{Draws, fit, numbers, read, rms};
use crate::support::*;

const RICH: &str = "y ~ u + s(x, k = 10) + (1 + u | z) + (1 | g/month)";

/// The numbers that two fits of one model should share.
fn figures(fit: &AdditiveFit, data: &Table) -> Vec<f64> {
    let predicted = fit
        .predictive(data)
        .unwrap()
        .into_iter()
        .flat_map(|own| [own.mean(), own.mean_interval(0.9).unwrap().1]);
    let levels =
        fit.level_effects("z").unwrap().into_iter().flat_map(|own| [own.estimate, own.std_error]);
    let totals = [
        fit.noise_sd(),
        fit.effective_dof() / 100.0,
        fit.log_likelihood() / 100.0,
        fit.rss() / 100.0,
        fit.smooths()[0].statistic / 100.0,
    ];
    fit.std_errors().into_iter().chain(totals).chain(levels).chain(predicted).collect()
}

/// A summary keeps every level in its Gram matrix, so this also checks the elimination of levels.
#[test]
fn a_summary_gives_the_fit_of_its_rows() {
    let data = read("even.csv");
    for model in
        on_each_backend(Additive::new()).into_iter().chain([Additive::new().maximum_likelihood()])
    {
        let truth = fit(model.clone(), RICH, &data, None);
        let mut stats = SufficientStats::new().formula(truth.formula().unwrap());
        for half in [0, 1] {
            let batch = data.filter(|row| row % 2 == half);
            stats.add(&batch, numbers(&batch, "y")).unwrap();
        }
        let [found, truth] =
            [model.fit_stats(&stats).unwrap(), truth].map(|fit| figures(&fit, &data));
        assert_near(&found, &truth, 1e-5);
    }
}

#[test]
fn counts_are_repeated_rows_and_missing_rows_are_absent_ones() {
    let (data, formula) = (read("even.csv"), Formula::new(RICH).unwrap());
    let model = Additive::new().formula(&formula);
    let (y, counts) = (numbers(&data, "y"), numbers(&data, "w"));
    let repeated = data
        .pick_rows(&Vec::from_iter((0..300).flat_map(|row| vec![row; counts[row] as usize])))
        .unwrap();
    let counted = model.fit(&data, &Weighted::counts(y, counts)).unwrap();
    assert_near(
        &figures(&counted, &data),
        &figures(&fit(Additive::new(), RICH, &repeated, None), &data),
        1e-5,
    );

    let with_gaps =
        Vec::from_iter((0..300).map(|row| if row % 7 == 3 { f64::NAN } else { y[row] }));
    let dropped = model.missing(Missing::Drop).fit(&data, &with_gaps).unwrap();
    let fewer = fit(Additive::new(), RICH, &data.filter(|row| row % 7 != 3), None);
    assert_near(&figures(&dropped, &data), &figures(&fewer, &data), 1e-5);
    assert!(dropped.to_string().contains("257 observations (43 rows left out"));
}

/// With equal sigmas, the REML estimate of a meta-analysis is the variance less σ².
#[test]
fn known_sigmas_allow_a_level_for_each_row() {
    let (y, studies) =
        ([1.0, 4.0, 2.0, 8.0, 5.0], NamedColumns::new().text("study", &["a", "b", "c", "d", "e"]));
    let model = Additive::new().formula(&Formula::new("~ (1 | study)").unwrap());
    let fit = model.fit(&studies, &Weighted::sigmas(&y, &[2.0; 5])).unwrap();
    assert_digits(
        &[fit.random_terms()[0].std_devs[0].powi(2), fit.std_errors()[0].powi(2), fit.noise_sd()],
        &[3.5, 1.5, 1.0],
        5.0,
    );
}

#[test]
fn folds_and_groups_are_fresh_fits_whose_smooths_may_grow() {
    let (data, folds) = (read("wiggly.csv"), Folds::shuffled(3, 1));
    let (model, y) = (
        Additive::new().formula(&Formula::new("y ~ s(x) + (1 | g)").unwrap()),
        numbers(&data, "y"),
    );
    let error = |(training, test): (Vec<usize>, Vec<usize>)| {
        let fit = model.fit(&data.pick_rows(&training).unwrap(), &pick(y, &training)).unwrap();
        assert!(fit.smooths()[0].knots[0] > 20);
        rms(&fit.predict(&data.pick_rows(&test).unwrap()).unwrap(), &pick(y, &test)).powi(2)
    };
    let truth = Vec::from_iter(folds.split(y.len()).unwrap().into_iter().map(error));
    assert_digits(&model.cross_validate(&data, y, &folds).unwrap().fold_errors, &truth, 6.0);
    let curve = model.learning_curve(&data, y, &data, y, &[300, 600]).unwrap();
    assert_digits(&curve.test_errors[1..], &curve.training_errors[1..], 10.0);

    let is_odd = Vec::from_iter((0..y.len()).map(|row| row % 2 == 1));
    for (odd, group) in model.fit_groups(&data, y, &is_odd).unwrap() {
        let rows = data.filter(|row| is_odd[row] == odd);
        assert!(
            rms(
                &group.unwrap().predict(&rows).unwrap(),
                &model.fit(&rows, numbers(&rows, "y")).unwrap().predict(&rows).unwrap()
            ) < 0.01
        );
    }
}

#[test]
fn a_saved_fit_gives_the_same_bits() {
    let data = read("even.csv");
    let fit = fit(Additive::new(), RICH, &data, None);
    let AnyFit::Additive(loaded) =
        serde_json::from_str(&serde_json::to_string(&fit).unwrap()).unwrap()
    else {
        panic!()
    };
    assert_eq!(
        (figures(&loaded, &data), loaded.to_string()),
        (figures(&fit, &data), fit.to_string())
    );
}

#[test]
fn draws_have_the_predictive_moments_and_a_new_group_shares_its_effect() {
    let fit =
        fit(Additive::new(), "Reaction ~ Days + (Days | Subject)", &read("sleepstudy.csv"), None);
    let rows = NamedColumns::new()
        .numbers("Days", &[2, 9, 5, 5, 5])
        .numbers("Subject", &[308, 309, 1, 1, 2]);
    let draws = fit.sample_curves(&mut Draws::new(7).0, 20_000, &rows).unwrap();
    for (drawn, predicted) in draws.columns().zip(fit.predictive(&rows).unwrap()) {
        let error = rms(drawn, &vec![predicted.mean(); drawn.len()]);
        let scale = predicted.with_sigma(0.0).scale();
        assert!((error / scale - 1.0).abs() < 0.03, "{error}, {scale}");
    }
    assert!(draws.column(2) == draws.column(3) && draws.column(3) != draws.column(4));
}

#[test]
fn a_comparison_finds_the_true_terms_in_any_units() {
    let mut draws = Draws::new(8);
    let (x, noise, groups) =
        (draws.uniform(200), draws.normal(200), Vec::from_iter((0..200).map(|row| row % 10)));
    let y = draws.noisy(200, 0.3, |row| (5.0 * x[row]).sin() + f64::from(groups[row] % 3));
    let formulas = ["y ~ x + (1 | g)", "y ~ s(x)", "y ~ s(x) + (1 | g)", "y ~ z + s(x) + (1 | g)"];
    let probabilities = [1.0, 1e-9].map(|unit| {
        let z = Vec::from_iter(noise.iter().map(|own| own * unit));
        let data = NamedColumns::new()
            .numbers("x", &x)
            .numbers("z", &z)
            .numbers("g", &groups)
            .numbers("y", &y);
        let models = Comparison::of(
            formulas.map(|formula| Additive::new().fit_formula(formula, &data).unwrap()),
        )
        .unwrap();
        assert_eq!((models.best(), models.predictive(&data).unwrap().len()), (2, 200));
        models.probabilities().to_vec()
    });
    assert_near(&probabilities[0], &probabilities[1], 1e-6);
    let data = read("even.csv");
    let other_targets =
        ["y ~ s(x)", "u ~ s(x)"].map(|formula| fit(Additive::new(), formula, &data, None));
    assert!(Comparison::of(other_targets).is_err());
}

#[test]
fn the_printed_fit_has_each_kind_of_term() {
    let printed =
        fit(Additive::new(), "y ~ u + I(2 * u) + s(x) + (u | g)", &read("even.csv"), None)
            .to_string();
    for part in [
        "by REML",
        "aliased: depends on u",
        "\ns(x) ",
        "\nintercept | g ",
        "\nu | g ",
        "correlation of intercept and u | g",
    ] {
        assert!(printed.contains(part), "{printed}");
    }
    assert!(!printed.contains("random(g)") && !printed.contains("s(x)[1]"), "{printed}");
}
