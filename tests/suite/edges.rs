//! Every layout and element type, at sizes on the edge of every tile. Each buffer is exactly as long
//! as its cells, so that valgrind sees any read beyond them.

use linreg::{
    Chunk, Chunked, Columns, DesignMatrix, MatrixView, Method, NamedColumns, Ols, OlsFit, Route,
};
use linreg_tests::{Scanlines, Synthetic};

use crate::support::*;

const ROWS: [usize; 14] = [1, 3, 4, 7, 8, 9, 31, 32, 33, 127, 129, 255, 256, 257];

#[track_caller]
fn assert_same<A>(
    model: &Ols,
    x: &(impl DesignMatrix<A> + ?Sized),
    y: &[f64],
    (truth, predictions): &(OlsFit, Vec<f64>),
) {
    assert_eq!(model.fit(x, y).unwrap().coefficients(), truth.coefficients());
    assert_eq!(&truth.predict(x).unwrap(), predictions);
}

fn converted<T>(cells: &[f64], convert: fn(f64) -> T) -> Box<[T]> {
    cells.iter().copied().map(convert).collect()
}

#[test]
fn every_layout_and_type_gives_the_same_bits() {
    let sizes = ROWS
        .into_iter()
        .flat_map(|nrows| [1, 2, 3, 4, 5, 7, 8, 9, 13, 33].map(|ncols| (nrows, ncols)));
    for (index, (nrows, ncols)) in sizes.enumerate() {
        let mut data =
            Synthetic::easy(nrows + 40, ncols).generate().subset(&Vec::from_iter(0..nrows));
        data.x.iter_mut().for_each(|x| *x = (*x * 300.0).round());
        let (y, rows, columns) =
            (&data.y, converted(&data.x, |x| x), converted(data.column_major().as_slice(), |x| x));
        for model in everywhere(Ols::new()).into_iter().skip(index % 4).step_by(4) {
            let truth = model.fit(&MatrixView::row_major(&rows, nrows, ncols).unwrap(), y).unwrap();
            let predictions = data.rows().map(|row| truth.predict_row(row).unwrap()).collect();
            let truth = &(truth, predictions);
            macro_rules! both_orders {
                ($($type:ty),*) => {$(
                    assert_same(&model, &MatrixView::row_major(&converted(&rows, |x| x as $type), nrows, ncols).unwrap(), y, truth);
                    assert_same(&model, &MatrixView::column_major(&converted(&columns, |x| x as $type), nrows, ncols).unwrap(), y, truth);
                )*};
            }
            both_orders!(f64, i16, i32, i64);
            if nrows > ncols + 1 {
                both_orders!(f32);
            }
            let nested: Vec<Vec<f64>> = data.rows().map(<[f64]>::to_vec).collect();
            let separate: Vec<Vec<f64>> = columns.chunks(nrows).map(<[f64]>::to_vec).collect();
            let chunked = data.names.iter().zip(&separate).fold(
                NamedColumns::new(),
                |table, (name, column)| {
                    table.chunked(name, Chunked::new(column.chunks(1 + index).map(Chunk::numbers)))
                },
            );
            let backwards: Box<[f64]> = columns.iter().rev().copied().collect();
            let backwards = faer::MatRef::from_column_major_slice(&backwards, nrows, ncols)
                .reverse_rows()
                .reverse_cols();
            let spaced: Box<[f64]> = (0..2 * columns.len() - 1)
                .map(|k| if k % 2 == 0 { columns[k / 2] } else { f64::NAN })
                .collect();
            assert_same(&model, &nested, y, truth);
            assert_same(
                &model,
                &Columns::new(&Vec::from_iter(separate.iter().map(Vec::as_slice))).unwrap(),
                y,
                truth,
            );
            assert_same(&model, &chunked, y, truth);
            assert_same(&model, &backwards, y, truth);
            assert_same(
                &model,
                &MatrixView::with_strides(&spaced, (nrows, ncols), (2, 2 * nrows)).unwrap(),
                y,
                truth,
            );
            assert_same(&model, &Scanlines::new(&rows, ncols), y, truth);
        }
    }
}

