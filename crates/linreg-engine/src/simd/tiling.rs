//! Covers an upper triangle of cross-products with tiles that fit in registers.

pub trait Tiling {
    fn width(&self) -> usize;

    /// Sums the products of `DOWN` columns from `top` with `ACROSS` columns from `left`. On the
    /// `DIAGONAL`, only the upper triangle.
    fn tile<const DOWN: usize, const ACROSS: usize, const DIAGONAL: bool>(
        &mut self,
        top: usize,
        left: usize,
    );

    /// Visits every tile of the triangle, grouping the columns as `FIRST` and then `SIDE` each.
    #[inline(always)]
    fn cover<const FIRST: usize, const SIDE: usize>(&mut self) {
        /// The number of column groups that stay in cache while all later ones stream past.
        const BAND: usize = 32;
        self.tile::<FIRST, FIRST, true>(0, 0);
        for band in (FIRST..self.width()).step_by(BAND * SIDE) {
            let end = band + BAND * SIDE;
            for left in (band..self.width()).step_by(SIDE) {
                if left < end {
                    self.tile::<SIDE, SIDE, true>(left, left);
                    self.tile::<FIRST, SIDE, false>(0, left);
                }
                for top in (band..left.min(end)).step_by(SIDE) {
                    self.tile::<SIDE, SIDE, false>(top, left);
                }
            }
        }
    }
}
