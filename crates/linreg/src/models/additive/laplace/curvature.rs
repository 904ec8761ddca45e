//! Which information weights the working rows: the observed, or the expected.

use crate::family::Family;

/// How a family's observed information relates to its expected information.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Curvature {
    /// The link is canonical, so the two are equal.
    Canonical,
    /// The two differ, and the observed information is never negative.
    Convex,
    /// The observed information may be negative, so it cannot always be a weight.
    Indefinite,
}

impl Curvature {
    pub fn of(family: Family) -> Self {
        match family {
            _ if family.is_canonical() => Self::Canonical,
            _ if family.is_scored() => Self::Indefinite,
            _ => Self::Convex,
        }
    }
}
