//! The SVD and TSQR of matrices with no more rows than columns.

use std::cmp::Reverse;

use linreg_core::{Error, Matrix, Result, norm};
use linreg_engine::dense::Backend;
use linreg_engine::parallel::map_each;

pub(super) fn largest_first(vectors: &Matrix, values: &[f64], count: usize) -> (Matrix, Vec<f64>) {
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
    let vectors = Matrix::from_fn(vectors.nrows(), count, |i, j| vectors[(i, order[j])]);
    (vectors, order[..count].iter().map(|&j| values[j]).collect())
}

/// The left singular vectors and the singular values, largest first.
pub(crate) fn left_singular(matrix: &Matrix, backend: &Backend) -> Result<(Matrix, Vec<f64>)> {
    let size = matrix.nrows();
    if size == 0 {
        return Ok((Matrix::default(), Vec::new()));
    }
    let triangle = root_of_rows(matrix.columns().collect(), backend);
    let is_finite = triangle.as_slice().iter().all(|entry| (entry * entry).is_finite());
    let failure = Error::NoDigits {
        method: "this prior or penalty",
        advice: "rescale x, or use standardize(true)",
    };
    // An SVD can stall on rows of zeros but not on columns of zeros, so retry with the transpose.
    let of_transpose = || backend.svd(&triangle.transpose()).map(|svd| (svd.u, svd.values));
    let decompose = || backend.svd(&triangle).map(|svd| (svd.v, svd.values)).or_else(of_transpose);
    let (vectors, values) = is_finite.then(decompose).flatten().ok_or(failure)?;
    Ok(largest_first(&vectors, &values, size))
}

/// An upper triangle `R` with `RᵀR = AAᵀ`, where `A` has these `columns`. It is the TSQR of `Aᵀ`:
/// bands of columns are factored in parallel, and then their stacked triangles are factored.
pub(crate) fn root_of_rows(mut columns: Vec<&[f64]>, backend: &Backend) -> Matrix {
    let size = columns[0].len();
    // Putting long columns first keeps the small singular values accurate.
    columns.sort_by_cached_key(|column| Reverse(norm(column).to_bits()));
    let reduce = |band: &[&[f64]]| {
        backend.qr_triangle(&Matrix::from_fn(band.len(), size, |i, j| band[i][j]))
    };
    let bands = 1 << (columns.len() / (4 * size).max(512)).clamp(1, 32).ilog2();
    if bands == 1 {
        return reduce(&columns);
    }
    let bands = columns.chunks(columns.len().div_ceil(bands)).collect();
    let triangles = map_each(bands, |band| reduce(band).transpose());
    root_of_rows(triangles.iter().flat_map(Matrix::columns).collect(), backend)
}
