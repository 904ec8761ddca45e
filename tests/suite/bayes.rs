//! The posterior: against the N-dimensional marginal, and by its identities.

use std::f64::consts::TAU;

use linreg::basis::{Gaussian, Polynomial, Sigmoid};
use linreg::{Bayesian, Matrix, MatrixView, Missing, Noise, Posterior, Prior, Ridge, Weighted};
use linreg_tests::{Data, Marginal, Order, Reference, Synthetic, nist};
use proptest::prelude::*;
use proptest::sample::select;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use crate::support::{
    W, X, Y, assert_close, assert_digits, assert_promises, assert_says, everywhere,
    on_each_backend, repeat, seeded,
};

pub fn given(alpha: f64, beta: f64) -> Bayesian {
    Bayesian::new().prior(Prior::isotropic(alpha)).noise(Noise::precision(beta))
}

pub fn with_ones(data: &Data) -> Vec<Vec<f64>> {
    data.rows().map(|row| [&[1.0], row].concat()).collect()
}

pub fn part(data: &Data, rows: std::ops::Range<usize>) -> Data {
    Data::new(
        data.x[rows.start * data.ncols()..rows.end * data.ncols()].to_vec(),
        data.y[rows].to_vec(),
    )
}

/// Entries agree to `digits` of the root of their diagonal entries.
#[track_caller]
pub fn assert_covariance(found: &Matrix, expected: &[Vec<f64>], digits: i32) {
    for (i, row) in expected.iter().enumerate() {
        for (j, entry) in row.iter().enumerate() {
            let allowed = 10_f64.powi(-digits) * (expected[i][i] * expected[j][j]).sqrt();
            assert!(
                (found[(i, j)] - entry).abs() <= allowed,
                "({i}, {j}): {} for {entry}",
                found[(i, j)]
            );
        }
    }
}