#[test]
fn every_route_agrees_with_qr_at_every_width() {
    let mut routes = Vec::new();
    for (ncols, nrows) in (1..=17).chain([159]).zip(ROWS.into_iter().skip(6).cycle()) {
        for kappa in [1.0, 200.0, 1e5] {
            let data = Synthetic { kappa, ..Synthetic::easy(nrows + 32 * (ncols / 16), ncols) };
            let data = Synthetic { nrows: data.nrows.max(2 * ncols), ..data }.generate();
            let truth = Ols::new().method(Method::Qr).fit(&data.view(), &data.y).unwrap();
            for model in everywhere(Ols::new()) {
                let fit = model.fit(&data.view(), &data.y).unwrap();
                assert_near(fit.slopes(), truth.slopes(), 1e-8);
                routes.push(fit.accuracy().route);
            }
        }
    }
    assert!(
        [Route::Plain, Route::Whitened, Route::Extended].iter().all(|route| routes.contains(route))
    );
}

#[test]
fn an_integer_that_would_round_is_found_wherever_it_is() {
    for (model, place) in everywhere(Ols::new()).into_iter().zip((0..).step_by(71)) {
        let mut cells: Vec<i64> = (0..900).map(|k| k * k % 17).collect();
        cells[place % 900] = (1 << 53) + 1;
        let (place, y) = (place % 900, vec![1.0; 300]);
        let views = [
            (MatrixView::row_major(&cells, 300, 3), (place / 3, place % 3)),
            (MatrixView::column_major(&cells, 300, 3), (place % 300, place / 300)),
        ];
        for (view, (row, column)) in views {
            crate::support::assert_says(
                model.fit(&view.unwrap(), &y),
                &format!("x[{row}, {column}] is about 9.0"),
            );
        }
    }
    assert_eq!(
        Ols::new().intercept(false).fit(&[1_i64 << 60; 9], &[1.0; 9]).unwrap().slopes(),
        [0.5_f64.powi(60)]
    );
}

#[test]
fn an_empty_batch_changes_nothing_that_it_is_added_to() {
    let none: [f64; 0] = [];
    let mut posterior = linreg::Bayesian::new().fit(&X, &Y).unwrap();
    let mut descent = linreg::Lms::new().fit(&X, &Y).unwrap();
    let before = (posterior.to_string(), descent.to_string());
    posterior.update(&none, &none).and(descent.update(&none, &none)).unwrap();
    assert_eq!((posterior.to_string(), descent.to_string()), before);
    assert_says(posterior.update(&none, &Y), "x is empty");
}

#[test]
fn a_covariance_that_is_too_large_says_so_on_request() {
    let x = linreg::Matrix::from_fn(5, linreg::MAX_SHORT_SIDE + 1, |i, j| ((i + 1) * j % 7) as f64);
    let (fit, posterior) =
        (linreg::Ols::new().fit(&x, &Y).unwrap(), linreg::Bayesian::new().fit(&x, &Y).unwrap());
    for refused in [fit.try_covariance(), posterior.try_covariance()] {
        assert_says(
            refused,
            "the fit gives 8193 slopes for a covariance matrix; the limit is 8192",
        );
    }
    assert_eq!(fit.covariance().to_rows(), Vec::<Vec<f64>>::new());
}

#[test]
fn an_error_has_a_kind_and_says_where_it_is() {
    use linreg::ErrorKind;
    let of = |x: [[f64; 2]; 2]| linreg::Ols::new().fit(&x, &[1.0, 2.0]).unwrap_err();
    let error = of([[1.0, 2.0], [3.0, f64::NAN]]);
    assert_eq!(
        (error.kind(), error.argument(), error.row(), error.column()),
        (ErrorKind::MissingValue, Some("x"), Some(1), Some(1))
    );
    assert_eq!(of([[f64::INFINITY, 2.0], [3.0, 4.0]]).kind(), ErrorKind::BadValue);
    let error = linreg::Ridge::new(-1.0).fit(&X, &Y).unwrap_err();
    assert_eq!(
        (error.kind(), error.argument(), error.row()),
        (ErrorKind::BadOption, Some("lambda"), None)
    );
    let text = linreg::NamedColumns::new().text("town", &["a"; 5]);
    let error = linreg::Ols::new().fit(&text, &Y).unwrap_err();
    assert_eq!((error.kind(), error.name()), (ErrorKind::Name, Some("town")));
}
