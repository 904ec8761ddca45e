//! The printed table.

use linreg::{Missing, Ols, Ridge, Weighted};

use crate::support::{W, X, Y, everywhere};

#[test]
fn least_squares_prints_its_objective_table_and_summary() {
    let expected = "\
Least squares: minimises RSS

           estimate  std error      t      p
intercept   1.40000   0.848528  1.650  0.198
dose       0.800000   0.346410  2.309  0.104

standard errors: classical
5 observations, rank 2 of 2
residual standard error 1.09545 on 3 degrees of freedom
R² 0.640000, adjusted 0.520000
all slopes zero: F(1, 3) = 5.3333, p = 0.104
slopes good to 1";
    for model in everywhere(Ols::new().names(["dose"])) {
        let text = model.fit(&X, &Y).unwrap().to_string();
        assert!(text.starts_with(expected), "{text}");
    }
}

#[test]
fn ridge_prints_its_penalty_and_no_tests() {
    for model in everywhere(Ridge::new(0.5)) {
        let text = model.fit(&X, &Weighted::counts(&Y, &W)).unwrap().to_string();
        assert!(
            text.starts_with("Ridge: minimises RSS weighted by counts + 0.5·‖slopes‖²")
                && !text.contains("std error"),
            "{text}"
        );
    }
}

#[test]
fn every_undefined_statistic_has_its_reason() {
    for model in everywhere(Ols::new().missing(Missing::Drop)) {
        let notes = [
            (model.fit(&X.map(|x| [x, 2.0 * x]), &Y), "aliased: x1, x2."),
            (model.fit(&X, &[7.0; 5]), "the target is constant"),
            (model.fit(&X, &X), "the fit is perfect"),
            (model.fit(&[1.0, 2.0, f64::NAN], &[2.0, 5.0, 1.0]), "no degrees of freedom"),
            (
                model.fit(&[1.0, 2.0, f64::NAN], &[2.0, 5.0, 1.0]),
                "1 row left out for a missing value",
            ),
        ];
        for (fit, note) in notes {
            let text = fit.unwrap().to_string();
            assert!(text.contains(note), "{text}");
        }
    }
}

#[test]
fn a_name_cannot_break_the_table() {
    let text = Ols::new().names(["a\nb\u{1b}[2J"]).fit(&X, &Y).unwrap().to_string();
    assert!(text.contains("a\\nb\\u{1b}[2J") && !text.contains('\u{1b}'), "{text}");
}
