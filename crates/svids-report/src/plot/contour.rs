//! Marching squares.

use super::Grid;

/// The pieces of the curve on which `grid` equals `level`, by linear interpolation along each cell's sides.
pub(super) fn segments(grid: &Grid, level: f64) -> Vec<[(f64, f64); 2]> {
    let mut segments = Vec::new();
    for row in 1..grid.ys.len() {
        for column in 1..grid.xs.len() {
            let corners = [(column - 1, row - 1), (column, row - 1), (column, row), (column - 1, row)]
                .map(|(i, j)| (grid.xs[i], grid.ys[j], grid.at(i, j) - level));
            if corners.iter().any(|corner| !corner.2.is_finite()) {
                continue;
            }
            let crossing = |side: usize| {
                let ((x0, y0, from), (x1, y1, to)) = (corners[side], corners[(side + 1) % 4]);
                let share = from / (from - to);
                ((from > 0.0) != (to > 0.0)).then_some((x0 + share * (x1 - x0), y0 + share * (y1 - y0)))
            };
            let crossings: Vec<_> = (0..4).filter_map(crossing).collect();
            segments.extend(crossings.as_chunks::<2>().0);
        }
    }
    segments
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_contour_of_a_cone_is_a_circle() {
        let xs: Vec<f64> = (-20..=20).map(|i| f64::from(i) / 10.0).collect();
        let values = xs.iter().flat_map(|y| xs.iter().map(move |x| x.hypot(*y))).collect();
        let pieces = segments(&Grid { xs: xs.clone(), ys: xs.clone(), values }, 1.23);
        assert!(pieces.iter().flatten().all(|(x, y)| (x.hypot(*y) - 1.23).abs() < 0.002));
        let length: f64 = pieces.iter().map(|[a, b]| (a.0 - b.0).hypot(a.1 - b.1)).sum();
        assert!((length - std::f64::consts::TAU * 1.23).abs() < 0.02, "{length}");
    }
}
