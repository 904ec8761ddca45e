//! Prints each task's speed-up on 2, 4, 8, … threads, beside that of reading its data once.
//! Arguments choose tasks by name, and `SHAPE=20000x100` replaces their own shapes.

use std::time::Duration;

use linreg_benches::{Task, race};
use linreg_tests::Data;

/// The seconds that `task` takes in a pool of so many `threads`, and those of one reading.
fn time(task: &Task, data: &Data, threads: usize) -> anyhow::Result<[f64; 2]> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;
    let times = pool.install(|| race(&task.contenders(data)[..2], 15, Duration::from_millis(150)));
    Ok([times[0], times[1]].map(|time| time.unwrap_or(f64::NAN)))
}

fn main() -> anyhow::Result<()> {
    let shape = std::env::var("SHAPE").unwrap_or_default();
    let shape: Vec<usize> =
        shape.split_terminator('x').map(str::parse).collect::<Result<_, _>>()?;
    let names: Vec<String> = std::env::args().skip(1).filter(|name| name != "--bench").collect();
    let most = std::thread::available_parallelism()?.get();
    let counts: Vec<usize> = (0..=most.ilog2()).map(|power| 1 << power).collect();
    println!("task | shape | ms on one thread | speed-up on {counts:?} | reading's | readings");
    for task in Task::all().filter(|task| names.is_empty() || names.contains(&task.name.into())) {
        let shapes = match shape[..] {
            [nrows, ncols] => vec![(nrows, ncols, 0.0)],
            _ => task.shapes(0).collect(),
        };
        for (nrows, ncols, _) in shapes {
            let data = (task.data)(nrows, ncols);
            let times = counts.iter().map(|&threads| time(&task, &data, threads));
            let times = times.collect::<Result<Vec<_>, _>>()?;
            let (one, all) = (times[0], times[times.len() - 1]);
            let gains: Vec<f64> = times.iter().map(|time| one[0] / time[0]).collect();
            println!(
                "{} | {nrows} × {ncols} | {:.3} | {gains:.1?} | {:.1} | {:.1}",
                task.name,
                1e3 * one[0],
                one[1] / all[1],
                all[0] / all[1]
            );
        }
    }
    Ok(())
}
