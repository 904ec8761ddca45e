//! What a family refuses, and how it says so.

use linreg::{
    Covariance, ErrorKind, Family, Glm, Link, Multinomial, NamedColumns, Ols, SufficientStats,
    Weighted,
};

use crate::support::*;

#[test]
fn a_target_outside_the_range_is_named_by_row_and_value() {
    assert_says(Glm::logistic().fit(&X, &[0, 1, 0, 2, 1]), "y[3, 0] is 2.0; expected 0 or 1");
    assert_says(
        Glm::poisson().fit(&X, &[0, 1, -4, 2, 1]),
        "y[2, 0] is -4.0; expected zero or more",
    );
    assert_says(
        Glm::new(Family::gamma()).fit(&X, &[1, 0, 4, 2, 1]),
        "y[1, 0] is 0.0; expected a number above zero",
    );
    assert_says(
        Glm::logistic().fit(&[0, 1], &[[1, 2], [3, -1]]),
        "y[1, 1] is -1.0; expected a count",
    );
    assert_says(
        Multinomial::new().fit(&X, &[0.0, 1.0, 0.5, 2.0, 1.0]),
        "y[2, 0] is 0.5; expected a label",
    );
    assert_says(Glm::poisson().fit(&X, &[0.0, f64::NAN, 1.0, 1.0, 1.0]), "y[1, 0] is NaN");
    let fit = Glm::poisson().fit(&X, &Y).unwrap();
    assert_says(fit.scores(&X, &[1, 1, 1, 1, -1]), "y[4, 0] is -1.0");
    assert_says(fit.predict(&[1e6]), "the prediction for row 0 is beyond");
    assert_says(fit.influence(&X, &W), "x and y are not the rows");
}

#[test]
fn labels_need_a_classifier_and_the_later_is_success() {
    let data = NamedColumns::new()
        .numbers("x", &X)
        .text("two", &["no", "yes", "no", "yes", "yes"])
        .text("three", &["a", "b", "c", "a", "b"]);
    let (fit, truth) = (
        Glm::logistic().fit_formula("two ~ x", &data).unwrap(),
        Glm::logistic().fit(&X, &[false, true, false, true, true]).unwrap(),
    );
    assert_eq!(
        (fit.coefficients(), fit.formula().unwrap().classes().unwrap()),
        (truth.coefficients(), &["no", "yes"].map(String::from)[..])
    );
    assert_close(
        Glm::logistic().fit_formula("factor(two, ref = 'yes') ~ x", &data).unwrap().slopes(),
        &[-truth.slopes()[0]],
    );
    let new = NamedColumns::new().numbers("x", &[1.0]).text("two", &["maybe"]);
    assert_says(fit.formula().unwrap().target(&new), "column \"two\" is \"maybe\" at row 0");
    assert_says(
        Glm::logistic().fit_formula("three ~ x", &data),
        "the binomial family needs two labels",
    );
    assert_says(Glm::poisson().fit_formula("two ~ x", &data), "this column holds text");
    assert_says(Ols::new().fit_formula("two ~ x", &data), "this column holds text");
    assert_says(Glm::poisson().fit_formula("cbind(x, x) ~ 1", &data), "y has 2 columns");
    assert_says(
        Multinomial::new().fit_formula("three ~ offset(x)", &data),
        "an offset has no meaning",
    );
}

#[test]
fn options_that_do_not_go_together_are_refused() {
    let mut stats = SufficientStats::new();
    stats.add(&X, &Y).unwrap();
    assert_says(Glm::poisson().fit_stats(&stats), "a generalised linear model needs the rows");
    assert_says(Glm::poisson().fit(&X, &Weighted::sigmas(&Y, &W)), "sigmas do not suit a family");
    assert_says(
        Glm::new(Family::poisson().link(Link::Probit)).fit(&X, &Y),
        "the link is for probabilities",
    );
    assert_says(Glm::new(Family::tweedie(0.5)).fit(&X, &Y), "power is 0.5");
    assert_says(Glm::new(Family::negative_binomial_with(f64::NAN)).fit(&X, &Y), "theta is NaN");
    assert_says(Glm::new(Family::gamma()).firth().fit(&X, &Y), "Firth's correction is for");
    assert_says(Glm::new(Family::gamma()).bayesian().fit(&X, &Y), "a prior needs a family");
    assert_says(Glm::poisson().prior_precision(0.0).fit(&X, &Y), "alpha is 0.0");
    assert_says(Multinomial::new().fit(&X, &[1; 5]), "the number of classes is 1");
    let robust = Glm::poisson().covariance(Covariance::Hc1).fit(&X, &Y).unwrap();
    assert_says(robust.profile_intervals(&X, &Y, 0.95), "a profile interval trusts");
    assert_says(
        Ols::new().fit(&X, &Y).unwrap().scores(&X, &Y),
        "scores are for a fit with a family",
    );
}

#[test]
fn a_maximum_at_the_end_of_the_range_is_an_error() {
    assert_says(Glm::poisson().fit(&X, &[0; 5]), "the targets are separated");
    let at_zero = Glm::new(Family::poisson().link(Link::Identity)).fit(&X, &[0, 0, 1, 9, 20]);
    assert_eq!(at_zero.unwrap_err().kind(), ErrorKind::NotConverged);
}
