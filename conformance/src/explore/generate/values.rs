//! Values at the edges of their types, as a step writes them. Whether one is valid is for the oracle to say.

use serde_json::{Value, json};

use super::dice::Dice;
use crate::steps::variables::escape;

/// Every field takes this many bytes.
const LONGEST_PLAIN_TEXT: usize = 200;
/// What is trimmed, folded, normalised, escaped, parsed or cut on its way through a careless server.
const ODD_TEXTS: [&str; 30] = [
    " leading",
    "trailing ",
    "two  spaces",
    "\ttab\t",
    "line\nbreak\n",
    "carriage\r\nreturn",
    "\n\ndata: {}\n\n",
    "MiXeD case İß",
    r#"quotes " ' ` and \ \n \u0041"#,
    "<b>&amp;</b>",
    "100% _wild_ *card* %20 a+b",
    "$(exit 9) ${HOME} $1 $&",
    "{{name}} %s {0}",
    "e\u{301} is not \u{e9}",
    "\u{fb01} \u{212b} \u{ff21}",
    "价格表",
    "\u{5e9}\u{5dc}\u{5d5}\u{5dd} \u{202e}",
    "👩‍👩‍👧 \u{1d11e} \u{10ffff}",
    "\u{feff}mark",
    "\u{a0}\u{2028}\u{2029}\u{85}\u{3000}",
    "\u{fffd}\u{ffff}",
    "\u{1}\u{1b}[0m\u{7f}",
    "null",
    "true",
    "0",
    "007",
    "1e3",
    r#"{"a":1}"#,
    "2031-05-06T07:00:00+02:00",
    "a,b;c|d/../e",
];
const ODD_KEYS: [&str; 12] = [
    "a",
    "b",
    "A",
    "team",
    "a.b",
    "a b",
    "",
    "0",
    "ключ",
    "__proto__",
    "constructor",
    "snake_Case",
];
/// Around the widths of integers, and of what a double holds exactly.
const WIDE_INTEGERS: [u64; 8] = [
    (1 << 31) - 1,
    1 << 31,
    (1 << 32) - 1,
    (1 << 32) + 1,
    1_000_000_000_001,
    (1 << 53) - 1,
    (1 << 53) + 1,
    i64::MAX as u64,
];
/// Decades from now, in each way of writing it.
pub const DISTANT_INSTANTS: [&str; 7] = [
    "2099-01-01T00:00:00Z",
    "2096-02-29T23:59:59.999Z",
    "2098-06-01T12:00:00+05:45",
    "2098-12-31T23:30:00-03:30",
    "2098-06-01T12:00:00.123456+00:00",
    "4070908800000",
    "4294967296000",
];
pub const IMPOSSIBLE_INSTANTS: [&str; 10] = [
    "2099-02-29T00:00:00Z",
    "2100-02-29T00:00:00Z",
    "2099-04-31T00:00:00Z",
    "2099-01-01T25:00:00Z",
    "2099-01-01T00:61:00Z",
    "2099-01-01T00:00:00+25:00",
    "2099-01-01T00:00:00Z and more",
    "4070908800000ms",
    "June 1, 2099",
    "tomorrow",
];

/// Short, and never empty. One of many pieces meets most of what a server can do to a text, in one request.
pub fn text(dice: &Dice) -> String {
    let piece = |_| match dice.between(0..=39) {
        0 => "nul\0byte".to_owned(),
        1..=4 => (0..dice.between(1..=6)).map(|_| dice.character()).collect(),
        5..=14 => format!("word{}", dice.between(0..=999)),
        _ => dice.pick(&ODD_TEXTS).to_owned(),
    };
    if dice.chance(65) {
        return escape(&(0..dice.between(1..=2)).map(piece).collect::<String>());
    }
    let mut text = dice.pick(&[" ", "\n", "\u{feff}", "x"]).to_owned();
    for piece in dice.shuffled(ODD_TEXTS.to_vec()) {
        text.extend((text.len() + piece.len() < LONGEST_PLAIN_TEXT).then_some(piece));
    }
    escape(&(text + dice.pick(&[" ", "\n", "x"])))
}

/// Of characters of one to four bytes: at `limit`, past it, or at a length where storage tends to cut.
pub fn long_text(dice: &Dice, limit: usize) -> String {
    let character = dice.pick(&['x', 'é', '价', '😀']);
    let in_bytes = limit / character.len_utf8();
    // A limit in KB may count 1,000 bytes to each, so only what is under that too is surely within it.
    let surely_within = in_bytes * 1_000 / 1_024;
    let lengths =
        [limit, in_bytes + 1, surely_within, dice.pick(&[in_bytes, 256, 1_025, 4_097, 65_537])];
    let length = dice.pick(&lengths).min(limit + 1);
    // The last character differs, so that a cut shows.
    character.to_string().repeat(length - 1) + &dice.pick(&['z', character]).to_string()
}

