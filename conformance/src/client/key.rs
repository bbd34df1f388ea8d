//! Recognises a key that was damaged on its way from a file, a shell or a web page.

const QUOTES: [char; 7] = ['"', '\'', '`', '“', '”', '‘', '’'];
const SCHEMES: [&str; 3] = ["bearer", "basic", "token"];

/// What is wrong with it, in words that follow "the key" and repeat none of it.
pub fn flaw_in_key(key: &str) -> Option<&'static str> {
    let lower = key.to_ascii_lowercase();
    let first_word = lower.split_once([' ', '\t', ':', '%']).map_or("", |(word, _)| word);
    Some(if key.is_empty() {
        "is empty"
    } else if key.contains(QUOTES) {
        "has quotes in it"
    } else if SCHEMES.contains(&first_word) || lower.starts_with("bearernv_") {
        "begins with a scheme such as `Bearer`, which the harness adds itself"
    } else if matches!(first_word, "authorization" | "x-api-key") {
        "begins with the name of a header"
    } else if key.starts_with(['$', '%', '{']) {
        "holds the name of a variable that was not expanded"
    } else if key.starts_with('=') || lower.contains("key=") || key.contains("=nv_") {
        "holds an assignment, as in NAME=VALUE"
    } else if key.contains(['<', '>', '…', '*']) || key.ends_with("...") {
        "holds a placeholder, or a key that was masked or cut short"
    } else if key.contains(['\n', '\r']) {
        "has more than one line"
    } else if key.contains('\\') {
        "has a backslash in it, as of a `\\n` that stayed text"
    } else if key.contains([',', ';']) {
        "has a comma or a semicolon in it"
    } else if key.contains([' ', '\t']) {
        "has a space in it"
    } else if !key.bytes().all(|byte| byte.is_ascii_graphic()) {
        "has an invisible character in it, such as a byte-order mark, or one outside ASCII"
    } else {
        return None;
    })
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("\"nv_sk_a1\"", "quotes")]
    #[case("'nv_sk_a1", "quotes")]
    #[case("“nv_sk_a1”", "quotes")]
    #[case("bearer nv_sk_a1", "`Bearer`")]
    #[case("Bearer%20nv_sk_a1", "`Bearer`")]
    #[case("Authorization: Bearer nv_sk_a1", "header")]
    #[case("${{ secrets.KEY }}", "not expanded")]
    #[case("%KEY%", "not expanded")]
    #[case("export NAIVE_API_KEY=nv_sk_a1", "assignment")]
    #[case("<nv_sk_a1>", "placeholder")]
    #[case("nv_sk_…", "placeholder")]
    #[case("nv_sk_a1\nnv_sk_b2", "line")]
    #[case("nv_sk_a1\\n", "backslash")]
    #[case("nv_sk_a1,nv_sk_b2", "comma")]
    #[case("nv_sk_a1 # staging", "space")]
    #[case("\u{feff}nv_sk_a1", "invisible")]
    fn a_flaw_is_named(#[case] key: &str, #[case] words: &str) {
        assert!(flaw_in_key(key).unwrap().contains(words), "{:?}", flaw_in_key(key));
    }

    #[rstest]
    fn a_key_of_any_make_is_sound(
        #[values("nv_sk_live_A-1", "a+b/c==", "token", "a.b.c")] key: &str,
    ) {
        assert_eq!(flaw_in_key(key), None);
    }
}
