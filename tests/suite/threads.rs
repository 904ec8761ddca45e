//! The same bits on any number of threads.

use linreg::basis::Functions;
use linreg::{Covariance, Minkowski, Ols, Ridge, Weighted};
use linreg_tests::{METHODS, Synthetic};
use rayon::prelude::*;

fn on_threads<T: Send>(count: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(count).build().unwrap().install(work)
}

#[test]
fn the_thread_count_changes_no_bit() {
    let recipes = [
        Synthetic::easy(150_001, 4),
        Synthetic::typical(20_000, 21),
        Synthetic::hard(20_000, 9),
        Synthetic::typical(9_000, 170),
        Synthetic::easy(30, 9_000),
    ];
    for recipe in recipes {
        let data = recipe.generate();
        let weights: Vec<f64> = (0..recipe.nrows).map(|i| 0.3 + (i % 7) as f64).collect();
        let y = Weighted::precision(&data.y, &weights);
        for (backend, method) in linreg_tests::backends()
            .iter()
            .flat_map(|backend| METHODS.map(|method| (backend, method)))
        {
            let bits = || -> linreg::Result<Vec<u64>> {
                let fit = Ols::new().backend(backend).method(method).fit(&data.view(), &y)?;
                let summary = vec![fit.log_likelihood(), fit.accuracy().digits];
                let all = [
                    fit.coefficients().to_vec(),
                    fit.std_errors(),
                    fit.predict(&data.view())?,
                    summary,
                ]
                .concat();
                Ok(all.into_iter().map(f64::to_bits).collect())
            };
            let alone = on_threads(1, bits);
            assert!(
                [2, 7].into_iter().all(|count| on_threads(count, bits) == alone),
                "{recipe:?} {backend:?} {method:?}"
            );
        }
    }
}

#[test]
fn nor_does_it_in_the_passes_after_a_fit() {
    let data = Synthetic::typical(50_000, 4).generate();
    let (x, ids): (_, Vec<usize>) = (data.view(), (0..50_000).map(|row| row % 300).collect());
    let results = || {
        let robust = [Covariance::Hc3, Covariance::cluster(&ids), Covariance::newey_west(9)]
            .map(|kind| Ols::new().covariance(kind).fit(&x, &data.y).unwrap().std_errors());
        let influence = Ols::new().fit(&x, &data.y).unwrap().influence(&x, &data.y).unwrap();
        (robust, influence, Minkowski::new(1.5).fit(&x, &data.y).unwrap().total_loss())
    };
    assert!(on_threads(1, results) == on_threads(7, results));
}

#[test]
fn fits_nest_inside_the_callers_own_pool() {
    let data = Synthetic::easy(60_000, 6).generate();
    let fit = |step: u32| {
        Ridge::new(f64::from(step)).fit(&data.view(), &data.y).unwrap().slopes().to_vec()
    };
    let in_turn: Vec<_> = (0..40).map(fit).collect();
    assert_eq!(on_threads(4, || (0..40).into_par_iter().map(fit).collect::<Vec<_>>()), in_turn);
}

#[test]
fn a_basis_that_calls_rayon_does_not_deadlock() {
    let data = Synthetic::easy(400_000, 1).generate();
    let joining = Functions::new().of_each("f", |x| {
        let (sine, cosine) = rayon::join(|| x.sin(), || x.cos());
        sine + cosine
    });
    let plain = Functions::new().of_each("f", |x| x.sin() + x.cos());
    let fit = |basis: &Functions| Ols::new().basis(basis.clone()).fit(&data.x, &data.y).unwrap();
    for _ in 0..3 {
        assert_eq!(on_threads(8, || fit(&joining)).coefficients(), fit(&plain).coefficients());
    }
}
