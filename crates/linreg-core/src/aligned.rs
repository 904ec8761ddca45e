//! Storage that starts on a cache line.

use std::ops::{Deref, DerefMut};

const LINE_BYTES: usize = 64;

/// A buffer aligned to 64 bytes, which keeps vector loads within one cache line. It also keeps
/// results repeatable: MKL sums in another order when alignment differs.
#[derive(Debug, Default)]
#[doc(hidden)]
pub struct Aligned<T> {
    storage: Vec<T>,
    start: usize,
}

impl<T: Copy + Default> Aligned<T> {
    /// A buffer of `len` default values.
    #[inline]
    pub fn zeros(len: usize) -> Self {
        /// Below this length, clearing memory is quicker than asking the allocator for zeroes.
        const FRESH_PAGES: usize = 1 << 14;
        let slack = if len == 0 { 0 } else { LINE_BYTES / size_of::<T>().max(1) };
        let mut storage = if len < FRESH_PAGES {
            Vec::with_capacity(len + slack)
        } else {
            vec![T::default(); len + slack]
        };
        let start = storage.as_ptr().align_offset(LINE_BYTES).min(slack);
        storage.resize(start + len, T::default());
        Self { storage, start }
    }
}

impl<T: Copy + Default> Clone for Aligned<T> {
    fn clone(&self) -> Self {
        let mut copy = Self::zeros(self.len());
        copy.copy_from_slice(self);
        copy
    }
}

impl<T: PartialEq> PartialEq for Aligned<T> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl<T> Deref for Aligned<T> {
    type Target = [T];
    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.storage[self.start..]
    }
}

impl<T> DerefMut for Aligned<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.storage[self.start..]
    }
}
