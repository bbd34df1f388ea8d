//! Stands in for the reference server until it has its embedded start-up.
#[derive(Default)]
pub struct Defects;
pub struct Defect;
pub enum Profile {
    Spec,
    Staging,
}
pub struct Embedded;
impl std::str::FromStr for Defect {
    type Err = std::fmt::Error;
    fn from_str(_: &str) -> Result<Self, Self::Err> {
        Ok(Defect)
    }
}
impl Defects {
    pub fn new(_: Profile, _: impl IntoIterator<Item = Defect>) -> anyhow::Result<Self> {
        Ok(Defects)
    }
}
impl Embedded {
    pub async fn start(_: Defects) -> anyhow::Result<Self> {
        Ok(Embedded)
    }
    pub fn url(&self) -> &str {
        ""
    }
    pub fn key(&self) -> &str {
        ""
    }
    pub fn other_key(&self) -> &str {
        ""
    }
}
