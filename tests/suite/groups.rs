//! A fit for each key.

use linreg::basis::Spline;
use linreg::{Covariance, Folds, Lasso, NamedColumns, Ols, Weighted};
use linreg_tests::Synthetic;

use crate::support::*;

#[test]
fn each_group_is_a_fresh_fit_and_a_bad_one_fails_alone() {
    let (mut data, weights) = (Synthetic::typical(6000, 2).generate(), cycling_weights(6000));
    let keys: Vec<(bool, String)> =
        (0..6000_usize).map(|row| (row % 2 == 0, (row * row % 53).to_string())).collect();
    let clusters: Vec<usize> = (0..6000).map(|row| row / 500).collect();
    data.x[2 * 4321 + 1] = f64::NAN;
    let y = Weighted::precision(&data.y, &weights);
    for model in on_each_backend(Ols::new().basis(Spline::natural(3))) {
        let fits = model
            .clone()
            .covariance(Covariance::cluster(&clusters))
            .fit_groups(&data.column_major(), &y, &keys)
            .unwrap();
        let firsts: Vec<usize> =
            fits.iter().map(|(key, _)| keys.iter().position(|own| own == key).unwrap()).collect();
        assert!(fits.len() == 54 && firsts.is_sorted());
        for (key, fit) in fits {
            if key == keys[4321] {
                assert_says(fit, "x[4321, 1] is NaN");
                continue;
            }
            let rows: Vec<usize> = (0..6000).filter(|&row| keys[row] == key).collect();
            let (some, own) = (
                data.subset(&rows),
                model.clone().covariance(Covariance::cluster(
                    &rows.iter().map(|&row| clusters[row]).collect::<Vec<_>>(),
                )),
            );
            let (fit, truth) = (
                fit.unwrap(),
                own.fit(&some.view(), &Weighted::precision(&some.y, &pick(&weights, &rows)))
                    .unwrap(),
            );
            assert_near(fit.coefficients(), truth.coefficients(), 1e-11);
            assert_digits(&fit.std_errors(), &truth.std_errors(), 10.0);
        }
    }
}

#[test]
fn any_model_fits_groups_and_faults_of_the_call_fail_it() {
    let (x, y) = ([X, X].concat(), [Y, Y.map(|y| -y)].concat());
    let (table, keys) = (NamedColumns::new().numbers("dose", &x), [7, 7, 7, 7, 7, 3, 3, 3, 3, 3]);
    let fits = Lasso::among([0.6])
        .folds(Folds::grouped(&Vec::from_iter(0..10), 2))
        .fit_groups(&table, &y, &keys)
        .unwrap();
    assert_close(
        &fits
            .iter()
            .map(|(_, fit)| fit.as_ref().unwrap().coefficient("dose").unwrap())
            .collect::<Vec<_>>(),
        &[0.5, -0.5],
    );
    assert_says(Ols::new().fit_groups(&X, &Y, &[1, 2]), "keys has 2 entries; expected 5");
    assert_says(Lasso::new(-1.0).fit_groups(&x, &y, &keys), "lambda is -1.0");
}
