//! Every kind of input gives the same fit.

use linreg::{Columns, MatrixView, Ols, Weighted};
use linreg_tests::Synthetic;
use nalgebra::{DMatrix, DVector, RowDVector};
use ndarray::{Array1, Array2, ArrayRef2, ShapeBuilder, s};

use crate::support::{W, X, Y, assert_close, every_way, everywhere, ols};

#[test]
fn containers_of_one_column() {
    for model in ols() {
        let (slice, narrow) = (&X[..], X.map(|x| x as f32));
        let fits = [
            model.fit(&X, &Y),
            model.fit(slice, &Y[..]),
            model.fit(&slice, &&Y[..]),
            model.fit(&X.to_vec(), &Y.to_vec()),
            model.fit(&X.map(|x| [x]), &Y.map(|y| [y])),
            model.fit(&X.map(|x| vec![x]).to_vec(), &Y),
            model.fit(&narrow, &Y.map(|y| y as f32)),
            model.fit(&[0, 1, 2, 3, 4], &[1_u8, 3, 2, 5, 4]),
            model.fit(&Array1::from(X.to_vec()), &Array1::from(Y.to_vec()).view()),
            model.fit(&DVector::from_row_slice(&X), &RowDVector::from_row_slice(&Y)),
            model.fit(
                &nalgebra::Vector5::from(X),
                &nalgebra::Vector5::from(Y)
                    .as_view::<nalgebra::U5, nalgebra::U1, nalgebra::U1, nalgebra::U5>(),
            ),
            model.fit(&faer::Col::from_fn(5, |i| X[i]), &faer::Row::from_fn(5, |i| Y[i])),
            model.fit(&faer::ColRef::from_slice(&X), &faer::ColRef::from_slice(&Y)),
            model.fit(
                &X,
                &Weighted::precision(
                    &DVector::from_row_slice(&Y),
                    &Array1::from(W.map(|_| 2.0).to_vec()),
                ),
            ),
        ];
        fits.into_iter().for_each(|fit| assert_close(fit.unwrap().coefficients(), &[1.4, 0.8]));
    }
}

/// The fits and predictions of one matrix, held in every way.
macro_rules! in_every_layout {
    ($model:expr, $nrows:expr, $ncols:expr, $at:expr, $y:expr) => {{
        let (model, n, m, at, y) = (&$model, $nrows, $ncols, $at, $y);
        let mut results = Vec::new();
        macro_rules! run {
            ($x:expr, $target:expr) => {{
                let fit = model.fit($x, $target).unwrap();
                results.push([fit.coefficients(), &fit.std_errors(), &fit.residuals($x, $target).unwrap()].concat());
            }};
        }
        let rows: Vec<Vec<_>> = (0..n).map(|i| (0..m).map(|j| at(i, j)).collect()).collect();
        let columns: Vec<Vec<_>> = (0..m).map(|j| (0..n).map(|i| at(i, j)).collect()).collect();
        run!(&rows, y);
        run!(&rows.iter().map(Vec::as_slice).collect::<Vec<_>>(), y);
        run!(&MatrixView::row_major(&rows.concat(), n, m).unwrap(), y);
        run!(&MatrixView::column_major(&columns.concat(), n, m).unwrap(), y);
        let outlives_its_list = Columns::new(&columns.iter().map(Vec::as_slice).collect::<Vec<_>>()).unwrap();
        run!(&outlives_its_list, y);

        let array = Array2::from_shape_fn((n, m), |(i, j)| at(i, j));
        let by_reference: &ArrayRef2<_> = &array;
        run!(&array, y);
        run!(by_reference, y);
        run!(&Array2::from_shape_fn((n, m).f(), |(i, j)| at(i, j)), y);
        run!(&Array2::from_shape_fn((m, n), |(j, i)| at(i, j)).t(), y);
        let spread_y = Array1::from_shape_fn(2 * n, |i| if i % 2 == 0 { y[i / 2] } else { f64::NAN });
        run!(&Array2::from_shape_fn((2 * n, 3 * m), |(i, j)| at(i / 2, j / 3)).slice(s![..;2, ..;3]), &spread_y.slice(s![..;2]));
        run!(&Array2::from_shape_fn((2 * n, m + 2), |(i, j)| at(i / 2, j.clamp(1, m) - 1)).slice(s![..;2, 1..=m]), y);
        let reversed_y: Array1<f64> = y.iter().rev().copied().collect();
        run!(&Array2::from_shape_fn((n, m), |(i, j)| at(n - 1 - i, j)).slice(s![..;-1, ..]), &reversed_y.slice(s![..;-1]));
        run!(&Array2::from_shape_fn((n, m), |(i, j)| at(i, m - 1 - j)).slice(s![.., ..;-1]), y);

        run!(&DMatrix::from_fn(n, m, at), y);
        run!(&DMatrix::from_fn(2 * n, m + 1, |i, j| at(i / 2, j.max(1) - 1)).view_with_steps((0, 1), (n, m), (1, 0)), y);
        run!(&faer::Mat::from_fn(n, m, at), y);
        run!(&faer::Mat::from_fn(m, n, |j, i| at(i, j)).transpose(), y);
        run!(&faer::Mat::from_fn(n, m, |i, j| at(n - 1 - i, m - 1 - j)).reverse_rows_and_cols(), y);
        results
    }};
}

#[test]
fn layout_changes_no_bit_at_the_edge_of_any_tile() {
    for (nrows, ncols) in
        (1..=18).map(|ncols| (ncols * 17 + 14, ncols)).chain([(2_049, 3), (300, 41)])
    {
        let data =
            Synthetic { kappa: 10_f64.powi(ncols as i32 % 3 * 2), ..Synthetic::easy(nrows, ncols) }
                .generate();
        let narrow = |i: usize, j: usize| data.x[i * ncols + j] as f32;
        for model in everywhere(Ols::new()) {
            let doubles =
                in_every_layout!(model, nrows, ncols, |i, j| f64::from(narrow(i, j)), &data.y);
            let singles = in_every_layout!(model, nrows, ncols, narrow, &data.y);
            for (index, result) in doubles.iter().chain(&singles).enumerate() {
                assert!(*result == doubles[0], "layout {index} of {nrows} × {ncols}");
            }
        }
    }
}

#[test]
fn layout_does_not_change_a_quadratic() {
    for model in ols() {
        for result in
            in_every_layout!(model, 5, 2, |i: usize, j: usize| X[i].powi(j as i32 + 1), &Y)
        {
            assert_close(&result[..3], &[39.0 / 35.0, 48.0 / 35.0, -1.0 / 7.0]);
        }
    }
}

#[test]
fn one_column_or_one_row_has_a_degenerate_stride() {
    for model in every_way(Ols::new().intercept(false)) {
        for y in [&[2.0, 4.0, 6.0][..], &[2.0]] {
            for result in in_every_layout!(model, y.len(), 1, |i: usize, _| i as f64 + 1.0, y) {
                assert_close(&result[..1], &[2.0]);
            }
        }
    }
}

#[test]
fn a_broadcast_view_is_read_at_stride_zero() {
    let one = ndarray::arr0(3.0);
    for model in ols() {
        let fit = model.fit(&X, &Weighted::counts(&Y, &one.broadcast(5).unwrap())).unwrap();
        assert_close(&[fit.slopes()[0], fit.nobs()], &[0.8, 15.0]);
    }
}
