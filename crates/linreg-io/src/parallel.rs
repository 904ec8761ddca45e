//! Maps on rayon's current pool, or in turn without the feature `parallel`.

/// Applies `work` to each item, and keeps their order. Work that is not `large` stays on the
/// calling thread, so that a small file never starts a pool.
pub fn map<T: Send, U: Send>(
    items: Vec<T>,
    large: bool,
    work: impl Fn(T) -> U + Send + Sync,
) -> Vec<U> {
    if large && items.len() > 1 {
        #[cfg(feature = "parallel")]
        {
            use rayon::prelude::*;
            return items.into_par_iter().with_max_len(1).map(work).collect();
        }
    }
    items.into_iter().map(work).collect()
}
