//! Reads a text with its JSON, URL and HTML escapes undone, and remembers where each character came from.

use std::ops::Range;

/// Such as a URL, in a query, in JSON, in JSON.
const MAX_LAYERS: usize = 3;
const NAMED: [(&str, char); 8] = [
    ("\\/", '/'),
    ("\\\"", '"'),
    ("\\\\", '\\'),
    ("&amp;", '&'),
    ("&quot;", '"'),
    ("&apos;", '\''),
    ("&lt;", '<'),
    ("&gt;", '>'),
];
/// The opening, the number of digits, their radix, and the closing.
const NUMERIC: [(&str, usize, u32, &str); 6] = [
    ("%", 2, 16, ""),
    ("\\u", 4, 16, ""),
    ("\\x", 2, 16, ""),
    ("&#x", 2, 16, ";"),
    ("&#", 2, 10, ";"),
    ("&#", 3, 10, ";"),
];

pub struct Reading {
    pub text: String,
    /// For each byte, and for the end, its offset in the text as it was written.
    origins: Vec<usize>,
}

/// The text as it is written, and then with one more layer of escapes undone each time.
pub fn readings(text: &str) -> impl Iterator<Item = Reading> {
    let written = Reading { text: text.to_owned(), origins: (0..=text.len()).collect() };
    std::iter::successors(Some(written), Reading::unescaped).take(1 + MAX_LAYERS)
}

impl Reading {
    pub fn as_written(&self, span: Range<usize>) -> Range<usize> {
        self.origins[span.start]..self.origins[span.end]
    }

    /// None if it holds no escape.
    fn unescaped(&self) -> Option<Self> {
        let (mut text, mut origins, mut done) = (String::new(), Vec::new(), 0);
        for at in memchr::memchr3_iter(b'\\', b'%', b'&', self.text.as_bytes()) {
            if let Some((character, length)) = escape(&self.text[at..]).filter(|_| at >= done) {
                text.push_str(&self.text[done..at]);
                text.push(character);
                origins.extend(&self.origins[done..=at]);
                done = at + length;
            }
        }
        (done > 0).then(|| {
            origins.extend(&self.origins[done..]);
            Self { text: text + &self.text[done..], origins }
        })
    }
}

/// The ASCII character whose escape begins the text, and the length of that escape.
fn escape(text: &str) -> Option<(char, usize)> {
    let named = NAMED.iter().find(|(name, _)| text.starts_with(name));
    named.map(|(name, character)| (*character, name.len())).or_else(|| {
        NUMERIC.iter().find_map(|&(opening, digits, radix, closing)| {
            let (number, rest) = text.strip_prefix(opening)?.split_at_checked(digits)?;
            let byte = u8::from_str_radix(number, radix).ok()?;
            let length = opening.len() + digits + closing.len();
            (byte.is_ascii() && rest.starts_with(closing)).then_some((byte.into(), length))
        })
    })
}
