//! Dollars, as rate cards and providers write them: decimals, which TOML and JSON hand over as floats.

use serde::Deserialize;

/// A float holds 15 digits: six before the point and nine after it.
const MOST: f64 = 1_000_000.0;

/// An amount in billionths of a dollar.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(try_from = "f64")]
pub struct Usd(pub u64);

impl Usd {
    /// Rounded up, like every cost.
    pub fn micros(self) -> u64 {
        self.0.div_ceil(1000)
    }
}

impl TryFrom<f64> for Usd {
    type Error = &'static str;

    /// Rounding to nine places gives back the digits that were written.
    fn try_from(dollars: f64) -> Result<Self, Self::Error> {
        let is_in_range = (0.0..=MOST).contains(&dollars);
        is_in_range
            .then(|| Self((dollars * 1e9).round() as u64))
            .ok_or("expected an amount of dollars from 0 to 1,000,000")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_price_of_six_decimals_is_read_without_drift() {
        for micros in (0..20_000).chain((0..1_000_000_000_000_u64).step_by(49_999_991)) {
            let written = format!("{}.{:06}", micros / 1_000_000, micros % 1_000_000);
            assert_eq!(serde_json::from_str::<Usd>(&written).unwrap().micros(), micros);
        }
    }

    #[test]
    fn a_fraction_of_a_micro_dollar_rounds_up_but_the_noise_of_a_sum_does_not() {
        assert_eq!(Usd::try_from(1.2e-7).unwrap().micros(), 1);
        assert_eq!(Usd::try_from(0.1 + 0.2).unwrap().micros(), 300_000);
    }
}
