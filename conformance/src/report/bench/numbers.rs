//! Numbers, cut to the three digits that a benchmark can stand behind.

/// Such as `850`, `12.3k` or `4.00M`.
pub fn amount(value: f64) -> String {
    scaled(value, &["", "k", "M", "G"])
}

/// Such as `850 µs`, `12.3 ms` or `4.00 s`.
pub fn time(micros: f64) -> String {
    scaled(micros, &[" µs", " ms", " s"])
}

fn scaled(value: f64, units: &[&str]) -> String {
    match units {
        [_, larger @ ..] if value >= 999.5 && !larger.is_empty() => scaled(value / 1000.0, larger),
        _ => {
            let decimals = usize::from(value < 99.95) + usize::from(value < 9.995);
            format!("{value:.decimals$}{}", units[0])
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::axis::trim_zeros;

    #[test]
    fn rounding_up_moves_to_the_next_unit() {
        assert_eq!(
            [0.5, 99.96, 999.6, 12_345.0, 4e6].map(amount),
            ["0.50", "100", "1.00k", "12.3k", "4.00M"]
        );
        assert_eq!(
            [2_500.0, 100.0, 4e9].map(|micros| trim_zeros(&time(micros))),
            ["2.5 ms", "100 µs", "4000 s"]
        );
    }
}
