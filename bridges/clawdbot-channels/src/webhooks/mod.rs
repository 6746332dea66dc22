//! The listener for the platforms' webhooks. It is the one part of Kite that may face outward, so it
//! serves the plugins' routes and nothing else, and runs only while there are some.

mod serve;
mod table;

use std::convert::Infallible;
use std::net::SocketAddr;
use std::time::Duration;

use kite_home::{Home, Settings, Watched};
use kite_protocol::ChannelId;
use kite_sdk::Client;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use self::table::Table;
use crate::board::Board;
use crate::config::ProcessPlan;
use crate::wire::Route;

/// How soon a saved address is taken up, and a port that was taken is tried again.
const RECHECK: Duration = Duration::from_millis(500);

#[derive(Clone, Default)]
pub struct Webhooks(watch::Sender<Table<Client>>);

struct Listening {
    wanted: SocketAddr,
    bound: SocketAddr,
    server: AbortOnDropHandle<()>,
}

impl Webhooks {
    /// They stay when `node` is gone, so that a platform is told to try again.
    pub fn set(&self, channel: ChannelId, routes: Vec<Route>, node: Client) {
        self.0.send_modify(|table| drop(table.0.insert(channel, (node, routes))));
    }

    pub fn keep_only(&self, processes: &[ProcessPlan]) {
        let planned = || processes.iter().flat_map(|it| &it.channels).map(|it| &it.plugin);
        let listens = |channel: &_| planned().any(|it| it.listens && it.channel == *channel);
        self.0.send_modify(|table| table.0.retain(|channel, _| listens(channel)));
    }

    pub async fn keep_listening(&self, home: &Home, board: &Board) -> Infallible {
        let files = [home.settings_file(), home.env_file()];
        let settings = Watched::new(files, {
            let home = home.clone();
            move || Settings::load_webhooks(&home)
        });
        let (mut table, mut listening) = (self.0.subscribe(), None);
        loop {
            if table.borrow_and_update().0.is_empty() {
                listening = None;
                board.set_webhooks([].into());
                let _ = table.changed().await;
                continue;
            }
            let address = match settings.get() {
                Ok(settings) => self.listen(&mut listening, settings.listen, home).await,
                Err(fault) => Err(format!("no webhook can arrive: {fault}")),
            };
            let note = |routes: &[Route]| address.clone().map(|address| note(address, routes));
            let notes = table.borrow().0.iter().map(|(id, it)| (id.clone(), note(&it.1))).collect();
            board.set_webhooks(notes);
            let _ = timeout(RECHECK, table.changed()).await;
        }
    }

    async fn listen(
        &self,
        listening: &mut Option<Listening>,
        wanted: SocketAddr,
        home: &Home,
    ) -> Result<SocketAddr, String> {
        // The new address may share the old one's port.
        if let Some(Listening { server, .. }) = listening.take_if(|it| it.wanted != wanted) {
            server.abort();
            let _ = server.await;
        }
        if let Some(listening) = listening {
            return Ok(listening.bound);
        }
        let cannot = |error| {
            format!(
                "no webhook can arrive, since Kite cannot listen on {wanted}: {error}; write \
                 \"webhooks\": {{ \"listen\": \"ADDRESS:PORT\" }} in {}",
                home.settings_file().display()
            )
        };
        let socket = TcpListener::bind(wanted).await.map_err(cannot)?;
        let bound = socket.local_addr().map_err(cannot)?;
        let server = AbortOnDropHandle::new(tokio::spawn(serve::serve(socket, self.0.subscribe())));
        Ok(listening.insert(Listening { wanted, bound, server }).bound)
    }
}

fn note(address: SocketAddr, routes: &[Route]) -> String {
    let urls = routes.iter().filter_map(Route::path).map(|path| format!("http://{address}/{path}"));
    match urls.collect::<Vec<_>>().as_slice() {
        [] => format!("Webhooks arrive at the plugin's own path under http://{address}"),
        urls => format!("Webhooks arrive at {}", urls.join(" and ")),
    }
}
