//! Shares out the room for agents in the run's child project, so that the run stays within the agent limit.

use tokio::sync::watch;

use super::Requirements;
use crate::outcome::Stop;

pub(super) struct AgentQuota(watch::Sender<Slots>);

#[derive(Clone, Copy)]
struct Slots {
    free: usize,
    /// The free slots and those that will come back.
    circulating: usize,
}

impl AgentQuota {
    pub fn new(room: usize) -> Self {
        Self(watch::Sender::new(Slots { free: room, circulating: room }))
    }

    pub async fn take(&self, slots: usize) -> Result<(), Stop> {
        let mut changes = self.0.subscribe();
        while !self.0.send_if_modified(|count| {
            count.free.checked_sub(slots).map(|free| count.free = free).is_some()
        }) {
            let room = self.0.borrow().circulating;
            if room < slots || changes.changed().await.is_err() {
                let reason =
                    format!("needs {slots} agents, and the child project has room for {room}");
                return Err(Stop::Skip(reason));
            }
        }
        Ok(())
    }

    pub fn give_back(&self, slots: usize) {
        self.0.send_modify(|count| count.free += slots);
    }

    /// Takes slots that are held out of circulation for the rest of the run, unless ordinary work would then starve.
    pub fn retire(&self, slots: usize) -> bool {
        self.0.send_if_modified(|count| {
            let spare = count.circulating >= slots + Requirements::LIGHT.agents;
            count.circulating -= if spare { slots } else { 0 };
            spare
        })
    }
}
