//! Numbers, names and lists as they are printed.

/// Escapes control characters, so that a name cannot break a line or control the terminal.
pub(crate) fn printable(text: &str) -> String {
    let reorders_text = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars()
        .map(|c| {
            if c.is_control() || reorders_text(c) {
                c.escape_default().to_string()
            } else {
                c.to_string()
            }
        })
        .collect()
}

/// Formats a number of observations: in full if it is whole, and otherwise to 6 digits.
pub(crate) fn observations(value: f64) -> String {
    if value.fract() == 0.0 { value.to_string() } else { number(value, 6) }
}

/// Formats `value` to `digits` significant digits, with an exponent only below 1e-4 or from 1e6.
pub(crate) fn number(value: f64, digits: i32) -> String {
    if value == 0.0 || !value.is_finite() {
        return (value + 0.0).to_string();
    }
    let scientific = format!("{value:.*e}", digits as usize - 1);
    match scientific.rsplit('e').next().and_then(|exponent| exponent.parse::<i32>().ok()) {
        Some(exponent @ -4..6) => format!("{value:.*}", (digits - 1 - exponent).max(0) as usize),
        _ => scientific,
    }
}

/// Formats a p-value. One that has underflowed is not shown as zero.
pub(crate) fn p_value(p: f64) -> String {
    if p < 1e-300 { "< 1e-300".to_owned() } else { number(p, 3) }
}

/// The first few names, for a message.
pub(crate) fn list(names: &[String]) -> String {
    shortened(names.iter().map(|name| format!("{name:?}")), 8)
}

/// Joins the first `most` items with commas, and says how many more there are.
pub(crate) fn shortened(
    items: impl ExactSizeIterator<Item = impl ToString>,
    most: usize,
) -> String {
    let more = items.len().saturating_sub(most);
    let shown = items.take(most).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    if more == 0 { shown } else { format!("{shown} and {more} more") }
}

/// The known name that `name` is most likely a misspelling of, if any is close.
pub(crate) fn nearest<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    const LONGEST: usize = 64;
    const CLOSE: f64 = 0.78;
    let folded = |name: &str| name.chars().take(LONGEST).collect::<String>().to_lowercase();
    let name = folded(name);
    let known = known.filter(|known| 2 * known.len() > name.len());
    let scored = known.map(|known| (strsim::jaro_winkler(&name, &folded(known)), known));
    let best = scored.reduce(|best, next| if next.0 > best.0 { next } else { best });
    best.filter(|(similarity, _)| *similarity >= CLOSE).map(|(_, known)| known)
}
