//! Bad and awkward input. The routes come from `/openapi.json`, so a new one is tested as soon as it is added.

mod bodies;
mod routes;
mod text;
mod urls;
