//! Every task of the report, with its peers in Rust. `SEED` chooses the shapes that are drawn.

use std::cell::LazyCell;
use std::time::Duration;

use criterion::{Criterion, SamplingMode};
use linreg_benches::Task;

fn main() {
    let seed =
        std::env::var("SEED").map_or(0, |seed| seed.parse().expect("SEED is a whole number"));
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_millis(400))
        .configure_from_args();
    for task in Task::all() {
        let sample = (task.data)(50, 2);
        let names: Vec<String> =
            task.contenders(&sample).into_iter().map(|contender| contender.name).collect();
        for (nrows, ncols, _) in task.shapes(seed) {
            // Most are filtered out, and those must cost nothing.
            let data = LazyCell::new(|| (task.data)(nrows, ncols));
            let contenders = LazyCell::new(|| task.contenders(&data));
            let mut group = criterion.benchmark_group(format!("{}/{nrows}x{ncols}", task.name));
            group.sampling_mode(SamplingMode::Flat);
            for (index, name) in names.iter().enumerate() {
                group.bench_function(name, |bencher| bencher.iter(&contenders[index].run));
            }
        }
    }
    criterion.final_summary();
}
