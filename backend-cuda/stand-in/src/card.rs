//! The profiles of real cards.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::setting;

/// What a card allows, as `cards.toml` describes it.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Card {
    /// The name by which tests choose the card.
    pub name: String,
    pub(crate) model: String,
    /// The compute capability, written as in `sm_90`.
    pub capability: usize,
    pub(crate) multiprocessors: usize,
    pub(crate) shared_kib: usize,
    pub(crate) memory_gib: usize,
    pub(crate) f32_over_f64: usize,
    pub(crate) cluster: usize,
}

impl Card {
    /// All cards, oldest first.
    pub fn all() -> &'static [Self] {
        #[derive(Deserialize)]
        struct File {
            card: Vec<Card>,
        }
        static FILE: LazyLock<File> =
            LazyLock::new(|| toml::from_str(include_str!("../cards.toml")).unwrap());
        &FILE.card
    }

    /// The cards that the driver has, by their ordinals.
    pub(crate) fn present() -> &'static [&'static Self] {
        static PRESENT: LazyLock<Vec<&Card>> = LazyLock::new(|| {
            let named =
                |name| Card::all().iter().find(|card| card.name == name).expect("a known card");
            setting::<String>("CARDS")
                .unwrap_or_default()
                .split_terminator(',')
                .map(named)
                .collect()
        });
        &PRESENT
    }
}
