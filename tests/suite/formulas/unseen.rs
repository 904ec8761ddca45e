//! Predictions and scores at levels that a fit has not seen.

use linreg::basis::Terms;
use linreg::{Bayesian, Folds, Formula, Missing, NamedColumns, Ols, Ridge, Unseen};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use super::*;
use crate::support::*;

const FORMULA: &str = "y ~ g * poly(x, 2) + h:v + offset(k)";

#[test]
fn an_unseen_level_is_an_error_or_nan_or_the_average() {
    let new = sample().rows(5..8);
    for model in on_each_backend(Ols::new()) {
        let fit = model.fit_formula(FORMULA, &complete().table()).unwrap();
        assert_says(
            fit.predict(&new.table()),
            r#"column "g" is "centre" at row 1; expected a level"#,
        );
        let at = |level: &str| {
            let g = vec![new.g[0].clone(), level.to_owned(), new.g[2].clone()];
            fit.predict(&Sample { g, ..new.clone() }.table()).unwrap()
        };
        let known = ["east", "north", "west"].map(at);
        let expected = |middle: f64| [known[0][0], middle, known[0][2]];
        let mean = known.iter().map(|own| own[1]).sum::<f64>() / 3.0;
        for (rule, truth) in [(Unseen::Nan, expected(f64::NAN)), (Unseen::Average, expected(mean))]
        {
            let saved = serde_json::to_string(&fit.clone().with_unseen(rule)).unwrap();
            let fit: linreg::OlsFit = serde_json::from_str(&saved).unwrap();
            assert_near(&fit.predict(&new.table()).unwrap(), &truth, 1e-12);
            let distributions = fit.predictive(&new.table()).unwrap();
            assert_near(&Vec::from_iter(distributions.iter().map(|own| own.mean())), &truth, 1e-12);
        }
    }
}

#[test]
fn terms_and_single_rows_and_other_models_follow_the_rule() {
    let (x, y) = ([1.0, 1.0, 2.0, 2.0, 5.0, 5.0], [1.0, 3.0, 10.0, 12.0, 4.0, 6.0]);
    let terms = || Terms::new().categorical(0);
    let fit = Ols::new().basis(terms()).unseen(Unseen::Average).fit(&x, &y).unwrap();
    assert_digits(&[fit.predict_row(&[3.0]).unwrap()], &[6.0], 13.0);
    assert_says(fit.predict(&[f64::NAN]), "x[0, 0] is NaN");
    let ridge = Ridge::new(1.0).basis(terms()).unseen(Unseen::Nan).fit(&x, &y).unwrap();
    assert!(ridge.predict_row(&[3.0]).unwrap().is_nan());
    let posterior = Bayesian::new().basis(terms()).unseen(Unseen::Average).fit(&x, &y).unwrap();
    let [seen, unseen] = posterior.predictive(&[1.0, 3.0]).unwrap()[..] else { panic!() };
    assert!(unseen.scale() > 2.0 * seen.scale());
}

#[test]
fn scores_and_folds_get_through_a_rare_level() {
    let (fit, mut all) =
        (Ols::new().fit_formula(FORMULA, &complete().table()).unwrap(), sample().clone());
    all.y[INCOMPLETE] = 50.0;
    assert_digits(&[fit.score(&all.table(), &all.y).unwrap()], &[fit.r_squared()], 11.0);
    assert!(
        fit.clone().with_unseen(Unseen::Average).score(&all.table(), &all.y).unwrap()
            != fit.r_squared()
    );

    let (formula, folds) = (Formula::new("y ~ g + bs(z, 4)").unwrap(), Folds::shuffled(5, 3));
    let model = Ols::new().missing(Missing::Error).formula(&formula);
    assert!(model.cross_validate(&all.table(), &all.y, &folds).unwrap().error < 3.0);
    let score = Ridge::auto().formula(&formula).cross_validate(&all.table(), &all.y, &folds);
    assert!(score.unwrap().error > 10.0);
}

#[test]
fn the_interval_at_an_averaged_level_covers_a_new_level() {
    const TRIALS: usize = 1000;
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(4);
    let mut normal = || rng.sample::<f64, _>(StandardNormal);
    let levels = Vec::from_iter((0..30).map(|i| f64::from(i % 6)));
    let covers = |_: &usize| {
        let effects = [(); 7].map(|()| 5.0 * normal());
        let y = Vec::from_iter(levels.iter().map(|&level| effects[level as usize] + normal()));
        let table = NamedColumns::new().numbers("g", &levels).numbers("y", &y);
        let fit = Ols::new().unseen(Unseen::Average).fit_formula("y ~ factor(g)", &table).unwrap();
        let new = NamedColumns::new().numbers("g", &[6.0]);
        let (low, high) = fit.predictive(&new).unwrap()[0].interval(0.9).unwrap();
        (low..high).contains(&(effects[6] + normal()))
    };
    assert!((875..=945).contains(&(0..TRIALS).filter(covers).count()));
}
