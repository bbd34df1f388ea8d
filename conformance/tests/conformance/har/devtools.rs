//! A tab of Chromium with its DevTools open, driven over a pipe.

use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};

/// Chromium speaks its protocol on descriptors 3 and 4, and resolves no name.
const LAUNCH: &str = "exec chromium --headless --no-sandbox --remote-debugging-pipe --no-proxy-server \
    --disable-background-networking '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1' \
    --user-data-dir=\"$0\" 3<&0 4>&1 >/dev/null 2>&1";
/// The modules that the Network panel saves and opens HAR files with.
const MODULES: &str = "const [Har, Logs, Common] = await Promise.all(
    ['models/har/har', 'models/logs/logs', 'core/common/common'].map(name => import(`./${name}.js`)));
    const requests = Logs.NetworkLog.NetworkLog.instance().requests();";
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Tab {
    browser: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    calls: u64,
    /// The protocol's sessions.
    page: Value,
    devtools: Value,
    _profile: TempDir,
}

impl Tab {
    /// Returns once the Network panel records what the page at `url` sends.
    pub async fn open(url: &str) -> Self {
        let profile = TempDir::new().unwrap();
        let mut command = Command::new("sh");
        command.args(["-c", LAUNCH]).arg(profile.path()).kill_on_drop(true);
        let mut browser = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (input, output) = (browser.stdin.take().unwrap(), browser.stdout.take().unwrap());
        let (page, devtools, output) = (Value::Null, Value::Null, BufReader::new(output));
        let mut tab = Self { browser, input, output, calls: 0, page, devtools, _profile: profile };

        let page = tab.target("Target.createTarget", json!({"url": url})).await;
        let panel = json!({"targetId": page, "panelId": "network"});
        let devtools = tab.target("Target.openDevTools", panel).await;
        (tab.page, tab.devtools) = (tab.attach(page).await, tab.attach(devtools).await);
        let recording = async {
            let count = format!("{MODULES} return requests.length > 0");
            while tab.evaluate(tab.devtools.clone(), &count).await != Ok(json!(true)) {
                _ = tab.evaluate(tab.page.clone(), "await fetch('/')").await;
                tokio::time::sleep(Duration::from_millis(200)).await;
            }
        };
        tokio::time::timeout(PATIENCE, recording).await.expect("DevTools starts to record");
        tab
    }

    pub async fn run_in_page(&mut self, script: &str) {
        self.evaluate(self.page.clone(), script).await.unwrap();
    }

    /// As "Export HAR" does. `sanitize` is its default, which leaves out `Authorization`.
    pub async fn export_har(&mut self, sanitize: bool) -> String {
        let script = format!(
            "{MODULES} const file = new Common.StringOutputStream.StringOutputStream();
            await Har.Writer.Writer.write(file, requests, {{sanitize: {sanitize}}}, new Common.Progress.Progress());
            return file.data();"
        );
        self.evaluate(self.devtools.clone(), &script).await.unwrap().as_str().unwrap().to_owned()
    }

    /// As "Import HAR file" does. Gives the method, the URL and the status of each request.
    pub async fn import_har(&mut self, file: &str) -> Value {
        let script = format!(
            "{MODULES} const log = new Har.HARFormat.HARRoot(JSON.parse({})).log;
            return Har.Importer.Importer.requestsFromHARLog(log).map(it => [it.requestMethod, it.url(), it.statusCode]);",
            json!(file)
        );
        self.evaluate(self.devtools.clone(), &script).await.unwrap()
    }

    pub async fn close(mut self) {
        drop(self.input);
        self.browser.wait().await.unwrap();
    }

    async fn target(&mut self, method: &str, params: Value) -> Value {
        self.call(json!({"method": method, "params": params})).await["result"]["targetId"].take()
    }

    async fn attach(&mut self, target: Value) -> Value {
        let params = json!({"targetId": target, "flatten": true});
        let mut answer =
            self.call(json!({"method": "Target.attachToTarget", "params": params})).await;
        answer["result"]["sessionId"].take()
    }

    async fn evaluate(&mut self, session: Value, script: &str) -> Result<Value, String> {
        let expression = format!("(async () => {{ {script} }})()");
        let params = json!({"expression": expression, "awaitPromise": true, "returnByValue": true});
        let call = json!({"method": "Runtime.evaluate", "sessionId": session, "params": params});
        let mut answer = self.call(call).await;
        match answer["error"].is_null() && answer["result"]["exceptionDetails"].is_null() {
            true => Ok(answer["result"]["result"]["value"].take()),
            false => Err(answer.to_string()),
        }
    }

    async fn call(&mut self, mut call: Value) -> Value {
        self.calls += 1;
        call["id"] = self.calls.into();
        self.input.write_all(format!("{call}\0").as_bytes()).await.expect("chromium is installed");
        loop {
            let mut message = Vec::new();
            let reading = tokio::time::timeout(PATIENCE, self.output.read_until(0, &mut message));
            reading.await.expect("Chromium answers in time").unwrap();
            message.pop().expect("chromium is installed, and runs");
            let message: Value = serde_json::from_slice(&message).unwrap();
            if message["id"] == self.calls {
                return message;
            }
        }
    }
}
