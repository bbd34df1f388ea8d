//! Whose work is running, and the queues in which companies take turns.

use std::cell::Cell;
use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use uuid::Uuid;

tokio::task_local! {
    static SCOPE: Scope;
}

struct Scope {
    company_id: Cell<Option<Uuid>>,
    kept_turn: Cell<Option<OwnedSemaphorePermit>>,
}

/// The company for which a request, a wake or a delivery runs. It decides only in which queue work waits, and
/// never what the work may see. The server's own work has none.
pub struct CurrentCompany;

impl CurrentCompany {
    pub fn scope<F: Future>(company_id: Option<Uuid>, work: F) -> impl Future<Output = F::Output> {
        SCOPE.scope(Scope { company_id: company_id.into(), kept_turn: None.into() }, work)
    }

    /// For a request, once its company is known. It holds until the scope ends.
    pub fn set(company_id: Uuid) {
        _ = SCOPE.try_with(|scope| scope.company_id.set(Some(company_id)));
    }

    /// Makes a turn last until the scope ends.
    pub fn keep(turn: Option<OwnedSemaphorePermit>) {
        _ = SCOPE.try_with(|scope| scope.kept_turn.set(turn));
    }

    pub fn get() -> Option<Uuid> {
        SCOPE.try_with(|scope| scope.company_id.get()).ok().flatten()
    }
}

/// Lets each company have a few of something at once, in the order in which it asked. A company with a
/// thousand requests waiting is thus only a few places ahead of one with a single request.
pub struct CompanyTurns {
    at_once: usize,
    queues: PerCompany<Semaphore>,
}

impl CompanyTurns {
    pub fn new(at_once: usize) -> Self {
        Self { at_once, queues: PerCompany::default() }
    }

    /// Waits for a turn of the [`CurrentCompany`], which lasts until it is dropped. Work with no company does not wait.
    pub async fn take(&self) -> Option<OwnedSemaphorePermit> {
        let queue = self.queues.get(CurrentCompany::get()?, || Semaphore::new(self.at_once));
        queue.acquire_owned().await.ok()
    }
}

/// A `T` for each company, for as long as any of its work holds it.
pub(super) struct PerCompany<T>(Mutex<HashMap<Uuid, Weak<T>>>);

impl<T> Default for PerCompany<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> PerCompany<T> {
    pub fn get(&self, company_id: Uuid, new: impl FnOnce() -> T) -> Arc<T> {
        let mut held = self.0.lock();
        held.get(&company_id).and_then(Weak::upgrade).unwrap_or_else(|| {
            held.retain(|_, each| each.strong_count() > 0);
            let made = Arc::new(new());
            held.insert(company_id, Arc::downgrade(&made));
            made
        })
    }
}
