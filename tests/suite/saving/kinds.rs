//! A value of every kind, option and variant that can be saved, and what to ask of each.

use linreg::basis::{Fourier, Gaussian, Outside, Polynomial, Sigmoid, Spline, Terms};
use linreg::kernel::{Constant, Kernel, Linear, Matern32, Matern52, Periodic, SquaredExponential};
use linreg::{
    Bayesian, Covariance, ElasticNet, Fit, Fits, Folds, GaussianProcess, Lasso, Lms, Method,
    Minkowski, Missing, NamedColumns, Nnls, Noise, Ols, OlsFit, Online, Pcr, Posterior, Prior,
    ProcessFit, Ridge, SufficientStats, Weighted, Window,
};
use linreg_tests::Data;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::support::cycling_weights;

/// Something to do to one value of every kind, given its name and a way to use it.
pub trait Visit {
    fn visit<T: Serialize + DeserializeOwned>(
        &mut self,
        name: &str,
        value: T,
        using: impl Fn(T) -> linreg::Result<Vec<f64>>,
    );
}

/// Three columns from a formula, so that saved files depend on no generator.
pub fn data(nrows: usize) -> Data {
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
    // The files count the printed lines that depend on what was saved, and not these.
    let is_always_printed =
        |line: &str| line == "standard errors: classical" || line.starts_with("all slopes zero");
    let numbers = vec![
        fit.overall_f_test().statistic(),
        fit.to_string().lines().filter(|line| !is_always_printed(line)).count() as f64,
        fit.predictive(&data(1).view())?[0].with_weight(1.0).scale(),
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
    Ok([
        before,
        common(&posterior)?,
        vec![posterior.predictive(&data(1).view())?[0].with_weight(1.0).scale()],
    ]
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

/// A loss that is quadratic near zero, and linear far from it.
#[derive(Debug)]
struct PseudoHuber;

impl linreg::Loss for PseudoHuber {
    fn at(&self, target: f64, prediction: f64) -> linreg::Derivatives {
        let (error, root) = (prediction - target, (prediction - target).hypot(1.0));
        linreg::Derivatives { value: root - 1.0, slope: error / root, curvature: root.powi(-3) }
    }
}

/// The kinds that version 3 added. Their names start with `v3-`.
fn visit_newer(v: &mut impl Visit) -> linreg::Result<()> {
    let all = data(60);
    let (x, ids) = (all.view(), Vec::from_iter((0..60).map(|i| i % 7)));
    v.visit("v3-m-estimator", linreg::MEstimator::new(PseudoHuber).fit(&x, &all.y)?, |fit| {
        Ok([
            common(&fit)?,
            fit.std_errors(),
            vec![fit.total_loss(), fit.wald(&["x1"])?.statistic()],
        ]
        .concat())
    });
    let kernel = Matern32::new(1.0, 2.0) + Linear::new(1.0) * Constant::new(2.0);
    let (rows, formula) = (
        crate::formulas::complete(),
        "scale(y) ~ poly(x, 2) * C(g, ref = 'west') + bs(z, 4) + factor(k) + I(h == 'm' & v^2 > 1) + I(2 * x) + offset(log(x))",
    );
    let fit = Ols::new().unseen(linreg::Unseen::Average).fit_formula(formula, &rows.table())?;
    v.visit("v3-formula", fit, |fit| {
        let (new, formula) = (
            crate::formulas::sample().rows(4..9),
            fit.formula().ok_or(linreg::Error::Undetermined { row: 0 })?,
        );
        let score = fit.score(&rows.table(), &formula.target(&rows.table())?)?;
        let refit =
            Ols::new().formula(formula).fit(&rows.rows(0..80).table(), &cycling_weights(80))?;
        Ok([fit.predict(&new.table())?, fit.std_errors(), vec![score, refit.rss()]].concat())
    });
    let formula = "y ~ v + s(x, k = 6) + s(z, k = 5, period = 3) + (v | g) + (1 | h/k)";
    v.visit("v3-additive", linreg::Additive::new().fit_formula(formula, &rows.table())?, |fit| {
        let scales = fit.predictive(&rows.rows(0..4).table())?.into_iter().map(|own| own.scale());
        let errors = fit.level_effects("h:k")?.into_iter().map(|own| own.std_error);
        let curve = fit.term_curve("s(x)", &[1.0, 2.0])?.std_errors();
        let printed = fit.to_string().lines().count() as f64;
        Ok(scales.chain(errors).chain(curve).chain(fit.p_values()).chain([printed]).collect())
    });
    let counts =
        Vec::from_iter(all.y.iter().enumerate().map(|(i, y)| (y.abs() * (i % 3) as f64).round()));
    let model =
        linreg::Glm::new(linreg::Family::negative_binomial()).covariance(Covariance::cluster(&ids));
    v.visit("v3-model-glm", model.clone(), |model| Ok(model.fit(&x, &counts)?.std_errors()));
    v.visit("v3-glm", model.fit(&x, &counts)?, |fit| {
        let (low, high) = fit.predictive(&x)?[0].interval(0.9)?;
        let printed = fit.to_string().lines().count() as f64;
        Ok([fit.predict(&data(4).view())?, fit.std_errors(), vec![low, high, fit.aic(), printed]]
            .concat())
    });
    let classes = Vec::from_iter(counts.iter().map(|count| count % 3.0));
    let model = linreg::Multinomial::new().prior_precision(2.0);
    v.visit("v3-model-multinomial", model, |model| Ok(model.fit(&x, &classes)?.std_errors()));
    v.visit("v3-multinomial", linreg::Multinomial::new().fit(&x, &classes)?, |fit| {
        let printed = fit.to_string().lines().count() as f64;
        Ok([
            fit.probabilities(&data(4).view())?.as_slice(),
            &fit.std_errors(),
            &[fit.aic(), printed],
        ]
        .concat())
    });
    let models: [(_, linreg::AnyModel); 6] = [
        (
            "additive",
            linreg::Additive::new()
                .maximum_likelihood()
                .formula(&"~ s(x1, k = 5) + (1 | x3)".parse()?)
                .strengths("x3", [2.0])
                .into(),
        ),
        ("ols", Ols::new().covariance(Covariance::cluster(&ids)).method(Method::Qr).into()),
        ("ridge", Ridge::auto().generalized().basis(Terms::new().linear(0).categorical(2)).into()),
        ("lasso", Lasso::among([1.0, 0.1]).folds(Folds::grouped(&ids, 3)).into()),
        ("bayesian", Bayesian::new().prior(Prior::ard()).into()),
        ("process", GaussianProcess::new(kernel).tune(false).noise(Noise::precision(9.0)).into()),
    ];
    for (name, model) in models {
        v.visit(&format!("v3-model-{name}"), model, |model| {
            model.fit(&x, &all.y)?.predict(&data(4).view())
        });
    }
    Ok(())
}

/// Quantile, Huber and MM regression, fitted and not.
fn visit_robust(v: &mut impl Visit) -> linreg::Result<()> {
    use linreg::{AnyFit, AnyModel, Huber, Mm, Quantile};
    let (all, weights) = (data(60), cycling_weights(60));
    let (x, y) = (all.view(), Weighted::precision(&all.y, &weights));
    let of_any = |fit: AnyFit| {
        let table = fit.table().into_iter();
        let figures =
            table.flat_map(|own| Vec::from_iter(own.columns().flat_map(|(_, all)| all.to_vec())));
        let predictives = fit.predictive(&data(4).view())?.into_iter().flatten();
        let spreads = predictives.flat_map(|own| [own.mean(), own.model_variance()]);
        Ok(figures.chain(spreads).collect::<Vec<f64>>())
    };
    let models: [(_, AnyModel); 5] = [
        ("quantile", Quantile::new(0.7).into()),
        ("quantile-bare", Quantile::new(0.1).without_errors().into()),
        ("quantile-bootstrap", Quantile::new(0.4).bootstrap_errors(9, 5).into()),
        ("huber", Huber::new().threshold(1.1).into()),
        ("mm", Mm::new().seed(3).subsamples(80).into()),
    ];
    for (name, model) in models {
        v.visit(&format!("v3-{name}"), model.fit(&x, &y)?, of_any);
        v.visit(&format!("v3-model-{name}"), model, |model| {
            model.fit(&x, &y)?.predict(&data(4).view())
        });
    }
    let fits = Quantile::new(0.5).bootstrap_errors(5, 1).fit_quantiles(&x, &y, &[0.2, 0.9])?;
    v.visit("v3-list-quantile", fits, |fits| {
        let (low, high) = fits[fits.len() - 1].bootstrap_intervals(0.8)?[1];
        Ok(vec![fits[0].quantile(), fits[0].total_loss(), low, high])
    });
    v.visit("v3-mm-weights", Mm::new().fit(&x, &y)?, |fit| {
        Ok([fit.robustness_weights(&x, &y)?, vec![fit.scale()]].concat())
    });
    Ok(())
}

pub fn visit_all(v: &mut impl Visit) -> linreg::Result<()> {
    visit_robust(v)?;
    visit_newer(v)?;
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
    least_squares_options(v)?;
    bases(v)?;
    other_estimators(v)?;
    posterior_options(v)?;
    processes(v)?;
    streams(v)
}

fn of_list<E>(fits: Fits<E>) -> linreg::Result<Vec<f64>> {
    Ok(fits.iter().map(common).collect::<linreg::Result<Vec<_>>>()?.concat())
}

fn least_squares_options(v: &mut impl Visit) -> linreg::Result<()> {
    let (all, weights) = (data(60), cycling_weights(60));
    let x = all.view();
    for (name, y) in [
        ("ols-counts", Weighted::counts(&all.y, &weights)),
        ("ols-sigmas", Weighted::sigmas(&all.y, &weights)),
        ("ols-sampling", Weighted::sampling(&all.y, &weights)),
    ] {
        v.visit(name, Ols::new().fit(&x, &y)?, of_ols);
    }
    let [firm, year]: [Vec<usize>; 2] = [6, 7].map(|count| (0..60).map(|i| i % count).collect());
    let robust = |covariance| Ols::new().covariance(covariance);
    for (name, model) in [
        ("ols-cholesky", Ols::new().method(Method::Cholesky)),
        ("ols-qr", Ols::new().method(Method::Qr).intercept(false)),
        ("ols-svd", Ols::new().method(Method::Svd).missing(Missing::Drop)),
        ("ols-hc0", robust(Covariance::Hc0)),
        ("ols-hc2", robust(Covariance::Hc2)),
        ("ols-cluster", robust(Covariance::cluster(&firm))),
        ("ols-two-way", robust(Covariance::two_way_cluster(&firm, &year))),
        ("ols-newey-west", robust(Covariance::newey_west(3))),
    ] {
        v.visit(name, model.fit(&x, &all.y)?, of_ols);
    }

    let seven = data(7);
    let lone = robust(Covariance::Hc3).basis(Terms::new().categorical(2));
    v.visit("ols-lone-row", lone.fit(&data(5).view(), &seven.y[..5])?, of_ols);
    let uneven: Vec<f64> =
        all.rows().zip(&all.y).map(|(row, y)| y * if row[2] == 0.0 { 1e-5 } else { 1.0 }).collect();
    let by_level = robust(Covariance::Hc1).basis(Terms::new().categorical(2));
    v.visit("ols-uneven-noise", by_level.fit(&x, &uneven)?, of_ols);
    let close = collinear(4000, 0.05);
    v.visit("ols-whitened", Ols::new().fit(&close.view(), &close.y)?, of_ols);
    let wide = Ols::new().basis(Gaussian::spread(45)).fit(&data(3).view(), &seven.y[..3])?;
    v.visit("ols-wide", wide, |fit| common(&fit));
    let singles: Vec<[f32; 3]> = all.rows().map(|row| [0, 1, 2].map(|j| row[j] as f32)).collect();
    v.visit("ols-singles", Ols::new().fit(&singles, &all.y)?, of_ols);
    Ok(())
}

/// Like [`data`], but the last column is the first plus `gap` times a pattern of its own.
fn collinear(nrows: usize, gap: f64) -> Data {
    let all = data(nrows);
    let x = all.rows().flat_map(|row| [row[0], row[1], row[0] + gap * row[2]]).collect();
    Data::new(x, all.y.clone())
}

/// Columns with names, one of them text.
pub struct Survey {
    pub data: Data,
    columns: [Vec<f64>; 3],
    town: Vec<&'static str>,
}

impl Survey {
    pub fn new(nrows: usize) -> Self {
        let data = data(nrows);
        let town = (0..nrows).map(|i| ["York", "Ely", "Bath", "Ely"][i % 4]).collect();
        Self { columns: [0, 1, 2].map(|j| data.column(j)), data, town }
    }

    pub fn table(&self) -> NamedColumns<'_> {
        let [a, b, c] = &self.columns;
        NamedColumns::new().numbers("a", a).numbers("b", b).numbers("c", c).text("town", &self.town)
    }
}

fn of_survey<E>(fit: &Fit<E>) -> linreg::Result<Vec<f64>> {
    let numbers = [fit.rss(), fit.names().concat().len() as f64];
    Ok([fit.coefficients(), &numbers, &fit.predict(&Survey::new(14).table())?].concat())
}

fn bases(v: &mut impl Visit) -> linreg::Result<()> {
    let all = data(60);
    let beyond = |fit: OlsFit| {
        let far = fit.predict(&[[-1.0, 103.0, 2.5]]).unwrap_or(vec![f64::NAN]);
        Ok([common(&fit)?, far].concat())
    };
    for (name, spline) in [
        ("spline-even", Spline::cubic(4).evenly().outside(Outside::Constant)),
        (
            "spline-given",
            Spline::new(2, 3).with_knots([0.0, 1.0, 4.0]).outside(Outside::Polynomial),
        ),
        ("spline-error", Spline::new(1, 3).outside(Outside::Error).with_constant()),
        ("spline-beyond-its-values", Spline::cubic(14)),
    ] {
        let terms = Terms::new().basis(0, spline).linear(1);
        v.visit(name, Ols::new().basis(terms).fit(&all.view(), &all.y)?, beyond);
    }
    let every_column = Ols::new().basis(Spline::natural(4));
    v.visit("spline-of-each", every_column.fit(&all.view(), &all.y)?, beyond);
    let bumps = Ols::new().basis(Gaussian::new([0.0, 101.0], 2.0));
    v.visit("centres-given", bumps.fit(&all.view(), &all.y)?, beyond);
    let steps = Ols::new().basis(Sigmoid::spread(2).with_width(0.7));
    v.visit("width-given", steps.fit(&all.view(), &all.y)?, beyond);
    let waves = Ols::new().basis(Fourier::new(7.0, 1));
    v.visit("fourier", waves.fit(&all.view(), &all.y)?, beyond);

    let (survey, later) = (Survey::new(60), Survey::new(25));
    let terms = Terms::new;
    for (name, has_intercept, terms) in [
        ("terms-no-intercept", false, terms().linear("a").categorical("town")),
        ("terms-indicators", false, terms().indicators("town").linear("a").interact("a", "town")),
        ("terms-shared-column", true, terms().interact("a", "town").interact("a", "b")),
        ("terms-reference", true, terms().categorical("town").reference("town", "York")),
        ("terms-levels", true, terms().categorical("c").with_levels("c", [2, 0, 1])),
        ("terms-three-way", true, terms().categorical("c").interact_all(["a", "c", "town"])),
        ("terms-spline", true, terms().basis("b", Spline::cubic(9)).basis("a", Polynomial::new(2))),
    ] {
        let model = Bayesian::new().intercept(has_intercept).basis(terms.clone());
        v.visit(
            &format!("posterior-{name}"),
            model.fit(&survey.table(), &survey.data.y)?,
            |mut fit| {
                let before = of_survey(&fit)?;
                fit.update(&later.table(), &later.data.y)?;
                Ok([before, of_survey(&fit)?, vec![fit.log_evidence()]].concat())
            },
        );
        let model = Ols::new().intercept(has_intercept).basis(terms);
        v.visit(name, model.fit(&survey.table(), &survey.data.y)?, |fit| {
            Ok([of_survey(&fit)?, fit.std_errors()].concat())
        });
    }
    let wide = Bayesian::new().basis(terms().basis("a", Gaussian::spread(130)).categorical("town"));
    let few = Survey::new(4);
    let wide = wide.prior(Prior::isotropic(1.0)).noise(Noise::precision(2.0));
    v.visit("posterior-terms-wide", wide.fit(&few.table(), &few.data.y)?, |mut fit| {
        fit.update(&few.table(), &few.data.y)?;
        of_survey(&fit)
    });
    Ok(())
}

fn other_estimators(v: &mut impl Visit) -> linreg::Result<()> {
    let all = data(60);
    let (x, y) = (all.view(), &all.y);
    let ridge = Ridge::new(2.0).penalize_intercept(true).penalty_factors([1.0, 0.0, 3.0]);
    v.visit("ridge-factors", ridge.fit(&x, y)?, |fit| common(&fit));
    let ridge = Ridge::among([0.1, 10.0]).generalized().standardize(true);
    v.visit("ridge-generalized", ridge.fit(&x, y)?, |fit| {
        Ok([common(&fit)?, vec![fit.gcv()]].concat())
    });
    let lasso = Lasso::among([1.0, 0.1, 0.01]).folds(Folds::forward(3)).one_standard_error();
    v.visit("lasso-chosen", lasso.fit(&x, y)?, |fit| {
        Ok([common(&fit)?, fit.curve().map_or(Vec::new(), |curve| curve.errors())].concat())
    });
    let chosen = ElasticNet::auto(0.5).fit(&x, y)?.penalty();
    v.visit("elastic-net", ElasticNet::new(chosen, 0.5).fit(&x, y)?, |fit| {
        let again = ElasticNet::new(fit.penalty(), fit.l1_ratio()).fit(&x, y)?;
        Ok([common(&fit)?, common(&again)?].concat())
    });
    v.visit("path-ridge", Ridge::among([5.0, 0.0]).path(&x, y)?, |path| common(&path[0]));
    v.visit("path-lasso", Lasso::among([0.3, 0.0]).path(&x, y)?, |path| common(&path[0]));
    v.visit("nnls-one", Nnls::new().intercept(false).fit(&x, y)?, |fit| common(&fit));
    v.visit("pcr-raw", Pcr::new(1).standardize(false).fit(&x, y)?, |fit| common(&fit));
    v.visit("median", Minkowski::new(1.0).fit(&x, y)?, |fit| common(&fit));

    v.visit("lms-default", Lms::new().fit(&x, y)?, |fit| common(&fit));
    let lms = Lms::new().decaying_rate(1e-5, 0.5).shuffle(3).batch_size(4).weight_decay(0.1);
    v.visit("lms-rate", lms.fit(&x, y)?, |mut fit| {
        let before = common(&fit)?;
        fit.update(&x, y)?;
        Ok([before, common(&fit)?].concat())
    });

    let targets: Vec<[f64; 2]> = all.rows().zip(y).map(|(row, &y)| [y, y * row[0]]).collect();
    v.visit("list-ols", Ols::new().fit_many(&x, &targets)?, of_list);
    v.visit("list-ridge", Ridge::new(1.0).fit_many(&x, &targets)?, of_list);
    v.visit("list-lasso", Lasso::new(0.1).fit_many(&x, &targets)?, of_list);
    v.visit("list-elastic-net", ElasticNet::new(0.1, 0.5).fit_many(&x, &targets)?, of_list);
    v.visit("list-pcr", Pcr::new(2).fit_many(&x, &targets)?, of_list);
    v.visit("list-minkowski", Minkowski::new(3.0).fit_many(&x, &targets)?, of_list);
    v.visit("list-lms", Lms::new().epochs(2).fit_many(&x, &targets)?, of_list);
    v.visit("list-posterior", Bayesian::new().fit_many(&x, &targets)?, of_list);
    Ok(())
}

/// All that the evidence chose, before and after an update.
fn of_choices(mut posterior: Posterior) -> linreg::Result<Vec<f64>> {
    let choices = |posterior: &Posterior| -> linreg::Result<Vec<f64>> {
        let numbers = vec![posterior.log_evidence(), posterior.beta(), posterior.effective_dof()];
        Ok([common(posterior)?, posterior.alphas(), numbers].concat())
    };
    let before = choices(&posterior)?;
    posterior.update(&data(9).view(), &data(9).y)?;
    Ok([before, choices(&posterior)?].concat())
}

fn posterior_options(v: &mut impl Visit) -> linreg::Result<()> {
    let (all, weights) = (data(60), cycling_weights(60));
    let (x, y) = (all.view(), &all.y);
    let relevance = Bayesian::new().prior(Prior::ard());
    let independent = relevance.fit(&x, y)?.prior();
    for (name, model) in [
        ("posterior-ard", relevance),
        ("posterior-independent", Bayesian::new().prior(independent)),
        ("posterior-residual", Bayesian::new().noise(Noise::residual()).intercept(false)),
        ("posterior-raw", Bayesian::new().standardize(false).penalize_intercept(true)),
        ("posterior-alpha", Bayesian::new().prior(Prior::isotropic(0.5))),
        ("posterior-spline", Bayesian::new().basis(Spline::natural(5))),
    ] {
        v.visit(name, model.fit(&x, y)?, of_choices);
    }
    v.visit(
        "posterior-counts",
        Bayesian::new().fit(&x, &Weighted::counts(y, &weights))?,
        of_choices,
    );
    let noise: Vec<f64> = (0..60).map(|i| f64::from(i * 31 % 4 / 2)).collect();
    v.visit("posterior-no-slopes", Bayesian::new().fit(&x, &noise)?, of_choices);

    let general = Prior::gaussian(&[1.0, 0.5, -2.0, 0.0], &linreg::Matrix::identity(4))?;
    let general = Bayesian::new().prior(general).noise(Noise::precision(3.0));
    v.visit("posterior-gaussian", general.fit(&x, y)?, of_posterior);
    let few = data(3);
    let known = Weighted::sigmas(&few.y, &weights[..3]);
    let wide = Bayesian::new().prior(Prior::isotropic(1.0)).basis(Gaussian::spread(45));
    v.visit("posterior-sigmas-wide", wide.fit(&few.view(), &known)?, |mut posterior| {
        posterior.update(&few.view(), &known)?;
        Ok([common(&posterior)?, posterior.std_devs()].concat())
    });
    Ok(())
}

fn of_process<K: Kernel>(fit: ProcessFit<K>) -> linreg::Result<Vec<f64>> {
    let predictions = fit.predict(&data(70).view())?;
    Ok([predictions, fit.kernel().parameters(), vec![fit.log_evidence(), fit.beta()]].concat())
}

fn processes(v: &mut impl Visit) -> linreg::Result<()> {
    let (all, weights) = (data(30), cycling_weights(30));
    let x = all.view();
    let tuned = GaussianProcess::new(Matern52::new(1.0, 2.0) + Linear::new(0.1));
    v.visit("process-tuned", tuned.fit(&x, &all.y)?, of_process);
    let kernel = Matern32::new(1.0, 2.0) * Periodic::new(1.0, 2.0, 3.0) + Constant::new(200.0);
    let fixed = GaussianProcess::new(kernel).tune(false).intercept(false).missing(Missing::Drop);
    v.visit("process-counts", fixed.fit(&x, &Weighted::counts(&all.y, &weights))?, of_process);
    v.visit("process-sigmas", fixed.fit(&x, &Weighted::sigmas(&all.y, &weights))?, of_process);
    Ok(())
}

fn streams(v: &mut impl Visit) -> linreg::Result<()> {
    for (name, gap) in [("stats-plain", 1e3), ("stats-whitened", 0.05), ("stats-extended", 1e-7)] {
        let (batch, mut stats) = (collinear(300, gap), SufficientStats::new());
        (0..11).try_for_each(|_| stats.add(&batch.view(), &batch.y))?;
        v.visit(name, stats, |mut stats| {
            stats.add(&batch.view(), &batch.y)?;
            let fit = Ols::new().fit_stats(&stats)?;
            Ok([fit.predict(&collinear(4, gap).view())?, fit.std_errors()].concat())
        });
    }
    let (survey, weights) = (Survey::new(60), cycling_weights(60));
    let (a, b) = (survey.data.column(0), &survey.data.y);
    let targets = NamedColumns::new().numbers("first", &a).numbers("second", b);
    let targets = Weighted::counts(&targets, &weights);
    let terms = Terms::new().categorical("town").basis("b", Spline::natural(3));
    let mut stats = SufficientStats::new().basis(terms);
    stats.add(&survey.table(), &targets)?;
    v.visit("stats-terms", stats, |mut stats| {
        stats.add(&survey.table(), &targets)?;
        stats.merge(&stats.clone())?;
        of_survey(&Ols::new().fit_many_stats(&stats)?[1])
    });
    let unlearnt = SufficientStats::new().names(["a", "b", "c"]).basis(Gaussian::spread(2));
    v.visit("stats-empty", unlearnt, |mut stats| {
        stats.add(&survey.data.view(), b)?;
        of_ols(Ols::new().fit_stats(&stats)?)
    });

    let mut online = Ols::new().intercept(false).online(3, Window::forgetting(0.95).min_rows(9))?;
    for ((row, &y), &weight) in survey.data.rows().zip(b).zip(&weights) {
        online.push_weighted(row, y, weight)?;
    }
    v.visit("online-weighted", online, of_online);
    let terms = Terms::new().linear(0).categorical(2).with_levels(2, [0, 1, 2]);
    let online = Ols::new().intercept(false).basis(terms).online(3, Window::expanding())?;
    v.visit("online-terms", online, of_online);
    Ok(())
}
