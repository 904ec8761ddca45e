//! A singular value decomposition that is checked against its matrix.
//!
//! The 2 × 2 step of nalgebra 0.35 suffers cancellation on a nearly diagonal block, at any
//! tolerance, and then returns singular vectors that do not match the singular values.

use std::cmp::Reverse;

use nalgebra::{DMatrix, DMatrixView, QR, SVD};

/// `U`, the singular values and `V`.
type Factors = (DMatrix<f64>, Vec<f64>, DMatrix<f64>);

/// The SVD of a square matrix: nalgebra's if it passes a residual check, and otherwise Jacobi's.
pub(crate) fn checked(a: DMatrixView<'_, f64>) -> Option<Factors> {
    let size = a.nrows();
    let unit = a.amax().max(f64::MIN_POSITIVE);
    let scaled = a / unit;
    let tolerance = (8.0 + size as f64 / 2.0) * f64::EPSILON;
    let is_orthogonal = |q: &DMatrix<f64>| {
        (q.transpose() * q - DMatrix::identity(size, size)).norm() <= tolerance * size as f64
    };

    // Without a limit on iterations, nalgebra's SVD may never return.
    let found = SVD::try_new_unordered(scaled.clone(), true, true, f64::EPSILON, 100 * size);
    let found = found.and_then(|svd| Some((svd.u?, svd.singular_values, svd.v_t?.transpose())));
    let (u, values, v) = match found.filter(|(_, _, v)| is_orthogonal(v)) {
        Some((u, values, v)) => {
            let images = &scaled * &v;
            let agrees = |j: usize| {
                (images.column(j) - u.column(j) * values[j]).norm() <= tolerance * values.max()
            };
            if (0..size).all(agrees) && is_orthogonal(&u) {
                (u, values.as_slice().to_vec(), v)
            } else {
                jacobi(images, v)?
            }
        }
        None => jacobi(scaled, DMatrix::identity(size, size))?,
    };
    Some((u, values.iter().map(|value| value * unit).collect(), v))
}

/// One-sided Jacobi: rotates the columns of `images` = A·V, and of `v` with them, until those of
/// `images` are orthogonal.
fn jacobi(mut images: DMatrix<f64>, mut v: DMatrix<f64>) -> Option<Factors> {
    const MOST_SWEEPS: usize = 60;
    let size = v.ncols();
    let tolerance = f64::EPSILON * (size as f64).sqrt();
    // A column this short is only rounding error, and has no direction to converge to.
    let least_square = (f64::EPSILON.powi(2) * images.norm()).powi(2);
    for _ in 0..MOST_SWEEPS {
        let mut is_settled = true;
        for (i, j) in (0..size).flat_map(|j| (0..j).map(move |i| (i, j))) {
            let [first, second] = [i, j].map(|k| images.column(k).norm_squared());
            let product = images.column(i).dot(&images.column(j));
            if first.min(second) <= least_square
                || product.abs() <= tolerance * (first * second).sqrt()
            {
                continue;
            }
            let cotangent = (second - first) / (2.0 * product);
            let tangent = cotangent.signum() / (cotangent.abs() + cotangent.hypot(1.0));
            rotate(&mut images, (i, j), tangent);
            rotate(&mut v, (i, j), tangent);
            is_settled = false;
        }
        if is_settled {
            return Some(normalised(&images, &v));
        }
    }
    None
}

fn rotate(matrix: &mut DMatrix<f64>, (i, j): (usize, usize), tangent: f64) {
    let cosine = tangent.hypot(1.0).recip();
    let sine = tangent * cosine;
    let (mut first, mut second) = matrix.columns_range_pair_mut(i, j);
    for (a, b) in first.iter_mut().zip(second.iter_mut()) {
        (*a, *b) = (cosine * *a - sine * *b, sine * *a + cosine * *b);
    }
}

/// Splits orthogonal columns into lengths and directions. A QR factorization, longest column first,
/// also gives a direction to each column of length zero.
fn normalised(images: &DMatrix<f64>, v: &DMatrix<f64>) -> Factors {
    let mut order: Vec<usize> = (0..v.ncols()).collect();
    order.sort_by_cached_key(|&j| Reverse(images.column(j).norm().to_bits()));
    let (mut u, triangle) = QR::new(images.select_columns(&order)).unpack();
    for (mut column, value) in u.column_iter_mut().zip(&triangle.diagonal()) {
        column *= value.signum();
    }
    (u, triangle.diagonal().abs().as_slice().to_vec(), v.select_columns(&order))
}
