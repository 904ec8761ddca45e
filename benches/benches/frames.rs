//! Arrow and Polars as input, in turns with the same memory as slices.

use std::sync::Arc;
use std::time::Duration;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{ArrayRef, Float64Array, RecordBatch};
use linreg::{Columns, DesignMatrix, Ols, OlsFit};
use linreg_benches::{Contender, Role, race};
use linreg_tests::Synthetic;
use polars_core::prelude::{Column, DataFrame};

fn both<'a, A>(
    name: &str,
    x: &'a impl DesignMatrix<A>,
    y: &'a [f64],
    fit: &'a OlsFit,
) -> [Contender<'a>; 2] {
    [
        Contender::new(Role::Linreg, name, move || Some(Ols::new().fit(x, y).ok()?.std_errors())),
        Contender::new(Role::Linreg, name, move || fit.predict(x).ok()),
    ]
}

fn main() -> anyhow::Result<()> {
    for (nrows, ncols) in [(120, 4), (15_000, 24), (2_000_000, 5), (1_000_000, 20)] {
        let data = Synthetic::easy(nrows, ncols).generate();
        let columns = || data.names.iter().enumerate().map(|(j, name)| (name, data.column(j)));
        let batch = RecordBatch::try_from_iter(
            columns()
                .map(|(name, values)| (name, Arc::new(Float64Array::from(values)) as ArrayRef)),
        )?;
        let batches: Vec<_> = (0..nrows)
            .step_by(8192)
            .map(|first| batch.slice(first, 8192.min(nrows - first)))
            .collect();
        let frame = DataFrame::new(
            nrows,
            columns().map(|(name, values)| Column::new(name.into(), values)).collect(),
        )?;
        let slices =
            batch.columns().iter().map(|column| &column.as_primitive::<Float64Type>().values()[..]);
        let slices = Columns::new(&slices.collect::<Vec<_>>())?;

        let (y, fit) = (&data.y, Ols::new().fit(&batch, &data.y)?);
        let all = [
            both("slices", &slices, y, &fit),
            both("Arrow", &batch, y, &fit),
            both("Arrow, in batches of 8,192", &batches, y, &fit),
            both("Polars", &frame, y, &fit),
        ];
        let seconds: Vec<f64> =
            race(all.as_flattened(), 41, Duration::from_secs(2)).into_iter().flatten().collect();
        for (pair, own) in all.iter().zip(seconds.chunks(2)) {
            let [fit, predict] =
                [0, 1].map(|k| format!("{:.4} ms ({:.2}×)", 1e3 * own[k], own[k] / seconds[k]));
            println!("{nrows} × {ncols}, {}: fit {fit}, predict {predict}", pair[0].name);
        }
    }
    Ok(())
}
