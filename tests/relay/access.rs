//! Servers that ask for TLS or credentials.

use std::fs;

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use nkeys::KeyPair;

use crate::support::*;

/// Shows that `options` are needed, and enough for a message to cross.
fn assert_opens(url: &str, options: &[&str]) -> (Machine, Machine) {
    let laptop = machine(&[]);
    assert_eq!(laptop.err(&["relay", "init", "--name", "laptop", "--url", url]), "relay_unreachable");
    let laptop = laptop.found("laptop", &[&["--url", url], options].concat());
    let buildbox = machine(&["reviewer"]).join(&laptop, "buildbox", options);
    laptop.send("reviewer@buildbox", "hello");
    assert_eq!(read_through(&buildbox, "reviewer", "hello"), ["hello"]);
    (laptop, buildbox)
}

#[test]
#[ignore = "needs nats-server"]
fn tls_with_a_private_authority_and_client_certificates() {
    let (mut server, files) = (Nats::stopped(), home());
    let issue = |name: &str, options: &str| {
        let request = format!(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} \
             -keyout {name}.key -out {name}.pem {options}"
        );
        assert!(files.program("openssl").args(request.split_whitespace()).run().status.success());
        ["pem", "key"].map(|ending| format!("{}/{name}.{ending}", files.root().display()))
    };
    let [ca, _] = issue("ca", "");
    let leaf = format!(
        "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:{}",
        server.address.ip()
    );
    let ([cert, key], [client_cert, client_key]) = (issue("server", &leaf), issue("client", &leaf));
    server.configure(&format!(
        "tls {{ cert_file: {cert:?}, key_file: {key:?}, ca_file: {ca:?}, verify: true }}"
    ));
    server.resume();
    assert_opens(
        &format!("tls://{}", server.address),
        &["--ca", &ca, "--cert", &client_cert, "--key", &client_key],
    );
}

fn token(issuer: &KeyPair, subject: &KeyPair, mut claims: Value) -> String {
    claims["version"] = 2.into();
    let body = json!({"iss": issuer.public_key(), "sub": subject.public_key(), "iat": 1, "nats": claims});
    let signed = [json!({"typ": "JWT", "alg": "ed25519-nkey"}), body]
        .map(|it| URL_SAFE_NO_PAD.encode(it.to_string()))
        .join(".");
    format!("{signed}.{}", URL_SAFE_NO_PAD.encode(issuer.sign(signed.as_bytes()).unwrap()))
}

/// Starts the server anew with one user, whom it has not had before, and gives that user's credentials file.
fn admit_a_new_user(server: &mut Nats) -> String {
    let (operator, user) = (KeyPair::new_operator(), KeyPair::new_user());
    let [system, account] = [(); 2].map(|()| KeyPair::new_account());
    let unlimited = |names: &str| Value::from_iter(names.split(' ').map(|name| (name, -1)));
    let limits = unlimited("subs data payload conn disk_storage streams consumer");
    let accounts = json!({
        system.public_key(): token(&operator, &system, json!({"type": "account"})),
        account.public_key(): token(&operator, &account, json!({"type": "account", "limits": limits})),
    });
    server.kill();
    server.configure(&format!(
        "operator: {:?}\nsystem_account: {}\nresolver: MEMORY\nresolver_preload: {accounts}",
        token(&operator, &operator, json!({"type": "operator"})),
        system.public_key(),
    ));
    server.resume();

    let mut claims = unlimited("subs data payload");
    claims["type"] = "user".into();
    let block =
        |name: &str, value: String| format!("-----BEGIN {name}-----\n{value}\n------END {name}------\n\n");
    let file = server.folder().join("user.creds");
    let credentials = block("NATS USER JWT", token(&account, &user, claims))
        + &block("USER NKEY SEED", user.seed().unwrap());
    fs::write(&file, credentials).unwrap();
    file.to_str().unwrap().to_owned()
}

#[test]
#[ignore = "needs nats-server"]
fn a_credentials_file_which_is_read_again_when_it_is_refused() {
    let mut server = Nats::stopped();
    let file = admit_a_new_user(&mut server);
    let (laptop, buildbox) = assert_opens(&server.url(), &["--credentials", &file]);
    admit_a_new_user(&mut server);
    laptop.send("reviewer@buildbox", "renewed");
    assert_eq!(read_through(&buildbox, "reviewer", "renewed"), ["renewed"]);
}
