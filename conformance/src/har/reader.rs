//! Finds `log.entries` in a file, and hands out its members.

use std::io::Read;

use anyhow::{Context, ensure};
use serde::de::IgnoredAny;

use super::Entry;
use super::format::HarEntry;
use super::window::Window;

/// In the file's order, which need not be that of time. An error is the last item.
pub struct Entries<R> {
    /// None after the last item.
    window: Option<Window<R>>,
    count: u64,
}

/// Memory depends on the longest entry, and not on how many there are. The source needs no buffer.
pub fn read<R: Read>(source: R) -> anyhow::Result<Entries<R>> {
    let mut window = Window::new(source)?;
    let mut open = || {
        for name in ["log", "entries"] {
            ensure!(window.take(b'{')? && enter(&mut window, name)?, "it has no `log.entries`");
        }
        window.expect(b'[')
    };
    open().context("this is no HAR file")?;
    Ok(Entries { window: Some(window), count: 0 })
}

/// Passes over an object's members up to the value of this one. False if the object ends first.
fn enter(window: &mut Window<impl Read>, wanted: &str) -> anyhow::Result<bool> {
    while !window.take(b'}')? {
        window.take(b',')?;
        let name: String = window.value()?;
        window.expect(b':')?;
        if name == wanted {
            return Ok(true);
        }
        window.value::<IgnoredAny>()?;
    }
    Ok(false)
}

/// Two recordings in one file would otherwise be read as the first alone.
fn close(window: &mut Window<impl Read>) -> anyhow::Result<()> {
    let has_more = enter(window, "entries")? || enter(window, "log")? || window.peek()?.is_some();
    ensure!(!has_more, "more follows the end of the log");
    Ok(())
}

impl<R: Read> Iterator for Entries<R> {
    type Item = anyhow::Result<Entry>;

    fn next(&mut self) -> Option<Self::Item> {
        let (mut window, count) = (self.window.take()?, self.count);
        if window.take(b']').unwrap_or(false) {
            return close(&mut window).context("after the last entry").err().map(Err);
        }
        let comma = if count > 0 { window.expect(b',') } else { Ok(()) };
        let entry = comma.and_then(|()| window.value::<HarEntry>());
        (self.window, self.count) = (entry.is_ok().then_some(window), count + 1);
        Some(entry.map(Entry::from).with_context(|| format!("in entry {}", count + 1)))
    }
}
