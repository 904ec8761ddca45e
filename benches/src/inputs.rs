//! Each kind of input, beside the best layout of the same numbers.

use faer::MatRef;
use linreg::basis::Terms;
use linreg::{Columns, DesignMatrix, MatrixView, Missing, NamedColumns, Ols, Weighted};
use linreg_tests::Data;

use crate::models::{fitted, weights};
use crate::task::{Rivals, Run, Size, Task, succeeds};

const FIT: bool = false;
const PREDICT: bool = true;

/// Fits, or predicts from, what `lend` makes of some storage.
macro_rules! through {
    ($name:ident, |$data:ident| $storage:expr, |$stored:ident| $x:expr) => {
        fn $name<const PREDICTS: bool>($data: &Data) -> Run<'_> {
            let ($stored, fit) = ($storage, fitted($data));
            succeeds(move || if PREDICTS { fit.predict(&$x).map(drop) } else { fit_to(&$x, $data) })
        }
    };
}

fn fit_to<A>(x: &impl DesignMatrix<A>, data: &Data) -> linreg::Result<()> {
    Ols::new().fit(x, &data.y).map(drop)
}

fn converted<T>(data: &Data, convert: fn(f64) -> T) -> Vec<T> {
    data.x.iter().copied().map(convert).collect()
}

fn shape(data: &Data) -> (usize, usize) {
    (data.y.len(), data.ncols())
}

fn named_columns<'a>(data: &Data, columns: &'a [Vec<f64>]) -> NamedColumns<'a> {
    data.names
        .iter()
        .zip(columns)
        .fold(NamedColumns::new(), |table, (name, column)| table.numbers(name, column))
}

fn separate(data: &Data) -> Vec<Vec<f64>> {
    (0..data.ncols()).map(|j| data.column(j)).collect()
}

through!(row_major, |data| data.view(), |x| x);
through!(column_major, |data| data.column_major(), |x| x);
through!(columns, |data| separate(data), |x| Columns::new(&Vec::from_iter(
    x.iter().map(Vec::as_slice)
))?);
through!(named, |data| separate(data), |x| named_columns(data, &x));
through!(nested, |data| data.rows().map(<[f64]>::to_vec).collect::<Vec<_>>(), |x| x);
through!(singles, |data| converted(data, |value| value as f32), |x| MatrixView::row_major(
    &x,
    data.y.len(),
    data.ncols()
)?);
through!(integers, |data| converted(data, |value| (1e3 * value) as i64), |x| {
    MatrixView::row_major(&x, data.y.len(), data.ncols())?
});
through!(reversed, |data| data.column_major(), |x| {
    MatRef::from_column_major_slice(x.as_slice(), data.y.len(), data.ncols()).reverse_rows()
});
through!(
    strided,
    |data| data
        .column_major()
        .as_slice()
        .iter()
        .flat_map(|&value| [value, 0.0])
        .collect::<Vec<_>>(),
    |x| { MatrixView::with_strides(&x, shape(data), (2, 2 * data.y.len()))? }
);

fn precisions(data: &Data) -> Run<'_> {
    let weights = weights(data);
    succeeds(move || Ols::new().fit(&data.view(), &Weighted::precision(&data.y, &weights)))
}

fn counts(data: &Data) -> Run<'_> {
    let counts: Vec<u32> = weights(data).into_iter().map(|count| count as u32).collect();
    succeeds(move || Ols::new().fit(&data.view(), &Weighted::counts(&data.y, &counts)))
}

fn missing(data: &Data) -> Run<'_> {
    let mut y = data.y.clone();
    y.iter_mut().step_by(20).for_each(|y| *y = f64::NAN);
    succeeds(move || Ols::new().missing(Missing::Drop).fit(&data.view(), &y))
}

fn terms(data: &Data) -> Run<'_> {
    let (model, x) = (
        Ols::new().basis((0..data.ncols()).fold(Terms::new(), Terms::linear)),
        data.column_major(),
    );
    succeeds(move || model.fit(&x, &data.y))
}

fn formula(data: &Data) -> Run<'_> {
    let text = format!("target ~ {}", data.names.join(" + "));
    // A table borrows its columns, and is made once, as a reader or a data frame would make it.
    let table = named_columns(data, separate(data).leak()).numbers("target", &data.y);
    succeeds(move || Ols::new().fit_formula(&text, &table))
}

const FITS: Rivals = &[("row-major", row_major::<FIT>), ("column-major", column_major::<FIT>)];
const PREDICTIONS: Rivals =
    &[("row-major", row_major::<PREDICT>), ("column-major", column_major::<PREDICT>)];

macro_rules! tasks {
    ($($name:literal: $input:ident),*; $($fit_name:literal: $fit:ident),*) => {&[
        $(Task::new(concat!("fit to ", $name), Size::TALL, $input::<FIT>).within(1.5, FITS),)*
        $(Task::new(concat!("fit with ", $fit_name), Size::TALL, $fit).within(1.5, FITS),)*
        Task::new("fit through a formula", Size::TALL, formula).within(1.1, FITS.split_at(1).1),
        Task::new("fit to f32", Size::TALL, singles::<FIT>).within(1.0, FITS.split_at(1).0),
        $(Task::new(concat!("predict from ", $name), Size::TALL, $input::<PREDICT>).within(1.5, PREDICTIONS),)*
        Task::new("predict from f32", Size::TALL, singles::<PREDICT>).within(1.0, PREDICTIONS.split_at(1).0),
    ]};
}

pub(crate) const TASKS: &[Task] = tasks!(
    "separate columns": columns, "named columns": named, "nested rows": nested, "integers": integers,
    "reversed rows": reversed, "every other row": strided;
    "precisions": precisions, "counts": counts, "5% missing": missing, "linear terms": terms
);
