
set +x -euo pipefail # No tracing: it would print the key.

status=3 # Anything that ends the script early leaves it unable to tell.
sealed=${NAIVE_SEALED_KEY:-} user=${NAIVE_USER_ID:-} kit='' controlled='' defect_seen='' doubted='' made=()

# Prints a line without a key in it, and without anything that a terminal would obey.
show() {
  local line=$1 secret
  for secret in "${api_key:-}" "$sealed"; do
    [[ -z $secret ]] || line=${line//"$secret"/[redacted]}
  done
  printf '%s\n' "${line:0:600}" | LC_ALL=C tr -c '[:print:]\n' '?'
}

give_up() {
  show "   $1"
  exit
}

# request METHOD PATH [BODY] sets $code and $answer. The key goes in on standard input, where ps cannot see it.
request() {
  local target=$2 header='Accept: application/json' options=(--request "$1") output
  [[ $target != /* ]] || target=$base$target header="Authorization: Bearer $key"
  [[ $# -lt 3 ]] || options+=(--header 'Content-Type: application/json' --data-raw "$3")
  output=$(printf '%s\n' "$header" | curl --disable --silent --globoff --proto =http,https --max-time 30 \
    --header @- "${options[@]}" --write-out '\n%{http_code}' --url "$target" | tail -c 4000000) || output=$'\n000'
  code=${output##*$'\n'}
  answer=$(jq -ce 'objects | (.agent // .task // .deliverable | objects) // .' <<<"${output%$'\n'*}" 2>/dev/null) || answer='{}'
  if [[ $1 == POST && $code == 2?? && $2 =~ /(agents|users|account-kits)$ && -n $(field id) ]]; then
    made+=("$2/$(field id)")
  fi
}

field() { jq -r --arg name "$1" '.[$name] | strings, numbers' <<<"$answer"; }

# Whether one of the patterns matches what the last step saw. Only * and ? are special in them.
matches() {
  local pattern
  for pattern; do
    # shellcheck disable=SC2053 # The right side is meant as a pattern.
    [[ $seen != ${pattern//\[/[[]} ]] || return 0
  done
  return 1
}

step() {
  show "$1"
  key=$api_key look='{}' until=('*') tries=1 pause=0
}

# Sends the step's request, and sets $seen to the status and the fields that the step looks at.
send() {
  [[ -n $key ]] || give_up 'There is no key for this step.'
  show "   > $*"
  # A deployment must not steer the script at some plain-HTTP service on this side of the network.
  [[ $2 == /* || $2 == "$base"/* || $2 == https://* ]] || give_up 'That URL is neither HTTPS nor on the deployment.'
  while
    request "$@"
    seen=$code$(jq -r --argjson refused $((10#$code >= 400)) '{"error.code": (try .error.code catch null)} + '"$look"'
      | to_entries | map(select((.key | startswith("error.")) == ($refused == 1)) | " \(.key)=\(.value | tojson)")
      | join("")' <<<"$answer")
    ! matches "${until[@]}" && ((--tries > 0))
  do sleep "$pause"; done
  show "   < $seen"
  [[ $code != 000 ]] || give_up 'No answer came.'
}

require() { matches "$@" || give_up "This step needs: $*"; }

# judge DEFECTIVE... -- CONFORMING...
judge() {
  local defective=()
  while [[ $1 != -- ]]; do
    defective+=("$1")
    shift
  done
  shift
  if matches "${defective[@]}"; then
    defect_seen=yes
    show "   This is the defect. A conforming server answers: $1"
  elif ! matches "$@"; then
    doubted=yes
    show "   This is not the defect, but a conforming server answers: $1"
  fi
}

conclude() { [[ -n $doubted ]] || status=0; }

# Deletes what the script made, newest first, waiting out a rate limit.
finish() {
  trap '' INT TERM HUP PIPE
  set +e
  local index try
  key=${api_key:-}
  for ((index = ${#made[@]} - 1; index >= 0; index--)); do
    for ((try = 0; try < 15; try++)); do
      request DELETE "${made[index]}"
      [[ $code == 429 ]] || break
      sleep 5
    done
    [[ $code == 2?? || $code == 404 ]] || show "Could not delete ${made[index]}: $code" >&2
  done
  [[ -z $defect_seen ]] || status=1
  case $status in
  0) show 'ABSENT: the deployment does not have this defect.' ;;
  1) show 'PRESENT: the deployment has this defect.' ;;
  *) show 'CANNOT TELL whether the deployment has this defect.' ;;
  esac
  exit "$status"
}
trap finish EXIT
trap exit INT TERM HUP PIPE

for tool in curl jq; do command -v "$tool" >/dev/null || give_up "This script needs $tool."; done
base=${1:-${NAIVE_URL:-}} api_key=${NAIVE_API_KEY:-} model=${NAIVE_MODEL:-$default_model}
[[ $base == http*://* && -n $api_key ]] || give_up "Usage: NAIVE_API_KEY=nv_sk_... bash $0 URL"
base=${base%/} && base=${base%/v1}
name=conformance-$(date -u +%Y%m%d-%H%M%S)-$(printf '%04x%04x' "$RANDOM" "$RANDOM")

# Work in a new child project if the key may make one, and otherwise in the key's own.
key=$api_key
if [[ -z $user ]]; then
  on='{"enabled":true}'
  request POST /v1/account-kits '{"name":"'"$name"'","primitives_config":{"agents":'"$on"',"search":'"$on"'}}'
  kit=$(field id) user=me
fi
if [[ -n $kit ]]; then
  request POST /v1/users '{"external_id":"'"$name"'","account_kit_id":"'"$kit"'"}'
  user=$(field id)
  [[ -n $user ]] || give_up "Could not create a child project: $code"
  request GET /_control
  controlled=$(jq '.model.simulated? | booleans' <<<"$answer")
fi
agents=/v1/users/$user/agents
next_minute=$(jq -nr 'now + 70 | gmtime | "\(.[4]) \(.[3]) \(.[2]) \(.[1] + 1) *"')