/// The evidence, and the leading coefficients and some predictions with their covariances.
#[track_caller]
pub fn assert_matches(posterior: &Posterior, marginal: &Marginal, y: &[f64], new: &Data) {
    let first = usize::from(!posterior.has_intercept());
    let count = posterior.mean().len().min(6);
    let picks: Vec<Vec<f64>> = (first..first + count)
        .map(|k| (0..=new.ncols()).map(|j| f64::from(j == k)).collect())
        .collect();
    let exact = marginal.condition(y, &picks);
    assert!(
        (posterior.log_evidence() - exact.log_evidence).abs()
            < 1e-9 * exact.log_evidence.abs().max(1.0),
        "{} for {exact:?}",
        posterior.log_evidence()
    );
    assert_covariance(&posterior.covariance(), &exact.covariance, 9);
    for (j, (mean, sd)) in posterior.mean().iter().zip(posterior.std_devs()).take(count).enumerate()
    {
        let truth = exact.covariance[j][j].sqrt();
        assert!(
            (mean - exact.means[j]).abs() <= 1e-9 * (truth + mean.abs())
                && (sd - truth).abs() <= 1e-9 * truth,
            "coefficient {j}"
        );
    }
    let exact = marginal.condition(y, &with_ones(new));
    assert_covariance(&posterior.mean_covariance(&new.view()).unwrap(), &exact.covariance, 9);
    for (i, predictive) in posterior.predictive(&new.view()).unwrap().iter().enumerate() {
        assert!(
            (predictive.mean() - exact.means[i]).abs()
                <= 1e-9 * (exact.covariance[i][i].sqrt() + exact.means[i].abs())
        );
        assert_digits(
            &[predictive.model_variance(), predictive.with_weight(1.0).noise_variance()],
            &[exact.covariance[i][i], 1.0 / posterior.beta()],
            9.0,
        );
    }
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn an_isotropic_prior_matches_the_marginal(
        (nrows, ncols) in select(vec![(1, 2), (3, 6), (12, 1), (20, 5), (7, 131)]),
        (kappa, offset, decades) in select(vec![(1.0, 0.0, 0.0), (1e4, 30.0, 1.0)]),
        (log_alpha, log_beta, mode, seed) in (-4.0..4.0, -3.0..3.0, 0..3, any::<u64>()),
    ) {
        let all = Synthetic { kappa, offset, decades, seed, ..Synthetic::easy(nrows + 3, ncols) }.generate();
        let (data, new) = (part(&all, 0..nrows), part(&all, nrows..nrows + 3));
        let (alpha, beta) = (10_f64.powf(log_alpha), 10_f64.powf(log_beta));
        let weights: Vec<f64> = (0..nrows).map(|i| 0.5 + (i % 3) as f64).collect();
        let mut variances = vec![1.0 / alpha; ncols + 1];
        variances[0] *= f64::from(mode == 1);
        let marginal = Marginal::independent(with_ones(&data), &variances, weights.iter().map(|weight| 1.0 / (beta * weight)).collect(), mode == 2);
        for model in on_each_backend(given(alpha, beta).intercept(mode > 0).penalize_intercept(mode == 1)) {
            assert_matches(&model.fit(&data.view(), &Weighted::precision(&data.y, &weights)).unwrap(), &marginal, &data.y, &new);
        }
    }

    #[test]
    fn updates_in_any_batches_equal_one_fit(
        (nrows, ncols) in select(vec![(40, 3), (400, 6), (150, 130)]),
        (kappa, offset) in select(vec![(1.0, 0.0), (300.0, 1e6), (1e6, 0.0)]),
        order in select(vec![Order::Random, Order::Sorted, Order::LateOutliers]),
        cuts in prop::collection::btree_set(1..40_usize, 1..5),
        (kind, seed) in (0..4_usize, any::<u64>()),
    ) {
        let data = Synthetic { kappa, offset, decades: 1.0, order, seed, ..Synthetic::easy(nrows, ncols) }.generate();
        let edges: Vec<usize> = [0].into_iter().chain(cuts.iter().map(|cut| cut * nrows / 40)).chain([nrows]).collect();
        let models = [given(0.3, 2.0), Bayesian::new(), Bayesian::new().noise(Noise::gamma(2.0, 1.0)), Bayesian::new().noise(Noise::residual())];
        for model in on_each_backend(models[kind].clone()) {
            let batch = model.fit(&data.view(), &data.y).unwrap();
            let first = part(&data, 0..edges[1]);
            let mut posterior = model.fit(&first.view(), &first.y).unwrap();
            for pair in edges[1..].windows(2) {
                let more = part(&data, pair[0]..pair[1]);
                posterior.update(&more.view(), &more.y).unwrap();
            }
            let summary = |posterior: &Posterior| [posterior.std_devs(), vec![posterior.log_evidence(), posterior.beta(), posterior.nobs()]].concat();
            assert_digits(&summary(&posterior), &summary(&batch), 7.0);
            for ((found, expected), sd) in posterior.mean().iter().zip(batch.mean()).zip(batch.std_devs()) {
                prop_assert!((found - expected).abs() <= 1e-7 * sd + 1e-10 * expected.abs());
            }
            prop_assert!(linreg::Comparison::new([posterior, batch]).is_ok());
        }
    }

    #[test]
    fn extreme_numbers_give_finite_results_or_an_error(
        (nrows, ncols) in (1..7_usize, select(vec![1, 2, 4, 130])),
        palette in prop::collection::vec(select(vec![0.0, 1.0, -2.5, 0.3, 5e-324, 1e-160, -1e160, f64::MAX, 1.7e9]), 1..6),
        picks in prop::collection::vec(any::<prop::sample::Index>(), 37),
        (intercept, penalize) in (any::<bool>(), any::<bool>()),
    ) {
        let cells: Vec<f64> = picks.iter().cycle().map(|pick| *pick.get(&palette)).take(nrows * (ncols + 1)).collect();
        let (y, x) = (&cells[..nrows], MatrixView::row_major(&cells[nrows..], nrows, ncols).unwrap());
        for prior in [Prior::default(), Prior::ard(), Prior::isotropic(1.0), Prior::isotropic(1e-300)] {
            for noise in [Noise::default(), Noise::residual(), Noise::precision(1e200), Noise::gamma(1e-3, 1e-3)] {
                for model in on_each_backend(Bayesian::new().prior(prior.clone()).noise(noise).intercept(intercept).penalize_intercept(penalize)) {
                    let Ok(mut posterior) = model.fit(&x, y) else { continue };
                    let _ = posterior.update(&x, y);
                    prop_assert!(posterior.mean().iter().all(|mean| mean.is_finite()) && !posterior.to_string().is_empty());
                    prop_assert!(posterior.predictive(&x).unwrap_or_default().iter().all(|predictive| predictive.mean().is_finite()));
                }
            }
        }
    }
}

