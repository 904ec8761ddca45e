//! Problems that a factorization or an iteration must not get wrong or refuse.

use linreg::basis::{Gaussian, Terms};
use linreg::{
    Bayesian, Covariance, ElasticNet, Lasso, Matrix, Minkowski, NamedColumns, Nnls, Ols, Pcr, Ridge,
};
use linreg_tests::{Awkward, Data, Draws, backends, diabetes};

use crate::awkward::{assert_least_loss, assert_nonnegative_optimum};
use crate::support::*;

#[test]
fn every_svd_reproduces_a_nearly_diagonal_or_singular_matrix() {
    let mut draws = Draws::new(1);
    let mut matrices = vec![Matrix::from_fn(3, 3, |i, j| {
        [[5.0, 1e-14, 0.0], [0.0, 24.0, 0.0], [0.0, 0.0, 29.0]][i][j]
    })];
    for size in (1..9).cycle().take(400) {
        let coupling = 10_f64.powf(draws.between(-18.0, -2.0));
        let mut entry = |i, j| {
            if i == j {
                draws.one_of(&[0.0, 1.0, 5.0, 24.0, 29.5])
            } else {
                coupling * draws.one_of(&[0.0, 1.0, -0.3])
            }
        };
        matrices.push(Matrix::from_fn(size, size, &mut entry));
    }
    for (size, rank) in [(8, 2), (39, 3), (39, 12), (150, 5)].into_iter().cycle().take(40) {
        let mut entry =
            |i: usize, _| if i < rank { draws.normal() * 10_f64.powi(-(i as i32)) } else { 0.0 };
        matrices.push(backends()[0].qr_triangle(&Matrix::from_fn(2 * size, size, &mut entry)));
    }
    for (backend, a) in
        backends().iter().flat_map(|backend| matrices.iter().map(move |a| (backend, a)))
    {
        let (svd, size) =
            (backend.svd(a).unwrap_or_else(|| panic!("{backend:?} on {:?}", a.shape())), a.nrows());
        let entry = |i, j| (0..size).map(|k| svd.u[(i, k)] * svd.values[k] * svd.v[(j, k)]).sum();
        assert_near(Matrix::from_fn(size, size, entry).as_slice(), a.as_slice(), 2e-14);
    }
}

#[test]
fn a_factorial_in_raw_units_has_the_same_fit_on_every_backend() {
    let levels = [[85.3, 87.0], [152.6, 157.6], [217.7, 223.5]];
    let x: Vec<[f64; 3]> = (0..8).map(|i| [0, 1, 2].map(|j| levels[j][i >> j & 1])).collect();
    let y = [107.0, 108.0, 112.0, 112.0, 98.0, 104.0, 104.0, 110.0];
    for model in on_each_backend(Pcr::new(1).standardize(false)) {
        assert_near(model.fit(&x, &y).unwrap().slopes(), &[0.0, 0.0, -5.75 / 5.8], 1e-12);
    }
    // The columns are orthogonal, so ridge shrinks each slope alone.
    let ridge = |lambda: f64| {
        [(1.7, 3.25), (5.0, 5.25), (5.8, -5.75)]
            .map(|(gap, effect)| 2.0 * gap * effect / (2.0 * gap * gap + lambda))
    };
    for model in on_each_backend(Ridge::among([1.0, 30.0])) {
        assert_near(model.path(&x, &y).unwrap()[1].slopes(), &ridge(30.0), 1e-10);
    }
    let posteriors: Vec<_> = on_each_backend(Bayesian::new().standardize(false))
        .iter()
        .map(|model| model.fit(&x, &y).unwrap())
        .collect();
    for posterior in &posteriors {
        assert_near(posterior.slopes(), &ridge(posteriors[0].alpha() / posteriors[0].beta()), 1e-9);
    }
}

#[test]
fn a_target_of_mostly_zeros_has_the_zero_median() {
    for (seed, nrows, ncols) in [(1, 5000, 20), (2, 5000, 20), (3, 300, 4), (4, 40, 2)] {
        let mut draws = Draws::new(seed);
        let mut data = draws.linear(nrows, &vec![0.3; ncols]);
        data.y.iter_mut().for_each(|y| *y = if draws.chance(0.7) { 0.0 } else { y.exp() });
        for model in on_each_backend(Minkowski::new(1.0)) {
            assert!(
                model
                    .fit(&data.view(), &data.y)
                    .unwrap()
                    .coefficients()
                    .iter()
                    .all(|&value| value == 0.0)
            );
        }
        for q in [1.001, 1.05] {
            assert_least_loss(&Minkowski::new(q).fit(&data.view(), &data.y).unwrap(), &data);
        }
    }
}

#[test]
fn a_spectrum_is_unmixed_into_overlapping_peaks() {
    let peak = |channel: usize, centre: f64, width: f64| {
        (-0.5 * ((channel as f64 - centre) / width).powi(2)).exp()
    };
    for (seed, width, noise) in [
        (1, 6.0, 0.01),
        (2, 6.0, 0.0),
        (3, 6.0, 1e-6),
        (4, 3.0, 0.1),
        (5, 15.0, 1e-3),
        (6, 6.0, 0.05),
    ] {
        let mut draws = Draws::new(seed);
        let x = (0..200 * 200).map(|cell| peak(cell / 200, (cell % 200) as f64, width)).collect();
        let y = (0..200).map(|i| {
            3.0 * peak(i, 50.3, width)
                + peak(i, 61.0, 1.5 * width)
                + 2.0 * peak(i, 140.0, 20.0)
                + noise * draws.normal()
        });
        let data = Data::new(x, y.collect());
        for model in
            on_each_backend(Nnls::new()).into_iter().take(2).chain([Nnls::new().intercept(false)])
        {
            assert_nonnegative_optimum(&model.fit(&data.view(), &data.y).unwrap(), &data);
        }
    }
}

