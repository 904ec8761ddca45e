//! Numbers, names and lists as they are printed.

/// A name must not be able to break a line or drive the terminal.
pub(crate) fn printable(text: &str) -> String {
    text.chars()
        .map(|c| if c.is_control() { c.escape_default().to_string() } else { c.to_string() })
        .collect()
}

/// A number of observations, which is mostly whole.
pub(crate) fn observations(value: f64) -> String {
    if value.fract() == 0.0 { value.to_string() } else { number(value, 6) }
}

/// To `digits` significant digits, with an exponent only where that is shorter.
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

/// The first few names, for a message.
pub(crate) fn list(names: &[String]) -> String {
    shortened(names.iter().map(|name| format!("{name:?}")), 8)
}

/// The first `most` items, and how many more there are.
pub(crate) fn shortened(
    items: impl ExactSizeIterator<Item = impl ToString>,
    most: usize,
) -> String {
    let more = items.len().saturating_sub(most);
    let shown = items.take(most).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    if more == 0 { shown } else { format!("{shown} and {more} more") }
}
