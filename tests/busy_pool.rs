//! A fit does not wait for a pool that is busy. This blocks the global pool, so it runs alone.

use std::sync::{Arc, Barrier};

use linreg::kernel::Matern52;
use linreg::{GaussianProcess, Lasso, Minkowski, Ols};
use linreg_tests::Synthetic;

#[test]
fn fits_finish_while_every_thread_of_the_pool_is_blocked() {
    let data = Synthetic::easy(100_000, 12).generate();
    let slopes = || {
        let (x, y) = (data.view(), &data.y);
        let process = GaussianProcess::new(Matern52::new(1.0, 1.0)).tune(false);
        [
            Ols::new().fit(&x, y).unwrap().slopes(),
            Lasso::auto().fit(&x, y).unwrap().slopes(),
            Minkowski::new(1.5).fit(&x, y).unwrap().slopes(),
            &[process.fit(&data.x[..400], &y[..400]).unwrap().log_evidence()],
        ]
        .concat()
    };
    let expected = slopes();
    // The pool is released only after the fits, so a fit that waited for it would never end.
    let barrier = Arc::new(Barrier::new(rayon::current_num_threads() + 1));
    let in_pool = Arc::clone(&barrier);
    rayon::spawn_broadcast(move |_| (0..2).for_each(|_| _ = in_pool.wait()));
    barrier.wait();
    let found = slopes();
    barrier.wait();
    assert_eq!(found, expected);
}
