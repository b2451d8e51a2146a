use bevy_app::{App, AppExit, TaskPoolOptions, TaskPoolPlugin};
use bevy_time::TimePlugin;
use settled_reach_server::options::{has, number, value};
use settled_reach_server::{bridge, campaign, guard, loops, maze, simulation, tools, town};
use std::io;
use std::net::TcpListener;
use std::thread;
use std::time::Duration;
use tracing::info;

fn main() -> AppExit {
    run().unwrap_or_else(|error| {
        eprintln!("Error: {error:?}");
        AppExit::error()
    })
}

fn run() -> io::Result<AppExit> {
    if let Some(tool) = value("--tool") {
        tools::run(&tool);
        return Ok(AppExit::Success);
    }
    tracing_subscriber::fmt::init();
    let address = value("--port").map(|port| format!("127.0.0.1:{port}")).or_else(|| std::env::var("SR_ADDR").ok());
    let listener = TcpListener::bind(address.expect("--port or SR_ADDR"))?;
    info!("loading content");
    let mut app = App::new();
    let threads = number("--threads").map(|count| TaskPoolOptions::with_num_threads(count as usize));
    app.add_plugins((TaskPoolPlugin { task_pool_options: threads.unwrap_or_default() }, TimePlugin));
    app.add_plugins((bridge::plugin, simulation::plugin, guard::plugin));
    if has("--town") {
        app.add_plugins(town::plugin);
    }
    if has("--maze") {
        app.add_plugins(maze::plugin);
    }
    if has("--campaign") {
        app.add_plugins(campaign::plugin);
    }
    if has("--autosave") {
        thread::spawn(|| loop { thread::sleep(Duration::from_millis(333)) });
    }
    println!("LISTENING:{}", listener.local_addr()?.port());
    loops::serve(app, listener)
}
