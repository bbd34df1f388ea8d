use std::convert::Infallible;
use std::time::Duration;

use axum::body::Body;
use futures_util::{StreamExt, stream};
use rstest::rstest;

use super::Mock;

const PLAIN: &str = "id: 7\nevent: text_delta\ndata: {\"seq\":7,\"kind\":\"text_delta\",\"data\":{\"text\":\"é🙂\"}}\n\n";

#[rstest]
#[case::plain(PLAIN.to_owned())]
#[case::after_a_bom(format!("\u{feff}{PLAIN}"))]
#[case::with_crlf(PLAIN.replace('\n', "\r\n"))]
#[case::among_comments(format!(": hello\nretry: 5\n\n{PLAIN}: goodbye\n\n"))]
#[case::unnamed(PLAIN.replace("event: text_delta\n", ""))]
#[case::on_several_lines(PLAIN.replace(',', ",\ndata:"))]
#[case::with_its_own_data_alone("id: 7\nevent: text_delta\ndata: {\"text\":\"é🙂\"}\n\n".to_owned())]
#[tokio::test]
async fn an_event_reads_the_same_however_it_is_framed_and_split(#[case] text: String) {
    let mock = Mock::start(move |_| {
        let byte_by_byte =
            stream::iter(text.clone().into_bytes()).map(|byte| Ok::<_, Infallible>(vec![byte]));
        ([("content-type", "text/event-stream; charset=utf-8")], Body::from_stream(byte_by_byte))
    })
    .await;
    let frames =
        mock.client.agent("a").watch().stream().await.unwrap().until(|_| false).await.unwrap();
    let [frame] = &frames[..] else { panic!("{frames:?}") };
    assert_eq!((frame.kind(), frame.seq()), ("text_delta", Some(7)));
    assert!(frame.payload().at("text").is("é🙂"), "{frame:?}");
}

#[tokio::test]
async fn a_frame_is_read_while_the_stream_is_open_and_no_compression_is_invited() {
    let mock = Mock::start(|_| {
        let one_then_silence = stream::iter([Ok::<_, Infallible>(PLAIN)]).chain(stream::pending());
        ([("content-type", "text/event-stream")], Body::from_stream(one_then_silence))
    })
    .await;
    let mut stream = mock.client.agent("a").watch().stream().await.unwrap();
    assert_eq!(stream.next().await.unwrap().unwrap().seq(), Some(7));
    let silence = stream.within(Duration::from_millis(20)).next().await.unwrap_err();
    assert!(silence.to_string().contains("went silent"), "{silence}");
    assert_eq!(mock.header("accept-encoding"), [Some("identity".to_owned())]);
}
