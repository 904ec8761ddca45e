//! Opens what versions 1 and 2 saved. Version 2 only added fields to version 1.

use super::basis::ContrastsRecord;
use crate::basis::{Terms, downcast};
use crate::fit::coverage::Coverage;
use crate::fit::options::Options;

/// In version 1, a category kept its reference level only beside exactly the other columns.
pub(super) fn contrasts_of_version_1() -> ContrastsRecord {
    ContrastsRecord { needs_exact_margin: true, replaces_intercept: false }
}

/// Before version 3, terms saved their levels and the rule of their coding, but not its result.
pub(super) fn code_terms(options: &mut Options) -> Option<()> {
    let terms = options.basis.as_deref().and_then(downcast::<Terms>);
    if terms.is_some_and(|terms| terms.learnt.is_none()) {
        let coded = options.without_rows_like(options.inputs, &[], None).ok()?;
        options.basis = coded.basis;
    }
    Some(())
}

/// Version 1 did not count the rows outside a learnt range.
pub(super) fn coverage_from_now_on(options: &Options) -> Coverage {
    let basis = options.basis.as_deref();
    basis
        .map_or_else(Coverage::default, |basis| Coverage::of(basis, options.inputs, None, |_| true))
}