#[test]
fn a_lasso_on_more_bumps_than_points_follows_a_sine() {
    for seed in 0..seeded(6).cases {
        let mut draws = Draws::new(seed.into());
        let x: Vec<f64> = (0..100).map(|_| draws.between(0.0, 6.0)).collect();
        let y: Vec<f64> = x.iter().map(|x| x.sin() + 0.1 * draws.normal()).collect();
        // Most of 300 bumps reach one point or none, so a held-out point is hard to predict.
        for (count, least) in [(300, 0.3), (40, 0.9)] {
            let fit = Lasso::auto().basis(Gaussian::spread(count)).fit(&x, &y).unwrap();
            assert!(fit.r_squared() > least, "{seed}: {}", fit.r_squared());
        }
    }
}

#[test]
fn an_infinite_penalty_factor_leaves_its_column_out() {
    let all = diabetes();
    let wide = Draws::new(1).linear(20, &[0.5; 140]);
    for data in [all, wide] {
        let is_out = |j: usize| j % 4 == 2;
        let factors: Vec<f64> =
            (0..data.ncols()).map(|j| if is_out(j) { f64::INFINITY } else { 1.0 }).collect();
        let others =
            data.rows().flat_map(|row| (0..row.len()).filter(|&j| !is_out(j)).map(|j| row[j]));
        let others = Data::new(others.collect(), data.y.clone());
        macro_rules! check {
            ($($model:expr),*) => {$(
                let fit = $model.penalty_factors(&factors).fit(&data.view(), &data.y).unwrap();
                let truth = $model.fit(&others.view(), &others.y).unwrap();
                assert!(fit.support().into_iter().all(|j| !is_out(j)));
                assert_near(&fit.predict(&data.view()).unwrap(), &truth.predict(&others.view()).unwrap(), 1e-7);
            )*};
        }
        check!(
            Lasso::new(0.3),
            Lasso::new(0.0),
            Lasso::auto(),
            ElasticNet::new(0.2, 0.5),
            Ridge::new(2.0),
            Ridge::new(0.0),
            Ridge::auto()
        );
    }
}

#[test]
fn many_levels_with_two_way_clusters_give_the_errors_of_the_written_out_design() {
    let (mut draws, nrows) = (Draws::new(1), 3000);
    let firm: Vec<usize> = (0..nrows).map(|i| i % 60).collect();
    let period: Vec<usize> = (0..nrows).map(|i| i / 70).collect();
    let data = draws.linear(nrows, &[0.5]);
    let x: Vec<f64> = data.x.iter().map(|x| x + 1e4).collect();
    let weights: Vec<f64> = (0..nrows).map(|i| (i % 7) as f64).collect();
    let y = linreg::Weighted::precision(&data.y, &weights);
    let table = NamedColumns::new().numbers("x", &x).numbers("firm", &firm);
    for model in on_each_backend(Ols::new().covariance(Covariance::two_way_cluster(&firm, &period)))
    {
        let fit = model
            .clone()
            .basis(Terms::new().linear("x").categorical("firm"))
            .fit(&table, &y)
            .unwrap();
        let dense = model.fit(&fit.design_matrix(&table).unwrap(), &y).unwrap();
        assert_near(&fit.std_errors()[1..], &dense.std_errors()[1..], 1e-9);
    }
}

#[test]
fn a_power_loss_whose_residuals_are_mostly_zero_converges() {
    for seed in [3, 2238, 2591, 3263, 4543, 6757] {
        let data = Awkward::new(seed).data;
        for model in [1.001, 1.5, 3.0].map(Minkowski::new).into_iter().flat_map(on_each_backend) {
            assert_least_loss(&model.fit(&data.view(), &data.y).unwrap(), &data);
        }
    }
}

#[test]
fn a_choice_among_nearly_equal_columns_claims_no_more_digits_than_it_has() {
    for gap in [1e-3, 1e-7, 1e-8, 1e-10] {
        let mut draws = Draws::new(1);
        let x: Vec<[f64; 3]> =
            draws.normals(15).iter().map(|z| [0; 3].map(|_| z + gap * draws.normal())).collect();
        let y: Vec<f64> = x.iter().map(|row| row[0] + row[1]).collect();
        let fit = Nnls::new().fit(&x, &y).unwrap();
        let error = fit
            .slopes()
            .iter()
            .zip([1.0, 1.0, 0.0])
            .map(|(a, b)| (a - b).abs())
            .fold(0.0, f64::max);
        assert!(error <= 2.1 * 10_f64.powf(-fit.digits()), "{gap}: {fit}");
    }
}

#[test]
fn relevance_takes_an_exact_fit_by_dependent_columns() {
    for seed in [2775, 7891, 9064, 20727, 22761] {
        let data = Awkward::new(seed).data;
        for model in on_each_backend(Bayesian::new().prior(linreg::Prior::ard())) {
            let posterior = model.fit(&data.view(), &data.y).unwrap();
            assert_near(&posterior.predict(&data.view()).unwrap(), &data.y, 1e-9);
        }
    }
}
