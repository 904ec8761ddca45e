//! Working memory does not grow with the rows. This is a program of its own, so that nothing else
//! allocates while it counts.

use linreg::basis::{Polynomial, Spline, Terms};
use linreg::{Covariance, Method, Missing, NamedColumns, Ols, SufficientStats, Weighted, Window};
use linreg_tests::{METHODS, Synthetic};
use peak_alloc::PeakAlloc;

#[global_allocator]
static ALLOCATOR: PeakAlloc = PeakAlloc;

fn peak_bytes(work: impl FnOnce()) -> usize {
    ALLOCATOR.reset_peak_usage();
    let before = ALLOCATOR.current_usage();
    work();
    ALLOCATOR.peak_usage() - before
}

#[test]
fn working_memory_is_bounded() {
    a_fit_needs_a_fixed_amount_for_each_thread();
    a_summary_does_not_grow();
    other_losses_do_not_copy_the_design();
    an_online_fit_allocates_nothing();
    a_row_is_predicted_without_allocating();
    ten_times_the_rows_take_no_more();
    two_way_clusters_do_not_take_rows_times_levels();
}

fn a_fit_needs_a_fixed_amount_for_each_thread() {
    const PER_THREAD: usize = 512 << 10;
    let allowed = PER_THREAD * rayon::current_num_threads();
    // faer reserves a large buffer, mostly never touched, on each thread's first product.
    let warm_up = || Ols::new().method(Method::Cholesky).fit(&[0, 1, 3], &[1, 2, 2]).is_ok();
    assert!(warm_up() && !rayon::broadcast(|_| warm_up()).contains(&false));
    for recipe in [
        Synthetic::easy(1_000_000, 6),
        Synthetic::typical(1_000_000, 6),
        Synthetic::hard(1_000_000, 6),
    ] {
        let data = recipe.generate();
        let counts = vec![2_u8; recipe.nrows];
        for backend in linreg_tests::backends() {
            let model = Ols::new().backend(backend).missing(Missing::Drop);
            for model in METHODS
                .map(|method| model.clone().method(method))
                .into_iter()
                .chain([model.basis(Polynomial::new(2))])
            {
                let peak = peak_bytes(|| {
                    drop(model.fit(&data.view(), &Weighted::counts(&data.y, &counts)))
                });
                assert!(peak < allowed, "{peak} bytes for {model:?}");
            }
        }
    }
}

fn other_losses_do_not_copy_the_design() {
    use linreg::{AnyModel, Huber, Minkowski, Mm, Quantile};
    let data = Synthetic::easy(600_000, 30).generate();
    let models: [AnyModel; 4] = [
        Quantile::new(0.9).into(),
        Huber::new().into(),
        Mm::new().into(),
        Minkowski::new(1.5).into(),
    ];
    for model in models {
        let peak = peak_bytes(|| drop(model.fit(&data.view(), &data.y).unwrap()));
        assert!(peak < 10 * size_of_val(&data.y[..]), "{model}: {peak} bytes");
    }
}

fn a_summary_does_not_grow() {
    let (batch, mut stats) = (Synthetic::typical(1000, 6).generate(), SufficientStats::new());
    let peak = peak_bytes(|| (0..2000).for_each(|_| stats.add(&batch.view(), &batch.y).unwrap()));
    assert!(peak < 512 << 10, "{peak} bytes");
}

fn an_online_fit_allocates_nothing() {
    let data = Synthetic::easy(500, 2).generate();
    let spline = Spline::cubic(3).with_knots([-3.0, 0.0, 3.0]);
    for model in [
        Ols::new(),
        Ols::new().basis(Polynomial::new(2).with_interactions()),
        Ols::new().basis(spline),
    ] {
        for window in [
            Window::last(70),
            Window::half_life(30.0).min_rows(70),
            Window::expanding().min_rows(70),
        ] {
            let mut online = model.clone().missing(Missing::Drop).online(2, window).unwrap();
            let step = |(row, &target): (&[f64], &f64)| {
                std::hint::black_box(online.predict_row(row));
                online.push(row, if target > 2.0 { f64::NAN } else { target }).unwrap();
            };
            assert_eq!(
                peak_bytes(|| data.rows().zip(&data.y).for_each(step)),
                0,
                "{model:?} {window:?}"
            );
        }
    }
}

fn a_row_is_predicted_without_allocating() {
    for data in [Synthetic::easy(99, 2).generate(), Synthetic::hard(99, 2).generate()] {
        for model in
            [Ols::new(), Ols::new().basis(Polynomial::new(3)), Ols::new().basis(Spline::cubic(4))]
        {
            let fit = model.fit(&data.view(), &data.y).unwrap();
            let predict_all = || assert!(data.rows().all(|row| fit.predict_row(row).is_ok()));
            predict_all();
            assert_eq!(peak_bytes(predict_all), 0, "{model:?}");
        }
    }
}

fn ten_times_the_rows_take_no_more() {
    let alone = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    for recipe in [Synthetic::easy, Synthetic::typical, Synthetic::hard] {
        let [few, many] = [200_000, 2_000_000].map(|nrows| {
            let data = recipe(nrows, 4).generate();
            let fit = || drop(Ols::new().fit(&data.view(), &data.y).unwrap());
            alone.install(|| peak_bytes(fit).min(peak_bytes(fit)))
        });
        assert!(many <= few, "{many} bytes, against {few}");
    }
}

fn two_way_clusters_do_not_take_rows_times_levels() {
    const LEVELS: usize = 600;
    let data = Synthetic::easy(LEVELS * LEVELS, 1).generate();
    let (firm, period): (Vec<usize>, Vec<usize>) =
        (0..data.y.len()).map(|row| (row / LEVELS, row % LEVELS)).unzip();
    let table = NamedColumns::new().numbers("x", &data.x).numbers("firm", &firm);
    let model = Ols::new()
        .basis(Terms::new().linear("x").categorical("firm"))
        .covariance(Covariance::two_way_cluster(&firm, &period));
    let peak = peak_bytes(|| assert!(model.fit(&table, &data.y).unwrap().std_errors()[1] > 0.0));
    assert!(peak < data.y.len() * LEVELS, "{peak} bytes");
}
