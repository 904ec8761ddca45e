//! Additive models with a family under weights, missing values, groups, folds, draws and comparisons.

use linreg::{
    Additive, AdditiveFit, AnyFit, Comparison, Family, Folds, Link, Missing, NamedColumns, Weighted,
};
use linreg_io::Table;

use super::super::{Draws, numbers, read};
use super::model;
use crate::support::*;

const RICH: &str = "~ trt + s(age, k = 6) + offset(log(base)) + (period | subject)";

/// The numbers that two fits of one model should share.
fn figures(fit: &AdditiveFit, data: &Table) -> Vec<f64> {
    let predicted = fit.mean_predictive(data).unwrap().into_iter();
    let predicted = predicted.flat_map(|own| [own.linear(), own.linear_std_error()]);
    let levels = fit.level_effects("subject").unwrap().into_iter();
    let levels = levels.flat_map(|own| [own.estimate, own.std_error]);
    let totals =
        [fit.effective_dof(), fit.log_likelihood(), fit.rss(), fit.nobs()].map(|own| own / 100.0);
    fit.std_errors()
        .into_iter()
        .chain(totals)
        .chain([fit.dispersion()])
        .chain(levels)
        .chain(predicted)
        .collect()
}

#[test]
fn counts_are_repeated_rows_and_missing_rows_are_absent_ones() {
    let data = read("epil.csv");
    let y = numbers(&data, "y");
    let (counts, rows) = (cycling_weights(y.len()), 0..y.len());
    for family in [Family::poisson(), Family::tweedie(1.3)] {
        let model = model(family, RICH);
        let of_rows =
            |rows: Vec<usize>| model.fit(&data.pick_rows(&rows).unwrap(), &pick(y, &rows)).unwrap();
        let repeated =
            of_rows(rows.clone().flat_map(|row| vec![row; counts[row] as usize]).collect());
        let counted = model.fit(&data, &Weighted::counts(y, &counts)).unwrap();
        assert_near(&figures(&counted, &data), &figures(&repeated, &data), 1e-5);

        let with_gaps =
            Vec::from_iter(rows.clone().map(|row| if row % 7 == 3 { f64::NAN } else { y[row] }));
        let dropped = model.clone().missing(Missing::Drop).fit(&data, &with_gaps).unwrap();
        let fewer = of_rows(rows.clone().filter(|row| row % 7 != 3).collect());
        assert_near(&figures(&dropped, &data), &figures(&fewer, &data), 1e-5);
        assert!(dropped.to_string().contains("202 observations (34 rows left out"), "{dropped}");
    }
}

#[test]
fn successes_and_failures_are_proportions_weighted_by_their_trials() {
    let (data, model) = (read("cbpp.csv"), model(Family::binomial(), "~ period + (1 | herd)"));
    let (shares, sizes) = (numbers(&data, "share"), numbers(&data, "size"));
    let outcome =
        |(share, size): (&f64, &f64)| [share * size, (1.0 - share) * size].map(f64::round);
    let counted = model.fit(&data, &Vec::from_iter(shares.iter().zip(sizes).map(outcome))).unwrap();
    let weighted = model.fit(&data, &Weighted::precision(shares, sizes)).unwrap();
    assert_near(counted.coefficients(), weighted.coefficients(), 1e-7);
    assert_digits(&[counted.log_likelihood()], &[weighted.log_likelihood()], 10.0);
}

#[test]
fn a_saved_fit_and_any_number_of_threads_give_the_same_bits() {
    let data = read("epil.csv");
    for family in [Family::negative_binomial(), Family::tweedie(1.5)] {
        let fit = model(family, RICH).fit(&data, numbers(&data, "y")).unwrap();
        let saved = serde_json::to_string(&fit).unwrap();
        let AnyFit::Additive(loaded) = serde_json::from_str(&saved).unwrap() else { panic!() };
        assert_eq!(
            (figures(&loaded, &data), loaded.to_string(), loaded.family()),
            (figures(&fit, &data), fit.to_string(), fit.family())
        );
    }

    let mut draws = Draws::new(3);
    let (x, effects) = (draws.uniform(40_000), draws.normal(4000));
    let groups = Vec::from_iter((0..40_000).map(|row| row % 4000));
    let y = draws
        .outcomes(&Vec::from_iter(x.iter().zip(&groups).map(|(x, &g)| x + effects[g as usize])));
    let data = NamedColumns::new().numbers("x", &x).numbers("g", &groups);
    let [one, several] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let fit =
            pool.install(|| model(Family::binomial(), "~ x + (1 | g)").fit(&data, &y)).unwrap();
        (fit.coefficients().to_vec(), fit.std_errors(), fit.log_likelihood())
    });
    assert!(one == several);
}

