//! Closed forms and identities.

use linreg::{Covariance, Family, Folds, Glm, Link, Missing, Multinomial, NamedColumns, Weighted};
use linreg_tests::Draws;
use rand::SeedableRng;
use rand_distr::{Distribution, Gamma, Poisson};

use super::{binomials, coin_flips, read};
use crate::support::*;

#[test]
fn two_groups_get_their_own_means_at_any_size() {
    let (x, counts) = ([0, 0, 0, 1, 1], [2.0, 3.0, 7.0, 11.0, 19.0]);
    let families = [
        Family::poisson(),
        Family::gamma(),
        Family::tweedie(1.3),
        Family::negative_binomial_with(2.0),
    ];
    for (family, size) in
        families.into_iter().flat_map(|own| [1e-9, 1.0, 1e9, 1e15].map(|size| (own, size)))
    {
        for link in [Link::Log, Link::Identity, Link::Inverse] {
            let [first, second] = [4.0, 15.0].map(|mean| link.of_mean(mean * size));
            for model in everywhere(Glm::new(family.link(link))) {
                let fit = model.fit(&x, &counts.map(|own| own * size)).unwrap();
                assert_digits(fit.coefficients(), &[first, second - first], 9.0);
            }
        }
    }
}

#[test]
fn a_table_of_two_by_two_has_woolfs_errors_and_haldanes_correction() {
    let (x, cells) = ([0.0, 1.0], [[3.0, 17.0], [12.0, 8.0]]);
    let log_odds = |add: f64| {
        cells.map(|[successes, failures]: [f64; 2]| ((successes + add) / (failures + add)).ln())
    };
    for model in everywhere(Glm::logistic()) {
        let (fit, [first, second]) = (model.fit(&x, &cells).unwrap(), log_odds(0.0));
        assert_close(fit.coefficients(), &[first, second - first]);
        assert_digits(
            &fit.std_errors()[1..],
            &[cells.as_flattened().iter().map(|own| own.recip()).sum::<f64>().sqrt()],
            9.0,
        );
        let ratios = fit.ratios(0.95).unwrap();
        assert_close(ratios.columns().next().unwrap().1, &[3.0 / 17.0, 8.5]);
        let [first, second] = log_odds(0.5);
        assert_digits(
            model.firth().fit(&x, &cells).unwrap().coefficients(),
            &[first, second - first],
            9.0,
        );
    }
    let fit = Glm::poisson().firth().fit(&[0, 0, 1, 1], &[0, 0, 3, 4]).unwrap();
    assert_digits(fit.coefficients(), &[0.25_f64.ln(), 15_f64.ln()], 9.0);
}

#[test]
fn probabilities_of_1e_minus_300_overflow_nothing() {
    let data = NamedColumns::new().numbers("x", &[0.0, 1.0]).numbers("y", &[1e-300, 1e-290]);
    for family in binomials() {
        let fit = Glm::new(family).fit_formula("y ~ x", &data).unwrap();
        assert_digits(&fit.predict(&data).unwrap(), &[1e-300, 1e-290], 6.0);
        let flips = coin_flips(&mut Draws::new(1), 200, &[1.0]);
        let fit = Glm::new(family).fit(&flips.view(), &flips.y).unwrap();
        assert_eq!(fit.predict(&[-1e6, 1e6]).unwrap(), [0.0, 1.0]);
        assert!(fit.scores(&[-1e6, 0.0], &[true, false]).unwrap().log_loss.is_finite());
    }
}

