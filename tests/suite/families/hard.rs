//! Likelihoods with several maxima, links that leave the range, and separation in odd units.

use linreg::{Family, Glm, Link, Mm, NamedColumns, Ols, Weighted};

use super::read;
use crate::support::*;

/// The coefficients are from R's `optim` on the corrected likelihood, which is −84.83 there. It has
/// other maxima of −85.80 and −98.81, and the last has a negative slope.
#[test]
fn firths_correction_finds_the_highest_of_several_maxima() {
    let fit = Glm::logistic()
        .firth()
        .fit_formula("card ~ share + expenditure", &read("CreditCard.csv"))
        .unwrap();
    assert_digits(fit.coefficients(), &[-2.90759288, 616.085756, 11.6986907], 6.0);
    assert!(fit.to_string().contains(r#"the probability of "yes", against "no""#), "{fit}");
}

#[test]
fn a_finite_theta_is_found_though_the_poisson_limit_is_a_local_maximum() {
    let table = read("two_thetas.csv");
    let [free, given] = [Family::negative_binomial(), Family::negative_binomial_with(30.0)]
        .map(|own| Glm::new(own).fit_formula("y ~ x", &table).unwrap());
    let poisson = Glm::poisson().fit_formula("y ~ x", &table).unwrap();
    assert!(free.log_likelihood() >= given.log_likelihood(), "{free}");
    assert!(given.log_likelihood() > poisson.log_likelihood() + 0.5);
}

/// Fisher scoring does not converge here. The values are from Newton's method, written in R.
#[test]
fn an_identity_link_reaches_its_maximum_and_predicts_no_negative_mean() {
    let model = Glm::new(Family::gamma().link(Link::Identity));
    let fit =
        model.fit_formula("wage ~ education + experience + gender", &read("CPS1985.csv")).unwrap();
    assert_digits(fit.coefficients(), &[-3.316581, 0.720133, 0.09351509, 2.260073], 5.5);

    let new = NamedColumns::new()
        .numbers("education", &[12, 0])
        .numbers("experience", &[5, 0])
        .text("gender", &["male", "female"]);
    assert_says(fit.predict(&new), "predictions[1, 0] is -3.31");
    let means = fit.predictive(&new).unwrap();
    assert!(
        means[0].mean() > 0.0
            && means[1].mean().is_nan()
            && means[1].mean_interval(0.9).unwrap().0.is_nan()
    );
}

#[test]
fn a_separating_column_may_be_large_and_its_rows_weighted() {
    let (y, weights) = ([0, 1, 1, 0, 0], [1.0; 5]);
    for size in [1e-9, 1.0, 1e9, 1e100] {
        let fit = Glm::logistic()
            .fit(&[0.0, 0.0, 0.0, size, size], &Weighted::precision(&y, &weights))
            .unwrap();
        assert_eq!(fit.separated_rows(), [3, 4]);
        let null = -2.0 * (2.0 * 0.4_f64.ln() + 3.0 * 0.6_f64.ln());
        assert_close(
            &[fit.intercept(), fit.null_deviance(), fit.aic()],
            &[2_f64.ln(), null, fit.deviance() + 4.0],
        );
        let new = fit.predictive(&[size, size / 100.0]).unwrap();
        assert!(new[0].mean() < 1e-16 && new[1].mean().is_nan());
    }
}

#[test]
fn a_column_of_zeros_under_weights_takes_any_new_value() {
    let fit = Ols::new().fit(&[0.0; 3], &Weighted::precision(&[1, 2, 4], &[1, 2, 1])).unwrap();
    assert_close(&fit.predict(&[1e9, 1e100]).unwrap(), &[2.25; 2]);
}

#[test]
fn proportions_near_one_claim_only_the_digits_that_they_keep() {
    let (x, trials, failures) = ([0, 1], [1e9; 2], [3.0, 7.0]);
    let y = failures.map(|own| (1e9 - own) / 1e9);
    let fit = Glm::logistic().fit(&x, &Weighted::precision(&y, &trials)).unwrap();
    let truth = (3.0 * (1e9 - 7.0) / (7.0 * (1e9 - 3.0_f64))).ln();
    assert!(fit.digits() > 5.0, "{fit}");
    assert_digits(fit.slopes(), &[truth], fit.digits());
}

#[test]
fn mm_names_a_fill_value_that_would_hide_the_other_rows() {
    let mut x = Vec::from_iter((0..40).map(f64::from));
    let y = Vec::from_iter(x.iter().map(|x| 2.0 * x + (7.0 * x).sin()));
    x[17] = 1e9;
    assert_digits(Mm::new().fit(&x, &y).unwrap().slopes(), &[2.0], 1.5);
    x[17] = 1e37;
    assert_says(Mm::new().fit(&x, &y), "x[17, 0] is 1e37");
}
