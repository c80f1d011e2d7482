//! What OAuth providers and protected servers answer, and the addresses that people paste.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use toolkeep_auth::{
    Account, Challenge, Client, Instructions, Login, LoginMethod, ProtectedServer, Session, WaitingLogins, discover,
    endpoint, holds_redirect, redirect_uri, scopes_in, without_redirects,
};
use url::Url;

use super::{BREAK, fuzz, parts, runtime, setup};
use crate::support::{Home, Response, Server};

const CALLBACK: &str = "http://127.0.0.1/callback";

#[test]
fn challenges_and_pasted_addresses() {
    let seeds = [
        r#"Basic realm="a, b=\"é\"", Bearer error=insufficient_scope, scope="a b",resource_metadata = "https://a.test/m""#,
    ];
    fuzz("challenges", &seeds, &[], 2000, |header| {
        let challenge = Challenge::parse(header);
        scopes_in(&challenge.scope).is_ok() && endpoint(&challenge.resource_metadata).is_ok()
    });
    let seeds = ["see <http://127.0.0.1:9/callback?code=a%2F&amp;state=toolkeep-login-1#x>.\u{a0}é", CALLBACK];
    fuzz("pasted addresses", &seeds, &[], 2000, |text| {
        assert!(!holds_redirect(&without_redirects(text)) && WaitingLogins::default().deliver(text).is_err());
        redirect_uri(text).is_ok() || holds_redirect(text)
    });
}

#[test]
fn a_providers_answers() {
    let answers = Arc::new(Mutex::new(String::new()));
    let given = answers.clone();
    let server = Server::new(move |request| {
        let origin = format!("http://{}", request.header("host").unwrap());
        let text = given.lock().unwrap().replace("ORIGIN", &origin);
        let [resource, provider, client, device, tokens] = parts(&text);
        let body = match request.target.as_str() {
            "/register" => client,
            "/device" => device,
            "/token" => tokens,
            path if path.contains("protected-resource") => {
                // This address is fetched, so it is never a mutated one.
                let Ok(Value::Object(mut fields)) = serde_json::from_str(resource) else {
                    return Response::new(404, "");
                };
                fields.insert("authorization_servers".into(), json!([origin]));
                return Response::json(200, fields.into());
            }
            _ => provider,
        };
        Response::new(200, body)
    });
    let seed = [
        json!({"resource": "ORIGIN/mcp", "scopes_supported": ["a", "b"]}),
        json!({
            "issuer": "ORIGIN", "authorization_endpoint": "ORIGIN/a?b=c", "token_endpoint": "ORIGIN/t",
            "registration_endpoint": "ORIGIN/r", "code_challenge_methods_supported": ["S256"],
            "scopes_supported": ["offline_access"],
        }),
        json!({"client_id": "a", "client_secret": "b", "token_endpoint_auth_method": "client_secret_basic"}),
        json!({"verification_uri": "ORIGIN/v", "user_code": "AB-12", "device_code": "c", "interval": 5}),
        json!({"access_token": "d", "refresh_token": "e", "token_type": "Bearer", "expires_in": 3600}),
    ];

    let home = Home::cold();
    let session = Session::new(&setup(&home), Account::Server { server: "a".into() }, "");
    let runtime = runtime();
    let own = |path: &str| Url::parse(&format!("{}{path}", server.url)).unwrap();
    let sign_in = async |method| {
        let protected = ProtectedServer {
            url: own("/mcp"),
            challenge: None,
            client_id: None,
            client_secret: None,
            redirect_uri: redirect_uri(CALLBACK)?,
            scopes: Vec::new(),
        };
        let mut provider = discover(&session, protected).await?;
        // Nor are these.
        provider.client = Client::Unregistered { url: own("/register"), auth_method: "none" };
        provider.device_url = Some(own("/device"));
        provider.token_url = own("/token");
        let logins = WaitingLogins::default();
        let login = Login::begin(session.clone(), provider, method, &logins).await?;
        // A device would now wait between its polls.
        let Instructions::Open { url } = login.instructions() else { return Ok(()) };
        logins.deliver(&format!("{url}&code=a"))?;
        login.finish().await
    };
    let seeds = [seed.map(|answer| answer.to_string()).join(&BREAK.to_string())];
    for (name, method) in [("OAuth in a browser", LoginMethod::Browser), ("OAuth on a device", LoginMethod::Device)] {
        fuzz(name, &seeds, &[], 30, |text| {
            *answers.lock().unwrap() = text.into();
            runtime.block_on(sign_in(method)).is_ok()
        });
    }
}