#[test]
fn folds_are_scored_by_deviance_and_groups_are_fresh_fits() {
    let (data, folds) = (read("epil.csv"), Folds::shuffled(3, 1));
    let (model, y) = (model(Family::poisson(), "~ log(base) + (1 | subject)"), numbers(&data, "y"));
    let of_rows =
        |rows: &[usize]| model.fit(&data.pick_rows(rows).unwrap(), &pick(y, rows)).unwrap();
    let error = |(training, test): (Vec<usize>, Vec<usize>)| {
        let means = of_rows(&training).predict(&data.pick_rows(&test).unwrap()).unwrap();
        let deviance = |(y, mean): (f64, f64)| 2.0 * (y * (y.max(1.0) / mean).ln() - y + mean);
        pick(y, &test).into_iter().zip(means).map(deviance).sum::<f64>() / test.len() as f64
    };
    let truth = Vec::from_iter(folds.split(y.len()).unwrap().into_iter().map(error));
    assert_digits(&model.cross_validate(&data, y, &folds).unwrap().fold_errors, &truth, 5.0);

    let is_odd = Vec::from_iter((0..y.len()).map(|row| row % 2 == 1));
    for (odd, group) in model.fit_groups(&data, y, &is_odd).unwrap() {
        let rows = Vec::from_iter((0..y.len()).filter(|&row| is_odd[row] == odd));
        assert_near(
            group.unwrap().ordinary_coefficients(),
            of_rows(&rows).ordinary_coefficients(),
            1e-6,
        );
    }
}

#[test]
fn draws_are_of_the_mean_and_a_new_group_is_the_population() {
    let data = read("bacteria.csv");
    let fit = Additive::new()
        .family(Family::binomial())
        .fit_formula("y ~ week + (1 | ID)", &data)
        .unwrap();
    let rows = NamedColumns::new().numbers("week", &[2, 2]).text("ID", &["X01", "new"]);
    let predicted = fit.mean_predictive(&rows).unwrap();
    let draws = fit.sample_curves(&mut Draws::new(7).0, 20_000, &rows).unwrap();
    for (drawn, predicted) in draws.columns().zip(&predicted) {
        let squares =
            drawn.iter().map(|&own| (Link::Logit.of_mean(own) - predicted.linear()).powi(2));
        let error = (squares.sum::<f64>() / drawn.len() as f64).sqrt();
        assert!(
            (error / predicted.linear_std_error() - 1.0).abs() < 0.03,
            "{error}, {predicted:?}"
        );
    }
    let typical =
        fit.population().mean_predictive(&NamedColumns::new().numbers("week", &[2])).unwrap()[0];
    let of_new = typical.linear_std_error().hypot(fit.random_terms()[0].std_devs[0]);
    assert_digits(
        &[typical.mean(), of_new],
        &[predicted[1].mean(), predicted[1].linear_std_error()],
        10.0,
    );
    assert_eq!(predicted[1].interval(0.95).unwrap(), (0.0, 1.0));
}

#[test]
fn knots_grow_to_follow_a_quick_curve() {
    let mut draws = Draws::new(5);
    let x = draws.uniform(1500);
    let truth = Vec::from_iter(x.iter().map(|x| 2.0 + (90.0 * x).sin()));
    let data = NamedColumns::new().numbers("x", &x);
    let fit = model(Family::poisson(), "~ s(x)").fit(&data, &draws.counts(&truth)).unwrap();
    assert!(fit.smooths()[0].knots[0] > 40, "{fit}");
    assert!(super::super::rms(&fit.predict_linear(&data).unwrap(), &truth) < 0.12);
}

#[test]
fn a_comparison_finds_the_true_terms_and_refuses_unlike_evidence() {
    let mut draws = Draws::new(8);
    let (x, z) = (draws.uniform(300), draws.normal(300));
    let groups = Vec::from_iter((0..300).map(|row| row % 10));
    let y = draws.counts(&Vec::from_iter(
        (0..300).map(|row| (5.0 * x[row]).sin() + f64::from(groups[row] % 3)),
    ));
    let data = NamedColumns::new()
        .numbers("x", &x)
        .numbers("z", &z)
        .numbers("g", &groups)
        .numbers("y", &y);
    let fit = |family, formula| Additive::new().family(family).fit_formula(formula, &data).unwrap();
    let formulas = ["y ~ x + (1 | g)", "y ~ s(x)", "y ~ s(x) + (1 | g)", "y ~ z + s(x) + (1 | g)"];
    let models = Comparison::of(formulas.map(|formula| fit(Family::poisson(), formula))).unwrap();
    assert_eq!(models.best(), 2);
    assert_says(models.predictive(&data), "a fit with a family");

    let beside_poisson = |other| Comparison::of([models.models()[1].clone(), other]);
    assert_eq!(beside_poisson(fit(Family::negative_binomial(), "y ~ s(x)")).unwrap().best(), 1);
    for (other, reason) in [
        (fit(Family::poisson().quasi(), "y ~ s(x)"), "no likelihood"),
        (fit(Family::poisson(), "I(y + 1) ~ s(x)"), "same targets"),
        (Additive::new().fit_formula("y ~ s(x)", &data).unwrap(), "different scales"),
    ] {
        let message = beside_poisson(other).unwrap_err().to_string();
        assert!(message.contains(reason), "{message}");
    }
}

#[test]
fn the_printed_fit_has_the_tests_of_its_family() {
    let data = read("epil.csv");
    for (family, parts) in [
        (Family::poisson(), ["Poisson, log link; strengths by REML", " z ", "χ²", "dispersion 1"]),
        (Family::negative_binomial(), ["negative binomial", " z ", "; θ ", "REML log-likelihood"]),
        (Family::poisson().quasi(), ["quasi-Poisson", " t ", " F ", "by Pearson's χ²"]),
    ] {
        let fit = model(family, RICH).fit(&data, numbers(&data, "y")).unwrap();
        let printed = fit.to_string();
        assert!(parts.iter().all(|part| printed.contains(part)), "{printed}");
        assert!(!printed.contains("NaN") && !printed.contains("Satterthwaite"), "{printed}");
        assert!(fit.table().caption().contains(parts[0].split(';').next().unwrap()));
    }
}
