//! The default fit beside its baselines, on each shape that has a speed target.
//!
//! Filter by name, as in `cargo bench -p linreg-benches -- Easy/10000x20`.

use std::time::Duration;

use criterion::{Criterion, SamplingMode, Throughput};
use linreg::Method;
use linreg_benches::{TARGETS, Workload, baselines, fits};

fn main() {
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(1))
        .configure_from_args();
    for target in TARGETS {
        for &(nrows, ncols) in target.shapes {
            for work in Workload::both(target.difficulty, nrows, ncols) {
                let mut group = criterion.benchmark_group(format!(
                    "{:?}/{nrows}x{ncols}/{:?}",
                    target.difficulty, work.layout
                ));
                group
                    .sampling_mode(SamplingMode::Flat)
                    .throughput(Throughput::Bytes((nrows * (ncols + 1) * size_of::<f64>()) as u64));
                for contender in fits(&work, &[Method::Auto]).into_iter().chain(baselines(&work)) {
                    group.bench_function(&contender.name, |bencher| bencher.iter(&contender.run));
                }
            }
        }
    }
    criterion.final_summary();
}