#[test]
fn counts_are_repeated_rows_and_dropped_rows_are_absent() {
    let (x, y) = (X, [0.0, 1.0, 0.0, 1.0, 1.0]);
    let (more_x, more_y) =
        ([&X[..], &[f64::NAN, 7.0, 1.0]].concat(), [&y[..], &[1.0, f64::NAN, 5.0]].concat());
    let counts = [&W[..], &[1.0, 1.0, 0.0]].concat();
    for family in
        [Family::binomial(), Family::poisson().quasi(), Family::binomial().link(Link::Probit)]
    {
        for kind in [Covariance::Classical, Covariance::Hc1, Covariance::Hc3] {
            let model = Glm::new(family).covariance(kind).missing(Missing::Drop);
            let truth = model.fit(&repeat(x), &repeat(y)).unwrap();
            let fit = model.fit(&more_x, &Weighted::counts(&more_y, &counts)).unwrap();
            assert_digits(fit.coefficients(), truth.coefficients(), 10.0);
            assert_digits(&fit.std_errors(), &truth.std_errors(), 8.0);
            assert_digits(
                &[fit.deviance(), fit.null_deviance(), fit.nobs()],
                &[truth.deviance(), truth.null_deviance(), 10.0],
                10.0,
            );
            let leverages = fit
                .influence(&more_x, &Weighted::counts(&more_y, &counts))
                .unwrap()
                .leverage()
                .to_vec();
            assert_digits(
                &leverages[4..5],
                &truth.influence(&repeat(x), &repeat(y)).unwrap().leverage()[9..],
                8.0,
            );
            assert!(leverages[5..].iter().all(|own| own.is_nan()));
        }
    }
}

#[test]
fn many_rows_start_from_a_sample_and_give_the_same_bits_on_any_threads() {
    let mut draws = Draws::new(2);
    let data = coin_flips(&mut draws, 40_000, &[1.0, -0.5, 0.0]);
    let levels = Vec::from_iter((0..data.y.len()).map(|row| (row * row % 61) as f64));
    let columns = [data.column(0), levels, data.y.clone()];
    let table = NamedColumns::new()
        .numbers("x", &columns[0])
        .numbers("g", &columns[1])
        .numbers("y", &columns[2]);
    for model in on_each_backend(Glm::logistic()) {
        let fits = || {
            [
                model.fit(&data.view(), &data.y).unwrap(),
                model.fit_formula("y ~ x + factor(g)", &table).unwrap(),
            ]
        };
        let on = |threads| {
            rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(fits)
        };
        let (alone, shared) = (on(1), on(3));
        for (alone, shared) in alone.iter().zip(&shared) {
            assert_eq!(
                (alone.coefficients(), alone.std_errors(), alone.deviance()),
                (shared.coefficients(), shared.std_errors(), shared.deviance())
            );
        }
        // At the maximum, the residuals are orthogonal to every column.
        let residuals = shared[1].residuals(&table, &data.y).unwrap();
        for column in shared[1].design_matrix(&table).unwrap().columns() {
            assert!(column.iter().zip(&residuals).map(|(x, r)| x * r).sum::<f64>().abs() < 1e-9);
        }
    }
}

#[test]
fn two_classes_are_logistic_regression_and_groups_and_folds_are_fresh_fits() {
    let data = coin_flips(&mut Draws::new(3), 120, &[1.0, -0.5]);
    let (x, ids, folds) =
        (data.view(), Vec::from_iter((0..120).map(|row| row % 9)), Folds::shuffled(3, 1));
    let logistic = Glm::logistic().covariance(Covariance::cluster(&ids)).fit(&x, &data.y).unwrap();
    let classes =
        Multinomial::new().covariance(Covariance::cluster(&ids)).fit(&x, &data.y).unwrap();
    assert_digits(classes.coefficients(), logistic.coefficients(), 10.0);
    assert_digits(&classes.p_values(), &logistic.p_values(), 7.0);
    assert_digits(
        &[classes.wald_for_all_classes("x2").unwrap().p_value()],
        &logistic.p_values()[2..],
        7.0,
    );
    let [ours, theirs] = [classes.scores(&x, &data.y), logistic.scores(&x, &data.y)].map(|own| {
        own.map(|own| [own.deviance, own.deviance_explained, own.log_loss, own.accuracy, own.auc])
            .unwrap()
    });
    assert_digits(&ours, &theirs, 10.0);

    let fit_to = |rows: &[usize]| {
        Glm::logistic().fit(&data.subset(rows).view(), &pick(&data.y, rows)).unwrap()
    };
    let deviance = |(training, test): (Vec<usize>, Vec<usize>)| {
        fit_to(&training)
            .scores(&data.subset(&test).view(), &pick(&data.y, &test))
            .unwrap()
            .deviance
    };
    let truth = Vec::from_iter(folds.split(120).unwrap().into_iter().map(deviance));
    assert_digits(
        &Glm::logistic().cross_validate(&x, &data.y, &folds).unwrap().fold_errors,
        &truth,
        10.0,
    );
    assert_digits(
        &Multinomial::new().cross_validate(&x, &data.y, &folds).unwrap().fold_errors,
        &truth,
        10.0,
    );
    let keys = Vec::from_iter((0..120).map(|row| row % 2));
    let truth = fit_to(&Vec::from_iter((1..120).step_by(2))).std_errors();
    assert_digits(
        &Glm::logistic().fit_groups(&x, &data.y, &keys).unwrap()[1].1.clone().unwrap().std_errors(),
        &truth,
        9.0,
    );
    assert_digits(
        &Multinomial::new().fit_groups(&x, &data.y, &keys).unwrap()[1]
            .1
            .clone()
            .unwrap()
            .std_errors(),
        &truth,
        8.0,
    );
}

