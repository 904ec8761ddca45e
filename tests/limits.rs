//! Each stated limit of size. This is a program of its own, so that nothing else allocates while it
//! counts.

use linreg::basis::{Polynomial, Spline};
use linreg::kernel::SquaredExponential;
use linreg::*;
use linreg_tests::Synthetic;
use peak_alloc::PeakAlloc;

#[global_allocator]
static ALLOCATOR: PeakAlloc = PeakAlloc;

/// Its result, and the most megabytes that it held.
fn measured<T>(work: impl FnOnce() -> T) -> (T, usize) {
    ALLOCATOR.reset_peak_usage();
    let (before, result) = (ALLOCATOR.current_usage(), work());
    (result, (ALLOCATOR.peak_usage() - before) >> 20)
}

/// A matrix of any size, which takes no memory.
fn ones(nrows: usize, ncols: usize) -> MatrixView<'static> {
    MatrixView::with_strides(&[1.0], (nrows, ncols), (0, 0)).unwrap()
}

#[test]
fn past_each_limit_a_call_is_refused_before_it_allocates() {
    let (x, y, side, long) = ([0.0, 1.0, 3.0], [1.0, 2.0, 2.0], MAX_SHORT_SIDE + 1, 1 << 40);
    let (posterior, process) = (
        Bayesian::new().fit(&x, &y).unwrap(),
        GaussianProcess::new(SquaredExponential::new(1.0, 1.0)),
    );
    let calls: [&dyn Fn() -> Result<()>; _] = [
        &|| Ols::new().fit(&ones(3, MAX_COEFFICIENTS), &y).map(drop),
        &|| Lasso::auto().fit(&ones(side, side), &ones(side, 1)).map(drop),
        &|| {
            Ols::new()
                .basis(Polynomial::new(40).with_interactions())
                .fit(&ones(3, 40), &y)
                .map(drop)
        },
        &|| Ols::new().basis(Spline::cubic(long)).fit(&x, &y).map(drop),
        &|| Ridge::new(1.0).fit_many(&ones(3, 1 << 20), &ones(3, 1 << 20)).map(drop),
        &|| Bayesian::new().fit_many(&ones(2000, 1000), &ones(2000, 1000)).map(drop),
        &|| {
            Ols::new()
                .covariance(Covariance::Hc3)
                .fit_many(&ones(2000, 1000), &ones(2000, 1000))
                .map(drop)
        },
        &|| {
            Bayesian::new()
                .prior(Prior::isotropic(1.0))
                .noise(Noise::precision(1.0))
                .penalize_intercept(true)
                .start(long)
                .map(drop)
        },
        &|| SufficientStats::new().add(&ones(3, side), &y),
        &|| Ols::new().online(513, Window::expanding()).map(drop),
        &|| Ols::new().online(1, Window::last(long)).map(drop),
        &|| Ols::new().fit_rolling(&ones(long, 1), &ones(long, 1), Window::last(5)).map(drop),
        &|| Minkowski::new(1.0).fit(&ones(long, 1), &ones(long, 1)).map(drop),
        &|| process.fit(&ones(MAX_PROCESS_ROWS + 1, 1), &ones(MAX_PROCESS_ROWS + 1, 1)).map(drop),
        &|| posterior.predictive(&ones(long, 1)).map(drop),
        &|| posterior.mean_covariance(&ones(1 << 15, 1)).map(drop),
        &|| posterior.design_matrix(&ones(long, 1)).map(drop),
        &|| Folds::forward(3).split(long).map(drop),
    ];
    for (index, call) in calls.into_iter().enumerate() {
        let (result, megabytes) = measured(call);
        assert!(
            matches!(result, Err(Error::TooLarge { .. })) && megabytes < 4,
            "call {index}: {result:?}, {megabytes} MB"
        );
    }
}

#[test]
#[ignore = "takes minutes, and gigabytes"]
fn at_each_limit_a_call_succeeds_in_bounded_memory() {
    let check = |name: &str, (nrows, ncols), call: fn(&MatrixView<'_>, &[f64]) -> Result<()>| {
        let (data, start) = (Synthetic::easy(nrows, ncols).generate(), std::time::Instant::now());
        let (result, megabytes) = measured(|| call(&data.view(), &data.y));
        println!("{name}, {nrows} × {ncols}: {:.1?}, {megabytes} MB", start.elapsed());
        assert!(result.is_ok() && megabytes < 8 << 10, "{result:?}");
    };
    check("most coefficients", (20, MAX_COEFFICIENTS - 1), |x, y| {
        Ridge::new(1.0).fit(x, y).map(drop)
    });
    check("longest short side", (2 * MAX_SHORT_SIDE, MAX_SHORT_SIDE), |x, y| {
        Ridge::new(1e5).fit(x, y).map(drop)
    });
    check("widest window", (600, 512), |x, y| {
        Ols::new().fit_rolling(x, y, Window::last(590)).map(drop)
    });
    check("largest process", (MAX_PROCESS_ROWS, 3), |x, y| {
        GaussianProcess::new(SquaredExponential::new(1.0, 1.0))
            .tune(false)
            .noise(Noise::precision(1.0))
            .fit(x, y)
            .map(drop)
    });
}
