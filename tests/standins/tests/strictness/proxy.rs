use kite_standins::{Proxy, Telegram, http_client};
use reqwest::{Certificate, Client};

use crate::outcome;

pub fn client_of(proxy: &Proxy) -> Client {
    let pem = std::fs::read(proxy.certificate()).expect("a file");
    http_client()
        .proxy(reqwest::Proxy::all(proxy.url()).expect("an address"))
        .tls_certs_only(Certificate::from_pem(&pem))
        .build()
        .expect("an HTTP client")
}

#[tokio::test]
async fn it_serves_the_names_that_it_was_given_and_no_other() {
    let (proxy, telegram) = (Proxy::start().await, Telegram::start().await);
    let token = telegram.add_bot("kite_bot").token();
    proxy.serve("served.test", &telegram.url());
    let client = client_of(&proxy);

    for scheme in ["https", "http"] {
        let (_, me) = outcome(client.get(format!("{scheme}://served.test/bot{token}/getMe"))).await;
        assert_eq!(me["result"]["username"], "kite_bot");
    }
    assert!(client.get("https://other.test").send().await.is_err());
    assert_eq!(outcome(client.get("http://other.test")).await.0, 403);

    let passages = proxy.passages().all();
    let seen: Vec<_> = passages.iter().map(|it| (&*it.method, &*it.host, it.refused)).collect();
    let expected = [
        ("CONNECT", "served.test", false),
        ("GET", "served.test", false),
        ("CONNECT", "other.test", true),
        ("GET", "other.test", true),
    ];
    assert_eq!(seen, expected);
}