#[test]
fn scores_count_pairs_and_outcomes() {
    let fit = Glm::logistic().fit(&[0.0, 1.0], &[[1, 3], [3, 1]]).unwrap();
    // Of the six pairs of a success and a failure, five are in order and one is tied.
    let scores = fit.scores(&[0.0, 1.0, 1.0, 2.0, 1.5], &[false, false, true, true, true]).unwrap();
    assert_close(&[scores.auc, scores.accuracy], &[5.5 / 6.0, 0.8]);
    let scores = fit.scores(&[0.0, 1.0], &[[1, 3], [3, 1]]).unwrap();
    assert_digits(
        &[scores.log_loss, scores.auc],
        &[-(0.25 * 0.25_f64.ln() + 0.75 * 0.75_f64.ln()), 0.75],
        10.0,
    );
}

#[test]
fn counts_with_no_extra_spread_have_an_infinite_theta() {
    let fit = Glm::new(Family::negative_binomial()).fit(&X, &[3, 3, 4, 4, 5]).unwrap();
    let poisson = Glm::poisson().fit(&X, &[3, 3, 4, 4, 5]).unwrap();
    assert_eq!(fit.family().unwrap().theta(), Some(f64::INFINITY));
    assert_digits(
        &[fit.slopes()[0], fit.log_likelihood()],
        &[poisson.slopes()[0], poisson.log_likelihood()],
        10.0,
    );
    assert!(fit.to_string().ends_with("so θ is infinite."), "{fit}");
}

#[test]
fn an_aliased_column_is_dropped_and_changes_nothing_else() {
    let data = read("birthwt.csv");
    let truth = Glm::logistic().fit_formula("low ~ age + lwt", &data).unwrap();
    let fit = Glm::logistic().fit_formula("low ~ age + lwt + I(age - lwt)", &data).unwrap();
    assert_eq!((fit.aliased(), fit.infinite_coefficients()), (vec!["I(age - lwt)"], vec![]));
    assert_digits(&fit.std_errors()[..3], &truth.std_errors(), 9.0);
    assert_digits(&[fit.aic()], &[truth.aic()], 11.0);
}

#[test]
fn intervals_cover_the_mean_and_a_new_count() {
    let mut rng = rand::rngs::Xoshiro256PlusPlus::seed_from_u64(4);
    let x = Vec::from_iter((0..40).map(|row| f64::from(row) / 20.0));
    for family in [Family::poisson(), Family::gamma(), Family::negative_binomial_with(4.0)] {
        let mut draw = |x: f64| {
            let spread = if family == Family::poisson() {
                1.0
            } else {
                Gamma::new(4.0, 0.25).unwrap().sample(&mut rng)
            };
            let mean = (2.0 + x).exp() * spread;
            if family == Family::gamma() {
                mean
            } else {
                Poisson::new(mean).unwrap().sample(&mut rng)
            }
        };
        let mut covered = [0.0; 2];
        for _ in 0..1000 {
            let fit =
                Glm::new(family).fit(&x, &Vec::from_iter(x.iter().map(|&x| draw(x)))).unwrap();
            let new = fit.predictive(&[2.5]).unwrap()[0];
            let trials = [(new.mean_interval(0.9), 4.5_f64.exp()), (new.interval(0.9), draw(2.5))];
            for (sum, (interval, value)) in covered.iter_mut().zip(trials) {
                *sum += f64::from(interval.is_ok_and(|(low, high)| low <= value && value <= high))
                    / 1000.0;
            }
        }
        assert!(covered.iter().all(|share| (0.87..0.94).contains(share)), "{family}: {covered:?}");
    }
}