#[test]
fn predictive_variance_remembers_the_centring() {
    for model in everywhere(given(1.0, 1.0)) {
        for offset in [1e3, 1.7e9] {
            let posterior = model.fit(&X.map(|x| x + offset), &Y).unwrap();
            for distance in [0.0, 3.0, -1002.0] {
                assert_close(
                    &[posterior.predictive(&[offset + 2.0 + distance]).unwrap()[0].variance()],
                    &[1.2 + distance * distance / 11.0],
                );
            }
        }
    }
}

#[test]
fn the_evidence_has_every_term() {
    for model in everywhere(given(1.0, 1.0).intercept(false)) {
        let posterior = model.fit(&[1.0, 2.0], &[1.0, 3.0]).unwrap();
        let parts = posterior.evidence_parts();
        assert_close(
            &[posterior.log_evidence(), posterior.effective_dof()],
            &[-TAU.ln() - 6_f64.ln() / 2.0 - 11.0 / 12.0, 5.0 / 6.0],
        );
        // The mean is 7/6, so the residuals are −1/6 and 2/3.
        assert_close(
            &[parts.best_fit, parts.log_occam_factor],
            &[-TAU.ln() - 17.0 / 72.0, -6_f64.ln() / 2.0 - 49.0 / 72.0],
        );
    }
}

#[test]
fn the_mean_is_ridge_to_the_same_digits() {
    for recipe in [
        Synthetic::easy(3_000, 6),
        Synthetic::typical(3_000, 6),
        Synthetic { decades: 9.0, ..Synthetic::hard(300, 6) },
    ] {
        let data = recipe.generate();
        let exact = Reference { lambda: 1e-12, ..Reference::new(&data) }.solve();
        for model in everywhere(given(4e-12, 4.0)) {
            assert_promises(&model.fit(&data.view(), &data.y).unwrap(), &exact);
        }
    }
    for problem in nist() {
        for model in on_each_backend(
            given(1e-60, 1.0).intercept(problem.intercept).basis(Polynomial::new(problem.degree)),
        ) {
            let posterior = model.fit(&problem.x, &problem.y).unwrap();
            assert!(
                problem.digits(posterior.mean()) >= 13.0,
                "{}: {}",
                problem.name,
                problem.digits(posterior.mean())
            );
        }
    }
}

fn general_prior() -> ([f64; 3], [[f64; 3]; 3]) {
    ([0.5, -1.0, 2.0], [[2.0, 0.3, -0.4], [0.3, 1.0, 0.2], [-0.4, 0.2, 0.5]])
}

#[test]
fn a_general_prior_matches_the_marginal_from_no_rows_on() {
    let (all, (mean, covariance)) =
        (Synthetic { offset: 2.0, ..Synthetic::easy(9, 2) }.generate(), general_prior());
    for model in on_each_backend(
        Bayesian::new()
            .prior(Prior::gaussian(&mean, &covariance).unwrap())
            .noise(Noise::precision(4.0)),
    ) {
        let mut posterior = model.start(2).unwrap();
        assert_eq!((posterior.mean(), posterior.log_evidence()), (&mean[..], 0.0));
        let mut widest = f64::INFINITY;
        for seen in 0..6 {
            let rows = with_ones(&all)[..seen].to_vec();
            let marginal = Marginal {
                rows,
                mean: mean.to_vec(),
                covariance: covariance.map(Vec::from).to_vec(),
                noise: vec![0.25; seen],
                is_first_free: false,
            };
            assert_matches(&posterior, &marginal, &all.y[..seen], &part(&all, 6..9));
            let variance = posterior.predictive(&[[1.0, 3.0]]).unwrap()[0].variance();
            assert!(variance <= std::mem::replace(&mut widest, variance));
            let next = part(&all, seen..seen + 1);
            posterior.update(&next.view(), &next.y).unwrap();
        }
    }
}

