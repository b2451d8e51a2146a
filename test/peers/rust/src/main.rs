use bevy_app::{App, ScheduleRunnerPlugin, TaskPoolOptions, TaskPoolPlugin};
use bevy_time::TimePlugin;
use settled_reach_server::bridge::{self, link::Link};
use settled_reach_server::options::{has, number, value};
use settled_reach_server::{simulation, tools};
use std::io;
use std::net::TcpListener;
use std::thread::sleep;
use std::time::Duration;
use tracing::info;

const PERIOD: Duration = Duration::from_millis(50);

fn main() -> io::Result<()> {
    if let Some(tool) = value("--tool") {
        tools::run(&tool);
        return Ok(());
    }
    tracing_subscriber::fmt().init();
    let address = value("--port").map(|port| format!("127.0.0.1:{port}")).or_else(|| std::env::var("SR_ADDR").ok());
    let listener = TcpListener::bind(address.expect("--port or SR_ADDR"))?;
    info!("loading content");
    println!("LISTENING:{}", listener.local_addr()?.port());
    let (stream, _) = listener.accept()?;
    stream.set_nodelay(!has("--nagle"))?;
    info!("nodelay is {}", stream.nodelay()?);

    let mut app = App::new();
    let threads = number("--threads").map(|count| TaskPoolOptions::with_num_threads(count as usize));
    app.add_plugins((TaskPoolPlugin { task_pool_options: threads.unwrap_or_default() }, TimePlugin));
    app.add_plugins((bridge::plugin, simulation::plugin)).insert_resource(Link::new(stream)?);
    if has("--fixed-rate") {
        app.add_plugins(ScheduleRunnerPlugin::run_loop(PERIOD)).run();
    } else {
        run_by_hand(app);
    }
    Ok(())
}

fn run_by_hand(mut app: App) {
    app.finish();
    app.cleanup();
    loop {
        app.update();
        if app.should_exit().is_some() {
            return;
        }
        if !app.world().resource::<Link>().is_stepped() {
            sleep(PERIOD);
        }
    }
}
