//! Shares out the room for agents in the run's child project, so that the run stays within the agent limit.

use tokio::sync::watch;

use super::{Demand, Stop};

pub(super) struct Seats(watch::Sender<Count>);

#[derive(Clone, Copy)]
struct Count {
    free: usize,
    /// The free seats and those that will come back.
    circulating: usize,
}

impl Seats {
    pub fn new(room: usize) -> Self {
        Self(watch::Sender::new(Count { free: room, circulating: room }))
    }

    pub async fn take(&self, seats: usize) -> Result<(), Stop> {
        let mut changes = self.0.subscribe();
        while !self.0.send_if_modified(|count| {
            count.free.checked_sub(seats).map(|free| count.free = free).is_some()
        }) {
            let room = self.0.borrow().circulating;
            if room < seats || changes.changed().await.is_err() {
                let reason =
                    format!("needs {seats} agents, and the child project has room for {room}");
                return Err(Stop::Skip(reason));
            }
        }
        Ok(())
    }

    pub fn give_back(&self, seats: usize) {
        self.0.send_modify(|count| count.free += seats);
    }

    /// Takes seats that are held out of circulation for the rest of the run, unless ordinary work would then starve.
    pub fn retire(&self, seats: usize) -> bool {
        self.0.send_if_modified(|count| {
            let spare = count.circulating >= seats + Demand::LIGHT.agents;
            count.circulating -= if spare { seats } else { 0 };
            spare
        })
    }
}