#[test]
fn the_conjugate_prior_gives_students_t() {
    // ln Γ(3 + 2) − ln Γ(3), for four contrasts.
    let (shape, rate, log_gamma_ratio) = (3.0, 2.0_f64, 12_f64.ln());
    let rows = X.map(|x| vec![1.0, x]).to_vec();
    let unit = Marginal::independent(rows, &[0.0, 2.0], W.map(f64::recip).to_vec(), true)
        .condition(&Y, &[vec![1.0, 7.0]]);
    let new_rate = rate + unit.distance / 2.0;
    let evidence = unit.log_evidence + unit.distance / 2.0 + log_gamma_ratio + shape * rate.ln()
        - 5.0 * new_rate.ln();
    for model in
        everywhere(Bayesian::new().prior(Prior::isotropic(0.5)).noise(Noise::gamma(shape, rate)))
    {
        let posterior = model.fit(&X, &Weighted::precision(&Y, &W)).unwrap();
        let predictive = posterior.predictive(&[7.0]).unwrap()[0].with_weight(1.0);
        let squared_scale = new_rate / 5.0 * (1.0 + unit.covariance[0][0]);
        assert_close(
            &[posterior.log_evidence(), posterior.beta(), predictive.mean()],
            &[evidence, 5.0 / new_rate, unit.means[0]],
        );
        assert_close(
            &[predictive.degrees_of_freedom(), predictive.scale().powi(2), predictive.variance()],
            &[10.0, squared_scale, squared_scale * 1.25],
        );

        let mut next = posterior.clone();
        next.update(&[7.0], &[3.0]).unwrap();
        assert_close(&[next.log_evidence() - posterior.log_evidence()], &[predictive.ln_pdf(3.0)]);
    }
}

#[test]
fn counts_sigmas_and_residual_noise() {
    let summary = |posterior: Posterior| {
        [posterior.mean(), &posterior.std_devs(), &[posterior.log_evidence(), posterior.alpha()]]
            .concat()
    };
    for model in everywhere(Bayesian::new()) {
        assert_digits(
            &summary(model.fit(&X, &Weighted::counts(&Y, &W)).unwrap()),
            &summary(model.fit(&repeat(X), &repeat(Y)).unwrap()),
            10.0,
        );
        let by_sigmas =
            model.fit(&X, &Weighted::sigmas(&Y, &W.map(|weight| weight.sqrt().recip()))).unwrap();
        assert_digits(
            &summary(by_sigmas),
            &summary(
                model
                    .clone()
                    .noise(Noise::precision(1.0))
                    .fit(&X, &Weighted::precision(&Y, &W))
                    .unwrap(),
            ),
            10.0,
        );
        assert_close(&[model.noise(Noise::residual()).fit(&X, &Y).unwrap().beta()], &[5.0 / 3.6]);
    }
}

#[test]
fn several_targets_each_equal_their_own_fit() {
    for (nrows, ncols) in [(60, 3), (9, 140)] {
        let data = Synthetic::easy(nrows, ncols).generate();
        let targets = Matrix::from_fn(nrows, 3, |i, k| {
            if (i, k) == (2, 1) {
                f64::NAN
            } else {
                data.y[i] * (k + 1) as f64 + (i * k % 3) as f64
            }
        });
        for model in
            on_each_backend(Bayesian::new().noise(Noise::precision(0.5)).missing(Missing::Drop))
        {
            for (posterior, y) in
                model.fit_many(&data.view(), &targets).unwrap().iter().zip(targets.columns())
            {
                let alone = model.fit(&data.view(), y).unwrap();
                assert_digits(
                    &[posterior.mean(), &[posterior.log_evidence()]].concat(),
                    &[alone.mean(), &[alone.log_evidence()]].concat(),
                    8.0,
                );
            }
        }
    }
}

#[test]
fn tens_of_thousands_of_columns_need_no_square_matrix() {
    let data = Synthetic::easy(15, 30_000).generate();
    let ridge = Ridge::new(250.0).fit(&data.view(), &data.y).unwrap();
    for model in on_each_backend(given(500.0, 2.0)) {
        let posterior = model.fit(&data.view(), &data.y).unwrap();
        assert_digits(
            &posterior.predict(&data.view()).unwrap(),
            &ridge.predict(&data.view()).unwrap(),
            10.0,
        );
        assert!(
            posterior.std_devs()[1..].iter().all(|sd| (0.044..500_f64.sqrt().recip()).contains(sd))
        );
    }
}

