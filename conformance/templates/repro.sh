
set +x -euo pipefail # No tracing: it would print the key.

status=3 # Anything that ends the script early leaves it unable to tell.
sealed=${NAIVE_SEALED_KEY:-} user=${NAIVE_USER_ID:-} kit='' default_kit='' controlled='' defect_seen='' doubted=''
other_key=${NAIVE_OTHER_API_KEY:-} own_project='' altered='' lag=5 hidden=()
made=() unanswered='' left='' scratch='' clock_offset=0
patience=600                # How many seconds of a rate limit the steps sit out, and then the clean-up.
headers=() keyless='' secret='' streamed='' watched='' racers=() raced=()
# For jq: how a step reads an answer, and what of it may be shown.
selectors='
  def at($path): reduce ($path / ".")[] as $key (.; try (if type != "array" then .[$key]
    elif $key | test("^[0-9]+$") then .[$key | tonumber] elif length == 1 then .[0][$key] else null end) catch null);
  def items: if type == "array" then . elif . == null then [] else [.] end;
  def number: try (if type == "string" then tonumber else . end | numbers // null) catch null;
  def masked: walk(if type == "object" then with_entries(if (.value | type) == "string"
    and (.key | test("(secret|signature|(load|signed)_?url)( [|] .*)?$"; "i")) then .value = "[redacted]" else . end)
    elif type == "string" then gsub("(nv_sk|whsec|hksec)_[^ ]+"; "[redacted]") else . end);'
# And how it compares what it has read with a $value.
comparisons='
  def is: . == $value;
  def is_not: . != $value;
  def is_one_of: . as $seen | any($value[]?; . == $seen);
  def is_at_least: number | . != null and . >= ($value | number // infinite);
  def is_at_most: number | . != null and . <= ($value | number);
  def is_above: number | . != null and . > ($value | number // infinite);
  def is_within: number | . != null and . >= $value[0] and . <= $value[1];
  def has: if type == "object" then has($value | tostring) else type == "array" and any(.[]; . == $value) end;
  def lacks: has | not;
  def mentions: . != null and (tostring | ascii_downcase | contains($value | tostring | ascii_downcase));
  def omits: mentions | not;
  def is_rising: (type == "array" and (map(number) | . == unique)) == $value;
  def each(test): type == "array" and all(.[]; test);'
next_minute='<next minute>' # Filled in as a request leaves, since that may have had to wait.

# Prints a line without a key in it, and without anything that a terminal would obey.
show() {
  local line=$1 secret
  for secret in "${api_key:-}" "$sealed" "$other_key" ${hidden[@]+"${hidden[@]}"}; do
    [[ -z $secret ]] || line=${line//"$secret"/[redacted]}
  done
  ((${#line} <= 600)) || line=${line:0:600}...
  printf '%s\n' "$line" | LC_ALL=C tr -c '[:print:]\n' '?'
}

give_up() {
  show "   $1"
  exit
}

# deployment_time FILTER applies a jq filter to the deployment's time, in seconds. This machine's may be minutes off.
deployment_time() {
  jq -nr 'def cron: gmtime | "\(.[4]) \(.[3]) \(.[2]) \(.[1] + 1) *";'"now + $clock_offset | floor | $1"
}

# rest SECONDS sleeps by the second, so that a signal need not wait.
rest() {
  local seconds=$1
  while ((seconds-- > 0)); do sleep 1; done
}

repeat() { jq -nj --arg text "$1" "\$text * $2"; }

read_text() { jq -r "$selectors $1"' | (strings | gsub("[[:cntrl:]]"; "")), (numbers, booleans, iterables | tojson)' <<<"$answer"; }

# keep FILTER sets $kept to a part of the last answer, which later steps cannot do without.
keep() {
  kept=$(read_text "$1")
  [[ -n $kept ]] || give_up "The answer has nothing at: $1"
}

keep_secret() {
  keep "$1"
  hidden+=("$kept")
}

uri() { jq -nr --arg text "$1" '$text | @uri'; }

# The rows of a listing, whatever they are wrapped in, through a jq filter.
rows() { jq -r --arg name "$name" "first(.[] | arrays)[] | objects | $1" <<<"$answer"; }

# fetch SLOT METHOD PATH [BODY] sends one request, and leaves what comes back in the files $scratch/SLOT.*.
# The key goes in on standard input, where ps cannot see it.
fetch() {
  local files=$scratch/$1 target=$3 body=${4:-} header='Accept: application/json' options=(--request "$2")
  local seconds=30 extra now
  [[ $target != /* || -n $keyless ]] || header="Authorization: Bearer $key"
  [[ $target != /* ]] || target=$base$target
  [[ $body != *"$next_minute"* ]] || body=${body//"$next_minute"/$(deployment_time '. + 70 | cron')}
  printf '%s' "$body" >"$files.sent"
  [[ -z $body ]] || options+=(--data-binary "@$files.sent")
  [[ -z $body || ${headers[*]-} == *content-type:* ]] || options+=(--header 'Content-Type: application/json')
  for extra in ${headers[@]+"${headers[@]}"}; do options+=(--header "$extra"); done
  if [[ -n $secret ]]; then
    now=$(deployment_time ". + $seconds_ahead")
    extra=$(printf '%s' "$now.${other_body:-$body}" | openssl dgst -sha256 -hmac "$secret" -r)
    options+=(--header "X-Naive-Timestamp: $now" --header "X-Naive-Signature: $prefix${extra:0:64-digits_cut}")
  fi
  [[ -z $streamed ]] || seconds=${watched:-3} # A stream has no end to wait for.
  printf '%s\n' "$header" | curl --disable --silent --show-error --globoff --proto =http,https --max-time "$seconds" \
    --compressed --header @- "${options[@]}" --dump-header "$files.head" --url "$target" 2>"$files.error" |
    head -c 4000000 >"$files.body" || [[ -n $streamed && -s $files.body ]] || : >"$files.head"
}

# read_head SLOT sets $code, which is 000 if no whole answer came, $date and $retry_after.
read_head() {
  local word rest
  code=000 date='' retry_after=''
  while IFS=$' :\r' read -r word rest; do
    case $word in
    HTTP/*) [[ $rest != [1-5][0-9][0-9]* ]] || code=${rest:0:3} ;;
    [Dd]ate) date=${rest%$'\r'} ;;
    [Rr]etry-[Aa]fter) retry_after=${rest%$'\r'} ;;
    esac
  done <"$scratch/$1.head"
}

# read_body SLOT sets $answer, and sets $lost to the reason if that is not the API's.
read_body() {
  if [[ -n $streamed && $code == 200 ]]; then
    answer=$(jq -cRn '{items: [inputs | select(startswith("data:")) | .[5:] | fromjson?]}' "$scratch/$1.body")
  else
    answer=$(jq -cse '.[0] | (arrays | {items: .}), objects
      | . + ((.agent // .task // .deliverable // .user // .account_kit // .webhook | objects) // {})' \
      "$scratch/$1.body" 2>/dev/null) || answer=''
  fi
  lost=''
  case $code in
  000) lost="No answer came. $(<"$scratch/$1.error")" ;;
  20[0-3]) [[ -n $answer || -n ${takes_any_body:-} ]] || lost="The $code is not the API's JSON." ;;
  408 | 5??) [[ -n $(jq '.error.code? | strings' <<<"$answer") ]] || lost="The $code is a gateway's, not the API's." ;;
  esac
  [[ -n $answer ]] || answer='{}'
}

# Sleeps for as long as a 429 asks. Fails once patience has run out.
sit_out() {
  local seconds
  seconds=$(jq --arg header "$retry_after" '[(.error.details.retry_after_ms? | numbers / 1000),
    (.error.retry_after_seconds? | numbers), ($header | tonumber?), 2][0] | [([ceil, 1] | max), 9999] | min' <<<"$answer")
  ((seconds <= patience)) || return 1
  patience=$((patience - seconds))
  ((seconds < 3)) || show "   Waiting $seconds s for the rate limit." >&2
  rest "$seconds"
}

# The limits on agents and deliverables answer 429 too, with a count. Waiting does not lift those.
is_throttled() {
  [[ $code == 429 ]] && ! { [[ $1 == POST && $2 =~ /(agents|deliverables)$ ]] &&
    jq -e '.error.details | to_entries | any((.value | type) == "number" and (.key | contains("retry") | not))' \
      <<<"$answer" &>/dev/null; }
}

# collection METHOD PATH prints where the thing that a request makes will be found, if it makes one to delete.
collection() {
  local header path=$2
  [[ $1 == POST && $path =~ (/agents|/users|/account-kits|^/v1(/users/[^/]+)?/webhooks)$ ]] || return 0
  for header in ${headers[@]+"${headers[@]}"}; do
    [[ $header != x-naive-user-id:* || $path != /v1/agents ]] || path=/v1/users/${header#*: }/agents
  done
  printf '%s' "$path"
}

# request METHOD PATH [BODY] sets $code, $answer and $lost. It waits out a rate limit, and repeats what is lost unless
# that is a POST, which may have taken effect.
request() {
  local repeats=0 creates id
  creates=$(collection "$1" "$2")
  [[ -z $creates ]] || unanswered=$creates
  while :; do
    fetch 0 "$@"
    read_head 0
    read_body 0
    [[ -n $lost || $2 != /* ]] || clock_offset=$(jq -n --arg date "$date" \
      "try (\$date | strptime(\"%a, %d %b %Y %H:%M:%S GMT\") | mktime - now | ceil) catch $clock_offset")
    if is_throttled "$@"; then
      sit_out && continue
      lost='The rate limit did not lift.'
    elif [[ -n $lost && $1 != POST ]] && ((repeats++ < 3)); then
      sleep 1
      continue
    fi
    break
  done
  if [[ -n $creates && $code == 2?? ]] && id=$(read_text .id) && [[ -n $id ]]; then
    [[ " ${made[*]-} " == *" $creates/$id "* ]] || made+=("$creates/$id")
    unanswered=''
  elif [[ -n $creates && $code == 4?? && $code != 408 ]]; then
    unanswered=''
  fi
}

# The same, where the script cannot go on without the API's own answer.
ask() {
  request "$@"
  [[ -z $lost ]] || give_up "$1 $2: $lost"
}

# Sets $seen to the status and the fields that the step looks at.
observe() {
  seen=$code$(jq -r --argjson refused $((10#$code >= 400)) "$selectors"'{"error.code": at("error.code")} + '"$look"'
    | masked | to_entries | map(select((.key | startswith("error.")) == ($refused == 1)) | " \(.key)=\(.value | tojson)")
    | join("")' <<<"$answer")
}

# Whether one of the patterns matches what the last step saw. In them * is any text, ? any character and # any digit.
matches() {
  local pattern
  for pattern; do
    pattern=${pattern//\[/[[]}
    # shellcheck disable=SC2053 # The right side is meant as a pattern.
    [[ $seen != ${pattern//\#/[0-9]} ]] || return 0
  done
  return 1
}

step() {
  show "$1"
  key=$api_key look='{}' until=('*') tries=1 pause=0 wave=1 headers=() secret='' streamed='' takes_any_body=''
  keyless='' prefix='' seconds_ahead=0 digits_cut=0 other_body=''
}

# announce METHOD PATH [BODY] shows a step's request, and gives up on one that must not be sent.
announce() {
  [[ -n $key ]] || give_up 'There is no key for this step. See the head of this file.'
  if [[ $2 == /* ]]; then show "   > $*"; else show "   > $1 ${2%%\?*} ${3:-}"; fi
  # A deployment must not steer the script at some plain-HTTP service on this side of the network.
  [[ $2 == /* || $2 == "$base"/* || $2 == https://* ]] || give_up 'That URL is neither HTTPS nor on the deployment.'
  [[ $1 == GET || ! $2 =~ ^/(v1|_control)/(users|account-kits)/[^/]+(/users/[^/]+/assign)?$ ]] || altered=yes
}

# Sends the step's request until it sees what it waits for, or has no tries left.
send() {
  announce "$@"
  while
    ask "$@"
    observe
    ! matches "${until[@]}" && ((--tries > 0))
  do sleep "$pause"; done
  show "   < $seen"
}

# read_on PARAMETER GET PATH adds the rows of all later pages to the answer.
read_on() {
  local page cursor followed='' path=$3 earlier="[?&]$1=[^&]*"
  [[ $code == 200 ]] || return 0
  [[ ! $path =~ $earlier ]] || path=${path/"${BASH_REMATCH[0]}"/${BASH_REMATCH[0]:0:1}}
  [[ $path == *\?* ]] || path+='?'
  printf '%s' "$answer" >"$scratch/pages"
  for ((page = 0; ; page++)); do
    cursor=$(jq -r "select($page == 0 or any(.[] | arrays; . != [])) | .next_cursor | (strings, numbers) | @uri" <<<"$answer")
    [[ -n $cursor && $cursor != "$followed" ]] || break
    ((page < 100)) || give_up 'The pages of this listing do not end.'
    followed=$cursor
    [[ $path == *[?\&] ]] || path+='&'
    ask GET "$path$1=$cursor"
    [[ $code == 200 ]] || give_up "A later page was answered with $code."
    printf '%s' "$answer" >>"$scratch/pages"
  done
  answer=$(jq -cs '(.[0] | map_values(type) | to_entries | map(select(.value == "array"))[0].key // "items") as $list
    | .[0] + {($list): (map(.[$list] | arrays) | add)}' "$scratch/pages")
}

# start NUMBER METHOD PATH [BODY] sends a request that races with others, and collect NUMBER reads its answer.
start() {
  announce "${@:2}"
  [[ -z $(collection "$2" "$3") ]] || raced+=("$(collection "$2" "$3")")
  fetch "$@" &
  racers+=($!)
}

await_racers() {
  ((${#racers[@]} == 0)) || wait "${racers[@]}"
  racers=()
}

# watch NUMBER METHOD PATH [BODY] follows a stream while later steps are sent, and show_watched NUMBER says what came.
watch() {
  announce "${@:2}"
  watched=20 fetch "$@" &
}

show_watched() {
  wait
  read_head "$1"
  streamed=yes read_body "$1"
  show "The stream of step $1 gave $code: $(jq -c '[.items[]? | "\(.seq?) \(.kind?)"]' <<<"$answer")"
}

collect() {
  read_head "$1"
  read_body "$1"
  [[ -z $lost && $code != 429 ]] || give_up "Step $1: ${lost:-It met the rate limit.}"
  observe
  show "   < $1. $seen"
}

# Sends the step's request in waves until the API refuses one. It pauses only when a whole wave fails to get through.
burst() {
  local sent slot admitted
  show "   > $*"
  for ((sent = 0; sent < tries; sent += wave)); do
    for ((slot = 1; slot <= wave; slot++)); do fetch "$slot" "$@" & done
    wait
    admitted=''
    for ((slot = 1; slot <= wave; slot++)); do
      read_head "$slot"
      [[ $code != 2?? ]] || { admitted=yes && continue; }
      read_body "$slot"
      observe
      ! matches "${until[@]}" || { show "   < $seen" && return; }
    done
    [[ -n $admitted ]] || sit_out || give_up 'No call gets past the gateway.'
  done
  give_up "None of $tries calls met the API's own refusal."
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

# expect WORDS FILTER COMPARISON VALUE says what holds on a conforming server.
expect() {
  local reading=(jq -c --argjson status $((10#$code)) --slurpfile values "$scratch/value") holds
  printf '%s' "$4" >"$scratch/value"
  holds=$("${reading[@]}" "$selectors \$values[0] as \$value | $comparisons $2 | $3" <<<"$answer" 2>/dev/null) || holds=''
  show "   Expected: $1"
  show "   Found:    $("${reading[@]}" --arg name "${1%% *}" "$selectors {(\$name): ($2)} | masked[]" <<<"$answer" 2>/dev/null)"
  case $holds in
  true) ;;
  false) defect_seen=yes && show '   This is the defect.' ;;
  *) give_up 'The answer lacks what is to be judged.' ;;
  esac
}

cannot_tell_from() { [[ " $* " != *" $code "* ]] || give_up 'It was refused for a reason that is not under test.'; }

cannot_tell_after() { (($(deployment_time .) < $1)) || give_up 'The date that this step expects has passed.'; }

conclude() { [[ -n $doubted ]] || status=0; }

report_left() {
  left=yes
  show "$1" >&2
}

# Looks through a collection, by name, for what a request with no answer may have made.
search() {
  local page query='' id
  for ((page = 0; page < 100; page++)); do
    request GET "$1$query"
    [[ $code == 200 && -z $lost ]] || break
    while read -r id; do
      [[ " ${made[*]-} " == *" $1/$id "* ]] || made+=("$1/$id")
    done < <(rows "select(any(.name, .external_id, .[\"label\"], (.url | strings | sub(\".*/\"; \"\")),
      (.metadata.conformance_run? | strings | \"conformance-\" + .); strings | startswith(\$name))) | .id | @uri")
    query=$(jq -r '.next_cursor | select(. != null and . != "") | @uri "?cursor=\(.)"' <<<"$answer")
    [[ -n $query ]] || return 0
  done
  report_left "Could not look for $name in $1: $code"
}

# A deletion that seems to have failed may have worked, so it is reported only if the thing is still there.
remove() {
  local try refusal
  if [[ $1 =~ ^/v1/users/[^/]+$ ]]; then
    # Without its child project, a later clean-up could not reach what is left in it.
    [[ -z $left ]] || { report_left "Kept $1 for what may be left in it." && return; }
    # Deleting a child project only suspends it, and it may then keep its kit from being deleted.
    [[ -z $default_kit || $kit == "$default_kit" ]] || request PATCH "$1" '{"account_kit_id":"'"$default_kit"'"}'
  fi
  for try in 1 2 3; do
    request DELETE "$1"
    [[ $code == 5?? && -z $lost ]] || break
    sleep 1
  done
  [[ $code != 404 && ($code != 2?? || -n $lost) ]] || return 0
  refusal=$code
  request GET "$1"
  if [[ $code == 200 && -z $lost ]]; then
    [[ $(read_text .status) == suspended ]] || report_left "Could not delete $1: $refusal"
  elif [[ $code != 404 ]]; then
    report_left "Could not delete $1: $refusal; it could not be read either, so it may be gone"
  fi
}

# Deletes what the script made, newest first, and gives the verdict.
finish() {
  trap '' INT TERM HUP PIPE
  set +e
  local index path
  wait
  key=${api_key:-} patience=600 headers=() keyless='' secret='' streamed='' takes_any_body=''
  # What a step did to a child project may keep its agents from being found or deleted.
  for path in ${altered:+${made[@]+"${made[@]}"}}; do
    [[ $path =~ ^/v1/users/[^/]+$ ]] || continue
    [[ -z $controlled ]] || request PATCH "/_control${path#/v1}" '{"runtime":"reachable","call_rate":null}'
    request PATCH "$path" '{"account_kit_id":"'"$kit"'"}'
  done
  for path in ${unanswered:+"$unanswered"} ${raced[@]+"${raced[@]}"}; do search "$path"; done
  for ((index = ${#made[@]} - 1; index >= 0; index--)); do remove "${made[index]}"; done
  [[ -z $scratch ]] || rm -r "$scratch"
  [[ -z $defect_seen ]] || status=1
  case $status in
  0) show 'ABSENT: the deployment does not have this defect.' ;;
  1) show 'PRESENT: the deployment has this defect.' ;;
  *) show 'CANNOT TELL whether the deployment has this defect.' ;;
  esac
  [[ -z $left || $status == 1 ]] || status=3
  exit "$status"
}
trap finish EXIT
trap exit INT TERM HUP PIPE

for tool in curl jq; do command -v "$tool" >/dev/null || give_up "This script needs $tool."; done
base=${1:-${NAIVE_URL:-}} api_key=${NAIVE_API_KEY:-} model=${NAIVE_MODEL:-$default_model}
[[ $base == http*://* && -n $api_key ]] || give_up "Usage: NAIVE_API_KEY=nv_sk_... bash $0 URL"
base=${base%/} && base=${base%/v1}
api_key=${api_key%$'\r'} sealed=${sealed%$'\r'} other_key=${other_key%$'\r'}
[[ $api_key$sealed$other_key != *[\"\'\`[:space:]]* ]] ||
  give_up 'A key in the environment has quotes, a space or a prefix such as Bearer in it. Set it to the key alone.'
key=$api_key scratch=$(mktemp -d)

# The first answer tells the deployment's time, which goes into the name of all that the script makes.
if [[ -z $user ]]; then ask GET /v1/account-kits; else ask GET "/v1/users/$user/agents/status"; fi
[[ $code != 5?? && $code != 401 && (-z $user || $code != 404) ]] || give_up "The deployment answered $code."
run=$(deployment_time 'strftime("%Y%m%d-%H%M%S")')-$(printf '%04x%04x' "$RANDOM" "$RANDOM")
name=conformance-$run
hour_ago=$(deployment_time '. + 8.5 * 3600 | strftime("%Y-%m-%dT%H:%M:%S+09:30")')
hour_ahead=$(deployment_time '. - 8.5 * 3600 | strftime("%Y-%m-%dT%H:%M:%S-09:30")')

# Work in a new child project if the key may make one, and otherwise in the key's own.
if [[ -z $user && $code == 200 ]]; then
  default_kit=$(rows 'select(.is_default == true) | .id')
  kit=$(rows 'select(.is_default == true and all(.primitives_config | .agents, .search;
    .enabled == true and .requiresApproval != true)) | .id')
  if [[ -z $kit ]]; then
    on='{"enabled":true}'
    ask POST /v1/account-kits '{"name":"'"$name"'","primitives_config":{"agents":'"$on"',"search":'"$on"'}}'
    kit=$(read_text .id)
  fi
  if [[ -n $kit ]]; then
    ask POST /v1/users '{"external_id":"'"$name"'","account_kit_id":"'"$kit"'"}'
    user=$(read_text .id)
  fi
  [[ -n $user || $code == 403 ]] || give_up "Could not create a child project: $code"
  if [[ -n $user ]]; then
    own_project=yes
    request GET /_control
    controlled=$(jq '.model.simulated? | booleans' <<<"$answer")
    [[ $controlled != true ]] || lag=1
  fi
fi
agents=/v1/users/${user:=me}/agents
