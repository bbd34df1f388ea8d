//! An event as text: one line of JSON, which is what readers are sent and what is stored.

use std::ops::Range;

use uuid::Uuid;
use uuid::fmt::Hyphenated;

use crate::domain::event::{EventDrafts, EventKind};

/// What a line adds to its event's kind and `data`, with a `seq` of nine digits.
const ENVELOPE_BYTES: usize = 118;
const TIME_BYTES: usize = "2000-01-01T00:00:00.000Z".len();

// What stands before each member.
const SEQ: &[u8] = br#"{"seq":"#;
const KIND: &[u8] = br#","kind":""#;
const TASK: &[u8] = br#"","task_id":""#;
const AT: &[u8] = br#"","at":""#;
const DATA: &[u8] = br#"","data":"#;

pub fn rendered_size(drafts: &[EventDrafts]) -> usize {
    drafts.iter().map(|drafts| drafts.text_len() + drafts.len() * ENVELOPE_BYTES).sum()
}

/// What stands around a line.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// Of a page or a stored chunk. A series of them is the inside of a JSON array.
    Item,
    /// Of a stream.
    Frame,
}

impl Form {
    pub const fn ending(self) -> &'static [u8; 2] {
        match self {
            Self::Item => b",\n",
            Self::Frame => b"\n\n",
        }
    }
}

/// Where all that stands before an event's `data` has been written.
struct Opening {
    whole: Range<usize>,
    heading_start: usize,
    /// Where each `seq` ends, counted from its start. An item has only one, which is given twice.
    last_digits: [usize; 2],
}

/// All of an event but its `seq` and its `data`. Neighbours often share it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Heading {
    pub kind: EventKind,
    pub task_id: Uuid,
    at: [u8; TIME_BYTES],
}

impl Heading {
    /// Returns what gives the heading of a draft of each kind.
    pub fn of(drafts: &EventDrafts) -> impl Fn(EventKind) -> Self {
        let at = *drafts.at.iso().as_bytes().first_chunk().expect("a time has all its digits");
        move |kind| Self { kind, task_id: drafts.task_id, at }
    }

    /// The most that a line adds to its event's `data`.
    pub fn line_bytes(&self) -> usize {
        ENVELOPE_BYTES + self.kind.as_str().len()
    }

    /// Adds a line for each `seq` and `data`. They must be consecutive.
    pub fn write_lines<'a>(
        &self,
        text: &mut Vec<u8>,
        events: impl Iterator<Item = (u64, &'a [u8])>,
        form: Form,
    ) {
        let mut last: Option<Opening> = None;
        for (seq, data) in events {
            // Within a ten, what stands before the `data` differs by the last digit of `seq` alone.
            match last.as_ref().filter(|_| seq % 10 != 0) {
                Some(Opening { whole, last_digits, .. }) => {
                    let start = text.len();
                    text.extend_from_within(whole.clone());
                    last_digits.iter().for_each(|at| text[start + at] = b'0' + (seq % 10) as u8);
                }
                None => last = Some(self.write_opening(text, seq, form, last)),
            }
            text.extend_from_slice(data);
            text.push(b'}');
            text.extend_from_slice(form.ending());
        }
    }

    fn write_opening(
        &self,
        text: &mut Vec<u8>,
        seq: u64,
        form: Form,
        last: Option<Opening>,
    ) -> Opening {
        let (start, mut digits) = (text.len(), itoa::Buffer::new());
        let seq = digits.format(seq).as_bytes();
        let mut add = |parts: &[&[u8]]| {
            parts.iter().for_each(|part| text.extend_from_slice(part));
            text.len() - start - 1
        };
        let in_id = (form == Form::Frame).then(|| {
            let in_id = add(&[b"id: ", seq]);
            add(&[b"\nevent: ", self.kind.as_str().as_bytes(), b"\ndata: "]);
            in_id
        });
        let in_seq = add(&[SEQ, seq]);
        let heading_start = text.len();
        match last {
            Some(last) => text.extend_from_within(last.heading_start..last.whole.end),
            None => self.write(text),
        }
        let last_digits = [in_id.unwrap_or(in_seq), in_seq];
        Opening { whole: start..text.len(), heading_start, last_digits }
    }

    fn write(&self, text: &mut Vec<u8>) {
        let mut task_id = [0; Hyphenated::LENGTH];
        self.task_id.hyphenated().encode_lower(&mut task_id);
        for part in [KIND, self.kind.as_str().as_bytes(), TASK, &task_id, AT, &self.at, DATA] {
            text.extend_from_slice(part);
        }
    }

    /// Reads a heading, and leaves `line` after it.
    fn read(line: &mut &[u8]) -> Option<Self> {
        let rest = line.strip_prefix(KIND)?;
        let (kind, rest) = rest.split_at(rest.iter().position(|&byte| byte == b'"')?);
        let (task_id, rest) = rest.strip_prefix(TASK)?.split_at_checked(Hyphenated::LENGTH)?;
        let (&at, rest) = rest.strip_prefix(AT)?.split_first_chunk()?;
        *line = rest.strip_prefix(DATA)?;
        let kind = str::from_utf8(kind).ok()?.parse().ok()?;
        Some(Self { kind, task_id: Uuid::try_parse_ascii(task_id).ok()?, at })
    }
}

/// The `seq`, heading and `data` of each stored line; None for one that is damaged.
pub fn read_lines(text: &[u8]) -> impl Iterator<Item = Option<(u64, Heading, &[u8])>> {
    let (mut start, mut last) = (0, None::<(&[u8], Heading)>);
    memchr::memchr_iter(b'\n', text).map(move |newline| {
        let line = &text[std::mem::replace(&mut start, newline + 1)..=newline];
        let line = line.strip_prefix(SEQ)?.strip_suffix(Form::Item.ending())?.strip_suffix(b"}")?;
        let (seq, rest) = line.split_at(line.iter().position(|&byte| byte == b',')?);
        if !last.is_some_and(|(written, _)| rest.starts_with(written)) {
            let mut data = rest;
            let heading = Heading::read(&mut data)?;
            last = Some((&rest[..rest.len() - data.len()], heading));
        }
        let (written, heading) = last?;
        Some((str::from_utf8(seq).ok()?.parse().ok()?, heading, &rest[written.len()..]))
    })
}
