# shellcheck shell=bash
# Starts servers on loopback for a script, and stops them when it exits. Source it from the repository's root.
# The binaries must be built; BIN names their folder if it is not target/debug.

bin=${BIN:-target/debug}
scratch=$(mktemp -d)
process_ids=()
container_ids=()

stop_servers() {
  if ((${#process_ids[@]})); then
    kill "${process_ids[@]}" 2>/dev/null || true
    wait "${process_ids[@]}" || true
  fi
  ((${#container_ids[@]} == 0)) || docker rm --force --volumes "${container_ids[@]}" >/dev/null
  process_ids=() container_ids=()
}
trap 'stop_servers; rm -rf "$scratch"' EXIT

# wait_for COMMAND...: tries it for a minute.
wait_for() {
  for _ in {1..300}; do
    "$@" >/dev/null 2>&1 && return
    sleep 0.2
  done
  echo "error: gave up waiting for: $*" >&2
  return 1
}

# start_reference OPTION...: sets $url.
start_reference() {
  local output
  output=$(mktemp --tmpdir="$scratch")
  "$bin/agents-reference" serve --listen 127.0.0.1:0 --log-level warn "$@" >"$output" &
  process_ids+=($!)
  wait_for grep '^listening on ' "$output"
  # shellcheck disable=SC2034 # The caller reads it.
  url=$(sed -n 's/^listening on //p' "$output")
}

# start_postgres: sets $database_url, to an empty database in a container of TEST_POSTGRES_IMAGE.
start_postgres() {
  local password=$RANDOM$RANDOM$RANDOM id
  id=$(docker run --detach --publish 127.0.0.1::5432 --env "POSTGRES_PASSWORD=$password" \
    "${TEST_POSTGRES_IMAGE:-postgres:17-alpine}" postgres -c max_connections=1000)
  container_ids+=("$id")
  wait_for docker exec "$id" pg_isready --host 127.0.0.1
  # shellcheck disable=SC2034 # The caller reads it.
  database_url=postgres://postgres:$password@$(docker port "$id" 5432)/postgres
}