/// Mostly short.
pub fn text_within(dice: &Dice, limit: usize) -> String {
    if dice.chance(if limit > 10_000 { 8 } else { 20 }) {
        long_text(dice, limit)
    } else {
        text(dice)
    }
}

pub fn wide_integer(dice: &Dice) -> u64 {
    dice.pick(&WIDE_INTEGERS)
}

/// Strings by name.
pub fn labels(dice: &Dice) -> Value {
    let percent = dice.pick(&[0, 10, 30, 90]);
    dice.some_fields(percent, &ODD_KEYS, |_| {
        if dice.chance(15) { "".into() } else { text(dice).into() }
    })
}

/// Any JSON object, at most so deep.
pub fn object(dice: &Dice, depth: usize) -> Value {
    if dice.chance(25) {
        return assortment(dice);
    }
    dice.some_fields(20, &ODD_KEYS, |_| any(dice, depth - 1))
}

/// One of each thing that is taken for nothing, or for something else.
fn assortment(dice: &Dice) -> Value {
    json!({
        "null": null, "false": false, "zero": 0, "empty": "", "list": [], "object": {}, "camelCase": -1.5e-7,
        "snake_case": [3, null, [1, 1], {"in": null}], "id": wide_integer(dice), "text": text(dice),
    })
}

/// With one part, at any depth, changed so little that a careless comparison overlooks it.
pub fn slightly_changed(dice: &Dice, value: &Value) -> Value {
    let mut changed = value.clone();
    match &mut changed {
        Value::Object(fields) if !fields.is_empty() => {
            let index = dice.between(0..=fields.len() - 1);
            fields
                .values_mut()
                .nth(index)
                .into_iter()
                .for_each(|it| *it = slightly_changed(dice, it));
        }
        Value::Array(items) if items.len() > 1 && dice.chance(50) => items.reverse(),
        Value::Array(items) if !items.is_empty() => {
            items.last_mut().into_iter().for_each(|last| *last = slightly_changed(dice, last));
        }
        Value::String(text) if !text.contains('$') && dice.chance(30) => {
            *text = text.to_uppercase()
        }
        Value::String(text) => text.push(dice.pick(&[' ', '.'])),
        other => *other = other.to_string().into(),
    }
    changed
}

pub fn any(dice: &Dice, depth: usize) -> Value {
    match dice.between(0..=if depth == 0 { 6 } else { 10 }) {
        0 => Value::Null,
        1 => dice.chance(50).into(),
        2 => dice.pick(&[json!(0), json!(-1), json!(""), json!([]), json!({}), json!(1e21)]),
        3 => wide_integer(dice).into(),
        4 => (dice.fraction() * 100.0).into(),
        5 | 6 => text(dice).into(),
        7 => (0..dice.between(1..=4)).map(|_| any(dice, depth - 1)).collect(),
        8 => (0..dice.between(5..=20)).fold(json!("deep"), |inner, _| json!({"in": inner})),
        _ => object(dice, depth),
    }
}

/// Empty, short, or with `most` items. Items may repeat, and are in no order.
pub fn list(dice: &Dice, most: usize, item: impl Fn(usize) -> String) -> Value {
    let length = dice.pick(&[0, 1, 2, 3, most]);
    (0..length).map(|_| item(dice.between(1..=most * 2))).collect()
}

pub fn distant_instant(dice: &Dice) -> &'static str {
    dice.pick(&DISTANT_INSTANTS)
}

pub fn past_instant(dice: &Dice) -> &'static str {
    dice.pick(&[
        "2020-02-29T00:00:00Z",
        "2001-09-09T07:16:40+05:30",
        "1969-12-31T23:59:59Z",
        "$hour_ago",
    ])
}

pub fn impossible_instant(dice: &Dice) -> &'static str {
    dice.pick(&IMPOSSIBLE_INSTANTS)
}

/// What a careless server would take for `value`, or for no value.
pub fn near_miss(dice: &Dice, value: &Value) -> Value {
    match value {
        _ if dice.chance(25) => {
            dice.pick(&[json!(null), json!(""), json!(0), json!(false), json!([]), json!({})])
        }
        // A variable is left whole.
        Value::String(text) if !text.contains('$') => dice.pick(&[
            json!(text.to_uppercase()),
            json!(format!(" {text}")),
            json!(format!("{text}\n")),
            json!(format!("{text}s")),
            json!([text]),
        ]),
        Value::Number(number) => dice.pick(&[
            json!(number.to_string()),
            json!(-1),
            json!(1.5),
            json!(1e30),
            json!([number]),
        ]),
        Value::Bool(flag) => dice.pick(&[json!(flag.to_string()), json!(u8::from(*flag))]),
        Value::Array(items) => items.iter().cloned().chain([json!(7)]).collect(),
        other => json!([other]),
    }
}
