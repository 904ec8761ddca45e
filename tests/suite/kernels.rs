//! Each backend's dense kernels, against identities.

use linreg::Matrix;
use linreg::backend::{Operand, Panel, Solve};
use linreg_tests::Synthetic;

fn product(a: &Matrix, b: &Matrix) -> Matrix {
    Matrix::from_fn(a.nrows(), b.ncols(), |i, j| {
        (0..a.ncols()).map(|k| a[(i, k)] * b[(k, j)]).sum()
    })
}

#[track_caller]
fn assert_near(found: &Matrix, expected: &Matrix) {
    let size = expected.as_slice().iter().fold(0.0_f64, |size, entry| size.max(entry.abs()));
    assert!(
        found
            .as_slice()
            .iter()
            .zip(expected.as_slice())
            .all(|(a, b)| (a - b).abs() <= 1e-13 * size)
    );
}

#[test]
fn every_kernel_satisfies_its_definition() {
    for size in [1, 2, 7, 64, 65, 150] {
        let a = Synthetic::easy(3 * size + 5, size).generate().column_major();
        let gram = product(&a.transpose(), &a);
        for solver in linreg_tests::backends() {
            let mut panel = Panel::zeros(a.nrows(), size);
            (0..size).for_each(|j| panel.column_mut(j).copy_from_slice(a.column(j)));
            let mut upper = Matrix::zeros(size, size);
            solver.add_gram(&panel, &mut upper);
            let r = solver.cholesky(upper).unwrap();
            for r in [&r, &solver.qr_triangle(&a)] {
                assert_near(&product(&r.transpose(), r), &gram);
                assert_near(&product(&solver.invert_triangle(r), r), &Matrix::identity(size));
            }

            let turned = a.transpose();
            assert_near(&solver.product(Operand::Transposed(&a), Operand::Plain(&a)), &gram);
            assert_near(
                &solver.product(Operand::Plain(&turned), Operand::Transposed(&turned)),
                &gram,
            );

            let mut b = gram.clone();
            solver.solve_triangle(&r, Solve::Transposed, &mut b);
            assert_near(&b, &r);
            solver.solve_triangle(&r, Solve::Direct, &mut b);
            assert_near(&b, &Matrix::identity(size));
            solver.divide_by_triangle(&mut panel, &r);
            assert_near(
                &product(&Matrix::from_fn(a.nrows(), size, |i, j| panel.column(j)[i]), &r),
                &a,
            );

            let svd = solver.svd(&r).unwrap();
            assert_near(
                &product(
                    &Matrix::from_fn(size, size, |i, j| svd.u[(i, j)] * svd.values[j]),
                    &svd.v.transpose(),
                ),
                &r,
            );
            assert!(solver.cholesky(gram.map(|entry| -entry)).is_none());
        }
    }
}

#[test]
fn qr_reduces_a_nearly_dependent_column_like_any_other() {
    let base = Synthetic::easy(1_000, 2).generate().column_major();
    // The third column is the part of the second that the first does not explain.
    let a = Matrix::from_fn(1_000, 3, |i, j| {
        [base[(i, 0)], base[(i, 0)] + 1e-13 * base[(i, 1)], base[(i, 1)]][j]
    });
    for solver in linreg_tests::backends() {
        let r = solver.qr_triangle(&a);
        assert!(r[(2, 2)].abs() < 0.1 * r[(1, 2)].abs(), "{solver:?}\n{r}");
    }
}
