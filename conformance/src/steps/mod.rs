//! What steps mean, apart from sending them: their variables, their fields, their expectations and their cost.

mod answer;
mod assertion;
mod selector;
pub mod variables;
mod work;

pub use answer::{add_page, as_record, of_frames};
pub use assertion::{
    doubtful_statuses, is_circumstantial, is_exact_in_jq, jq_comparison, judge, subject_of,
};
pub use selector::{Selector, as_text};
pub use work::{model_tasks, sets_work_going};
