//! Linear restrictions on the coefficients, and which of them the data determine.

use linreg_engine::num::Dd;

use super::errors::Inference;

/// A defect smaller than this fraction of its terms' magnitude is taken for rounding error.
const ROUNDING: f64 = 1e-7;

/// The hypothesis Σ weight·coefficient = `value`, in scaled units. Index 0 is the intercept.
pub(crate) struct Restriction {
    pub terms: Vec<(usize, Dd)>,
    pub value: Dd,
}

impl Restriction {
    /// The restriction that the coefficient at this index is zero.
    pub fn zero(index: usize) -> Self {
        Self { terms: vec![(index, Dd::ONE)], value: Dd::ZERO }
    }

    fn add_multiple(&mut self, factor: Dd, other: &Self) {
        self.value += factor * other.value;
        for &(index, weight) in &other.terms {
            match self.terms.iter_mut().find(|term| term.0 == index) {
                Some(term) => term.1 += factor * weight,
                None => self.terms.push((index, factor * weight)),
            }
        }
    }
}

/// How much a combination of coefficients changes along one null vector of the design matrix.
#[derive(Clone, Copy)]
struct Defect {
    change: Dd,
    /// The total magnitude of the terms that sum to `change`.
    size: f64,
}

impl Defect {
    fn is_real(&self) -> bool {
        self.change.hi.abs() > ROUNDING * self.size
    }
}

impl Inference<'_> {
    /// Whether the restriction is estimable: all coefficient vectors that fit alike agree on it.
    pub(super) fn is_determined(&self, restriction: &Restriction) -> bool {
        self.factorization.has_feature_factor()
            && !self.defects(restriction).iter().any(Defect::is_real)
    }

    /// A basis of the estimable combinations of `restrictions`. Gaussian elimination uses up one
    /// restriction for each linear dependence among the columns that they involve.
    pub(super) fn estimable_part(&self, restrictions: Vec<Restriction>) -> Vec<Restriction> {
        let mut rest: Vec<(Vec<Defect>, Restriction)> = restrictions
            .into_iter()
            .map(|restriction| (self.defects(&restriction), restriction))
            .collect();
        for k in 0..self.factorization.dependence.relations.len() {
            let change = |&i: &usize| rest[i].0[k].change.hi.abs().to_bits();
            let pivot = (0..rest.len()).filter(|&i| rest[i].0[k].is_real()).max_by_key(change);
            let Some((pivot_defects, pivot)) = pivot.map(|i| rest.remove(i)) else { continue };
            for (defects, restriction) in
                rest.iter_mut().filter(|(defects, _)| defects[k].is_real())
            {
                let factor = -defects[k].change / pivot_defects[k].change;
                restriction.add_multiple(factor, &pivot);
                for (defect, other) in defects.iter_mut().zip(&pivot_defects) {
                    defect.change += factor * other.change;
                    defect.size += factor.hi.abs() * (other.size + other.change.hi.abs());
                }
            }
        }
        rest.into_iter().map(|(_, restriction)| restriction).collect()
    }

    fn defects(&self, restriction: &Restriction) -> Vec<Defect> {
        let factorization = self.factorization;
        let mut weights = vec![Dd::ZERO; factorization.sample.means.len() + 1];
        restriction.terms.iter().for_each(|&(j, weight)| weights[j] += weight);
        let moves_intercept = factorization.aliased[0] && factorization.sample.has_intercept();
        let defects = factorization.dependence.relations.iter().map(|relation| {
            if factorization.is_reduced {
                return Defect { change: weights[relation.column + 1], size: 0.0 };
            }
            let of_intercept = if moves_intercept {
                weights[0] * relation.defect(&factorization.sample.means)
            } else {
                Dd::ZERO
            };
            let size: f64 =
                relation.terms.iter().map(|&(k, share)| (share * weights[k + 1]).hi.abs()).sum();
            Defect {
                change: relation.defect(&weights[1..]) - of_intercept,
                size: size + of_intercept.hi.abs(),
            }
        });
        defects.collect()
    }
}
