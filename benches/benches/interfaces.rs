//! Each way of calling the library, to compare with the plain row-major fit of the same data.

use std::time::Duration;

use criterion::{Criterion, SamplingMode};
use linreg::basis::Polynomial;
use linreg::{Columns, InstructionSet, Matrix, MatrixView, Missing, Ols, Ridge, Weighted};
use linreg_tests::Synthetic;

fn tall(criterion: &mut Criterion, nrows: usize, ncols: usize) {
    let data = Synthetic::easy(nrows, ncols).generate();
    let (x, y, by_columns) = (data.view(), &data.y, data.column_major());
    let columns = Columns::new(&by_columns.columns().collect::<Vec<_>>()).unwrap();
    let nested: Vec<Vec<f64>> = data.rows().map(<[f64]>::to_vec).collect();
    let singles: Vec<f32> = data.x.iter().map(|&value| value as f32).collect();
    let singles = MatrixView::row_major(&singles, nrows, ncols).unwrap();
    let reversed =
        faer::MatRef::from_column_major_slice(by_columns.as_slice(), nrows, ncols).reverse_rows();
    let counts: Vec<u32> = (0..nrows as u32).map(|i| 1 + i % 3).collect();
    let weights: Vec<f64> = counts.iter().copied().map(f64::from).collect();
    let holed: Vec<f64> =
        y.iter().enumerate().map(|(i, &y)| if i % 20 == 0 { f64::NAN } else { y }).collect();
    let targets = Matrix::from_fn(nrows, 4, |i, k| y[(i + k) % nrows]);
    let (model, dropping) = (Ols::new(), Ols::new().missing(Missing::Drop));
    let fit = model.fit(&x, y).unwrap();

    let calls: [(&str, &dyn Fn() -> bool); _] = [
        ("row-major", &|| model.fit(&x, y).is_ok()),
        ("column-major", &|| model.fit(&by_columns, y).is_ok()),
        ("columns", &|| model.fit(&columns, y).is_ok()),
        ("nested", &|| model.fit(&nested, y).is_ok()),
        ("reversed", &|| model.fit(&reversed, y).is_ok()),
        ("f32", &|| model.fit(&singles, y).is_ok()),
        ("precisions", &|| model.fit(&x, &Weighted::precision(y, &weights)).is_ok()),
        ("counts", &|| model.fit(&x, &Weighted::counts(y, &counts)).is_ok()),
        ("5% missing", &|| dropping.fit(&x, &holed).is_ok()),
        ("four targets", &|| model.fit_many(&x, &targets).is_ok()),
        ("no intercept", &|| model.clone().intercept(false).fit(&x, y).is_ok()),
        ("ridge", &|| Ridge::new(1.0).fit(&x, y).is_ok()),
        ("quintic of one column", &|| {
            model.clone().basis(Polynomial::new(5)).fit(by_columns.column(0), y).is_ok()
        }),
        ("predict", &|| fit.predict(&x).is_ok()),
        ("predict, column-major", &|| fit.predict(&by_columns).is_ok()),
        ("score", &|| fit.score(&x, y).is_ok()),
    ];
    let mut group = criterion.benchmark_group(format!("{nrows}x{ncols}"));
    group.sampling_mode(SamplingMode::Flat);
    for (name, call) in calls {
        group.bench_function(name, |bencher| bencher.iter(|| assert!(call())));
    }
    for isa in InstructionSet::available() {
        let model = Ols::new().instruction_set(isa);
        group.bench_function(isa.name(), |bencher| bencher.iter(|| model.fit(&x, y).unwrap()));
    }
}

fn wide(criterion: &mut Criterion, nrows: usize, ncols: usize) {
    let data = Synthetic::easy(nrows, ncols).generate();
    criterion.bench_function(&format!("{nrows}x{ncols}/ridge"), |bencher| {
        bencher.iter(|| Ridge::new(1.0).fit(&data.view(), &data.y).unwrap())
    });
}

fn main() {
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_millis(400))
        .configure_from_args();
    for (nrows, ncols) in [(300, 7), (900_000, 3), (600_000, 17)] {
        tall(&mut criterion, nrows, ncols);
    }
    wide(&mut criterion, 500, 20_000);
    wide(&mut criterion, 40, 100_000);
    criterion.final_summary();
}