#[test]
fn the_equivalent_kernel_reproduces_the_mean_and_the_covariance() {
    for (nrows, ncols) in [(25, 4), (6, 135)] {
        let all = Synthetic { offset: 5.0, ..Synthetic::easy(nrows + 4, ncols) }.generate();
        let (data, new) = (part(&all, 0..nrows), part(&all, nrows..nrows + 4));
        for model in on_each_backend(given(0.7, 3.0)) {
            let posterior = model.fit(&data.view(), &data.y).unwrap();
            let rows = posterior.equivalent_kernel(&new.view(), &data.view()).unwrap().transpose();
            let smoothed: Vec<f64> = rows
                .columns()
                .map(|row| row.iter().zip(&data.y).map(|(k, y)| k * y).sum())
                .collect();
            assert_digits(&smoothed, &posterior.predict(&new.view()).unwrap(), 10.0);
            assert_digits(
                &rows.columns().map(|row| row.iter().sum()).collect::<Vec<f64>>(),
                &[1.0; 4],
                10.0,
            );

            let (own, features) = (
                posterior.equivalent_kernel(&new.view(), &new.view()).unwrap(),
                posterior.kernel_features(&new.view()).unwrap(),
            );
            let inner: f64 = features.columns().map(|column| column[0] * column[3]).sum();
            let joint = posterior.predictive_covariance(&new.view()).unwrap();
            assert_digits(
                &[inner, 3.0 * joint[(0, 3)], 3.0 * joint[(1, 1)]],
                &[own[(0, 3)], own[(0, 3)], own[(1, 1)] + 1.0],
                10.0,
            );
        }
    }
}

#[test]
fn draws_have_the_posteriors_mean_and_covariance() {
    const DRAWS: usize = 20_000;
    let check = |draws: &Matrix, mean: &[f64], covariance: &Matrix| {
        for (i, j) in [(0, 0), (0, 1), (1, 1), (1, 2)] {
            let gaps = |k: usize| {
                draws.column(k).iter().map(move |draw| (draw - mean[k]) / covariance[(k, k)].sqrt())
            };
            let correlation = gaps(i).zip(gaps(j)).map(|(a, b)| a * b).sum::<f64>() / DRAWS as f64;
            assert!(
                (correlation
                    - covariance[(i, j)] / (covariance[(i, i)] * covariance[(j, j)]).sqrt())
                .abs()
                    < 0.06
            );
            assert!((gaps(j).sum::<f64>() / DRAWS as f64).abs() < 0.03);
        }
    };
    for (ncols, noise) in
        [(2, Noise::precision(2.0)), (2, Noise::gamma(3.0, 1.0)), (129, Noise::precision(2.0))]
    {
        let data = Synthetic { offset: 3.0, ..Synthetic::easy(8, ncols) }.generate();
        for model in on_each_backend(given(1.0, 1.0).noise(noise)) {
            let (posterior, mut rng, x) = (
                model.fit(&data.view(), &data.y).unwrap(),
                Xoshiro256PlusPlus::seed_from_u64(5),
                data.view(),
            );
            check(
                &posterior.sample_weights(&mut rng, DRAWS).unwrap(),
                posterior.mean(),
                &posterior.covariance(),
            );
            check(
                &posterior.sample_curves(&mut rng, DRAWS, &x).unwrap(),
                &posterior.predict(&x).unwrap(),
                &posterior.mean_covariance(&x).unwrap(),
            );
        }
    }
}

#[test]
fn local_bases_equal_their_columns_and_are_learnt_once() {
    let bumps = |x: f64| [0.0, 2.0, 4.0].map(|centre: f64| (-(x - centre).powi(2) / 8.0).exp());
    let steps = |x: f64| [0.0, 2.0, 4.0].map(|centre: f64| 1.0 / (1.0 + (centre - x).exp()));
    for model in everywhere(given(0.5, 3.0)) {
        let pairs = [
            (model.clone().basis(Gaussian::spread(3)), bumps as fn(f64) -> [f64; 3]),
            (model.clone().basis(Gaussian::new([0.0, 2.0, 4.0], 2.0)), bumps),
            (model.clone().basis(Sigmoid::spread(3)), steps),
        ];
        for (with_basis, columns) in pairs {
            let (mut learnt, mut by_hand) =
                (with_basis.fit(&X, &Y).unwrap(), model.fit(&X.map(columns), &Y).unwrap());
            learnt.update(&[9.0], &[2.0]).unwrap();
            by_hand.update(&[columns(9.0)], &[2.0]).unwrap();
            assert_close(
                &[learnt.mean(), &learnt.predict(&[-1.0]).unwrap()].concat(),
                &[by_hand.mean(), &by_hand.predict(&[columns(-1.0)]).unwrap()].concat(),
            );
            assert_says(learnt.predictive(&[f64::INFINITY]), "x[0, 0] is inf");
        }
    }
}

