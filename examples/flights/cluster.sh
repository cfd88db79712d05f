#!/usr/bin/env bash
# Runs flights.toml in one process, and then on a coordinator, a standby and two workers. It kills
# the coordinator and deletes its state folder, and later kills a worker.
# usage: cluster.sh WEIR
set -euo pipefail

weir=$(realpath "$1")
example=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
scratch=$(mktemp -d)
leader=
victim=
trap 'kill $(jobs -pr) $leader $victim 2>/dev/null || true; wait; rm -rf "$scratch"' EXIT

rows_in() { tail -q -n +2 "$1"/out/part-* 2>/dev/null | sort; }
committed() { rows_in "$scratch/cluster" | wc -l || true; }
has_more_than() { (($(committed) > $1)); }

for run in alone cluster; do
  mkdir "$scratch/$run"
  ln -s "$example/data" "$scratch/$run/data"
done
cp "$example/flights.toml" "$scratch/alone"
# Paced, so that there is time for the failures.
{
  echo 'checkpoint.mirror = "mirror"'
  sed '/^\[source.departures\]/a rate = 800' "$example/flights.toml"
} >"$scratch/cluster/flights.toml"

echo "== One process"
"$weir" run "$scratch/alone/flights.toml"

# A standby listens only once it leads, so the workers must be told its port beforehand.
read -r first second < <(python3 -c 'import socket
probes = [socket.create_server(("127.0.0.1", 0)) for _ in range(2)]
print(*("%s:%d" % probe.getsockname() for probe in probes))')

# coordinate NAME ADDRESS [FLAG...] leaves the process's id in $started, and shows what it says.
coordinate() {
  : >"$scratch/$1.log"
  "$weir" run "$scratch/cluster/flights.toml" --state-dir "$scratch/$1.state" --listen "$2" \
    --workers 2 "${@:3}" 2>>"$scratch/$1.log" &
  started=$!
  tail -f -n +1 -s 0.1 --pid="$started" "$scratch/$1.log" | sed -u "s/^/$1: /" &
}

# await PROCESS COMMAND... fails if the process ends first.
await() {
  until "${@:2}" >/dev/null; do
    kill -0 "$1"
    sleep 0.05
  done
}

echo "== A coordinator, a standby and two workers"
coordinate leader "$first"
leader=$started
disown "$leader"
"$weir" worker --join "$first,$second" 2>/dev/null &
"$weir" worker --join "$first,$second" 2>/dev/null &
victim=$!
disown "$victim"
await "$leader" grep "Listening for workers" "$scratch/leader.log"
coordinate standby "$second" --standby
standby=$started

await "$standby" grep "standing by" "$scratch/standby.log"
await "$leader" has_more_than 0
echo "== Killing the coordinator and deleting its state, with $(committed) rows committed"
kill -KILL "$leader"
leader=
killed_at=${EPOCHREALTIME//[.,]/}
rm -rf "$scratch/leader.state"

await "$standby" grep "has joined" "$scratch/standby.log"
await "$standby" has_more_than "$(committed)"
tenths=$(((${EPOCHREALTIME//[.,]/} - killed_at) / 100000))
echo "== The standby commits, $((tenths / 10)).$((tenths % 10)) s after the coordinator's death"

echo "== Killing a worker, with $(committed) rows committed"
kill -KILL "$victim"
victim=
wait "$standby"
wait

cmp <(rows_in "$scratch/alone") <(rows_in "$scratch/cluster")
echo "== Both runs wrote the same $(committed) rows"
