//! The rate card: an operator's TOML file of prices, by model.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, ensure};
use serde::Deserialize;

use super::usd::Usd;
use crate::domain::money::{Rate, Rates};
use crate::domain::price::PriceCard;

const VERSION: i64 = 1;

/// Its keys are in lower case, so that no spelling of a model escapes its price.
#[derive(Default)]
pub struct RateCard(HashMap<String, ModelRates>);

#[derive(Deserialize)]
struct VersionOnly {
    version: i64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RateCardFile {
    #[serde(rename = "version")]
    _version: i64,
    models: HashMap<String, ModelRates>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ModelRates {
    input_usd_per_million: Usd,
    cached_input_usd_per_million: Option<Usd>,
    output_usd_per_million: Usd,
    served_as: Option<String>,
}

impl RateCard {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let read = || Self::parse(&std::fs::read_to_string(path)?);
        read().with_context(|| format!("cannot read the rate card {}", path.display()))
    }

    fn parse(text: &str) -> anyhow::Result<Self> {
        // First and alone, since another version may have other fields.
        let VersionOnly { version } = toml::from_str(text)?;
        ensure!(version == VERSION, "its version is {version}, and this release reads {VERSION}");
        let mut entries = HashMap::new();
        for (model, entry) in toml::from_str::<RateCardFile>(text)?.models {
            let card = entry.card();
            ensure!(
                card.cached_input <= card.rates.input,
                "the cached input of {model:?} costs more than its input"
            );
            let is_new = entries.insert(model.to_lowercase(), entry).is_none();
            ensure!(is_new, "{model:?} is listed twice, in different case");
        }
        Ok(Self(entries))
    }

    pub fn card(&self, model: &str) -> Option<PriceCard> {
        self.entry(model).map(ModelRates::card)
    }

    /// The endpoint's own name for a model.
    pub fn served_as<'a>(&'a self, model: &'a str) -> &'a str {
        self.entry(model).and_then(|entry| entry.served_as.as_deref()).unwrap_or(model)
    }

    fn entry(&self, model: &str) -> Option<&ModelRates> {
        self.0.get(&model.to_lowercase())
    }
}

impl ModelRates {
    fn card(&self) -> PriceCard {
        let rate = |price: Usd| Rate(price.micros());
        let input = rate(self.input_usd_per_million);
        PriceCard {
            rates: Rates { input, output: rate(self.output_usd_per_million) },
            cached_input: self.cached_input_usd_per_million.map_or(input, rate),
        }
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    const CARD: &str = "version = 1\n\n[models.\"acme/Small\"]\ninput_usd_per_million = 2.01\n\
                        cached_input_usd_per_million = 0.07\noutput_usd_per_million = 15\n";

    #[rstest]
    #[case::clean(CARD.to_owned())]
    #[case::crlf(CARD.replace('\n', "\r\n"))]
    #[case::bom(format!("\u{feff}{CARD}"))]
    #[case::other_case(CARD.replace("Small", "SMALL"))]
    fn a_card_reads_exactly_however_it_was_saved(#[case] text: String) {
        let rates = Rates { input: Rate(2_010_000), output: Rate(15_000_000) };
        let card = RateCard::parse(&text).unwrap().card("acme/Small");
        assert_eq!(card, Some(PriceCard { rates, cached_input: Rate(70_000) }));
    }

    #[rstest]
    #[case("version = 1", "", "missing field `version`")]
    #[case("version = 1", "version = 2\ncurrency = 'EUR'", "its version is 2")]
    #[case("2.01", "-1", "from 0 to 1,000,000")]
    #[case("2.01", "nan", "from 0 to 1,000,000")]
    #[case("2.01", "2,01", "line 4")]
    #[case("0.07", "3", "costs more than its input")]
    #[case("cached_input", "cache_input", "unknown field `cache_input_usd_per_million`")]
    fn a_bad_card_is_refused_with_its_cause(
        #[case] good: &str,
        #[case] bad: &str,
        #[case] cause: &str,
    ) {
        let error = RateCard::parse(&CARD.replace(good, bad)).err().unwrap().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