#[test]
fn bad_assumptions_are_named() {
    let (mean, covariance) = general_prior();
    let changed = |i: usize, j: usize, value: f64| {
        let mut covariance = covariance;
        covariance[i][j] = value;
        Prior::gaussian(&mean, &covariance)
    };
    assert_says(changed(1, 0, 0.9), "covariance[1, 0] is 0.9; expected its mirror image");
    assert_says(
        changed(2, 2, 0.1),
        "covariance[2, 2] is 0.1; expected more, as the matrix must be positive definite",
    );
    assert_says(changed(0, 1, f64::NAN), "covariance[0, 1] is NaN");
    assert_says(Prior::gaussian(&mean[..2], &covariance), "covariance has 3 rows; expected 2");
    for model in on_each_backend(Bayesian::new()) {
        assert_says(
            model.clone().prior(changed(0, 0, 2.0).unwrap()).fit(&X, &Y),
            "prior has 3 coefficients; expected 2",
        );
        for bad in [0.0, -1.0, f64::NAN, f64::INFINITY] {
            assert_says(
                model.clone().prior(Prior::isotropic(bad)).fit(&X, &Y),
                &format!("alpha is {bad:?};"),
            );
            assert_says(
                model.clone().noise(Noise::precision(bad)).fit(&X, &Y),
                &format!("beta is {bad:?};"),
            );
            assert_says(
                model.clone().noise(Noise::gamma(1.0, bad)).fit(&X, &Y),
                &format!("rate is {bad:?};"),
            );
            assert_says(
                model.clone().basis(Gaussian::new([1.0], bad)).fit(&X, &Y),
                &format!("width is {bad:?};"),
            );
            assert_says(
                model.fit(&X, &Y).unwrap().credible_intervals(bad),
                &format!("level is {bad:?};"),
            );
        }
        assert_says(
            model.clone().noise(Noise::residual()).fit(&X, &Weighted::sigmas(&Y, &W)),
            "noise cannot be set",
        );
        assert_says(model.clone().penalize_intercept(true).start(1), "prior must be proper");
        assert_says(model.clone().prior(Prior::isotropic(1.0)).start(1), "prior must be proper");
        assert_says(model.basis(Sigmoid::spread(3)).start(1), "the basis learns from the data");
    }
}

#[test]
fn a_failed_update_changes_nothing() {
    for model in on_each_backend(Bayesian::new()) {
        let mut posterior = model.fit(&X, &Y).unwrap();
        let before = posterior.to_string();
        assert_says(posterior.update(&[1.0, f64::NAN], &[1.0, 2.0]), "x[1, 0] is NaN");
        assert_says(posterior.update(&[[1.0, 2.0]], &[1.0]), "x has 2 columns; expected 1");
        assert_says(
            posterior.update(&X, &Weighted::sigmas(&Y, &W)),
            "y must have sigmas in every update",
        );
        assert_eq!(posterior.to_string(), before);
        assert!(before.starts_with("Bayesian regression: a prior of precision α, by evidence, on standardised slopes; β by evidence"), "{before}");
    }
}

#[test]
fn a_bump_far_from_the_data_does_not_blow_up_the_prediction() {
    let x: Vec<f64> = (0..30).map(|i| f64::from(i) / 100.0).collect();
    let y: Vec<f64> = x.iter().map(|x| (TAU * x).sin() + 0.1 * (1e4 * x * x).sin()).collect();
    let centres: Vec<f64> = (0..=10).map(|k| f64::from(k) / 10.0).collect();
    for model in everywhere(Bayesian::new().basis(Gaussian::new(&centres, 0.1))) {
        let far = model.fit(&x, &y).unwrap().predictive(&[1.0]).unwrap()[0];
        assert!(far.mean().abs() < 5.0 && (0.3..10.0).contains(&far.scale()), "{far:?}");
    }
}

#[test]
fn more_posteriors_than_memory_holds_are_refused() {
    let one = ndarray::arr0(1.0);
    let result = Bayesian::new()
        .fit_many(&one.broadcast((100, 50_000)).unwrap(), &one.broadcast((100, 200)).unwrap());
    assert_says(result, "y gives 200 such fits of this width at once");
}
