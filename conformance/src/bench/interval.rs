//! A confidence interval for the ratio of two samples, which assumes no shape of their distribution.

/// With fewer values on each side, no interval reaches 95%.
pub(super) const MIN_ROUNDS: usize = 4;
/// The normal distribution's 97.5th percentile.
const Z: f64 = 1.96;

/// The 95% Hodges-Lehmann interval: the factors by which `now` may differ from `earlier` without the Mann-Whitney test
/// telling them apart. Neither may be empty.
pub(super) fn ratio_interval(earlier: &[f64], now: &[f64]) -> (f64, f64) {
    let mut ratios: Vec<f64> =
        now.iter().flat_map(|now| earlier.iter().map(move |earlier| now / earlier)).collect();
    ratios.sort_by(f64::total_cmp);
    let left_out = critical_value(earlier.len(), now.len());
    (ratios[left_out], ratios[ratios.len() - 1 - left_out])
}

/// Of Mann-Whitney's U, by the normal approximation with a correction for continuity.
fn critical_value(first: usize, second: usize) -> usize {
    let (pairs, values) = ((first * second) as f64, (first + second) as f64);
    ((pairs - 1.0) / 2.0 - Z * (pairs * (values + 1.0) / 12.0).sqrt()) as usize
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn critical_values_are_those_of_the_exact_table_or_one_safer() {
        for (m, n, exact) in
            [(4, 4, 0), (5, 5, 2), (5, 10, 8), (8, 8, 13), (10, 10, 23), (20, 20, 127)]
        {
            let value = critical_value(m, n);
            assert!((value..=value + 1).contains(&exact), "{m} and {n}: {value}");
        }
    }

    #[test]
    fn the_true_ratio_is_inside_about_95_times_in_100_though_some_rounds_are_far_off() {
        let mut random = StdRng::seed_from_u64(1);
        let mut rounds = |level: f64| -> [f64; 10] {
            std::array::from_fn(|_| {
                let spell = if random.random_bool(0.15) { 0.3 } else { 1.0 };
                level * spell * random.random_range(0.9..1.1)
            })
        };
        let intervals = (0..2_000).map(|_| ratio_interval(&rounds(100.0), &rounds(50.0)));
        let inside = intervals.filter(|&(low, high)| (low..=high).contains(&0.5)).count();
        assert!((1_880..1_950).contains(&inside), "{inside}");
    }
}
