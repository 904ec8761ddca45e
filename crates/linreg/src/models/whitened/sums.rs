//! Sums over vectors with an entry for each row, with the same bits on any number of threads.

use std::ops::Range;

use linreg_engine::parallel::map_if_worthwhile;
use linreg_engine::simd::InstructionSet;

/// The results of `work` on runs of rows, in order. A row costs about `row_cycles`.
pub(in crate::models) fn map_runs<T: Send>(
    nrows: usize,
    row_cycles: usize,
    work: impl Fn(Range<usize>) -> T + Send + Sync,
) -> Vec<T> {
    const RUN: usize = 8192;
    let runs = (0..nrows).step_by(RUN).map(|first| first..nrows.min(first + RUN));
    map_if_worthwhile(runs.collect(), row_cycles * nrows, work)
}

/// Sums the `terms` of each row's pair of values, times the row's count if there are counts.
pub(in crate::models) fn sum_terms<const N: usize>(
    isa: InstructionSet,
    (first, second): (&[f64], &[f64]),
    counts: Option<&[f64]>,
    terms: impl Fn(f64, f64) -> [f64; N] + Sync,
) -> [f64; N] {
    const BLOCK: usize = 128;
    static ONES: [f64; BLOCK] = [1.0; BLOCK];
    let add = |sums: [f64; N], terms: [f64; N]| std::array::from_fn(|k| sums[k] + terms[k]);
    let of_run = |run: Range<usize>| {
        let (mut sums, mut columns) = ([0.0; N], [[0.0; BLOCK]; N]);
        for top in run.clone().step_by(BLOCK) {
            let rows = top..run.end.min(top + BLOCK);
            let pairs = first[rows.clone()].iter().zip(&second[rows.clone()]);
            // The terms are stored before they are added, so that both loops are vectorised.
            isa.run(
                #[inline(always)]
                || {
                    for (i, (&a, &b)) in (0..BLOCK).zip(pairs) {
                        for (column, term) in columns.iter_mut().zip(terms(a, b)) {
                            column[i] = term;
                        }
                    }
                },
            );
            let counts = counts.map_or(&ONES[..rows.len()], |counts| &counts[rows]);
            sums = add(sums, std::array::from_fn(|k| isa.dot(counts, &columns[k])));
        }
        sums
    };
    map_runs(first.len(), 2, of_run).into_iter().fold([0.0; N], add)
}
