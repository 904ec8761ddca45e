//! Working memory does not grow with the rows. This is a program of its own, so that nothing else
//! allocates while it counts.

use linreg::basis::Polynomial;
use linreg::{Method, Missing, Ols, Weighted, backend};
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
        for backend in backend::available() {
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
