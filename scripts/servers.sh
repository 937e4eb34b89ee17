# Throwaway MariaDB servers on loopback, for the demo; source it.
# shellcheck shell=bash

declare -A pids ports options

# Sets $work, and $password for the servers' user weeklyd.
make_work_folder() {
  work=$(mktemp -d)
  password=p$(od -An -N12 -tx1 /dev/urandom | tr -d ' ')
}

# Repeats a command until it succeeds, for up to a minute.
await() {
  local deadline=$((SECONDS + 60))
  until "$@" >/dev/null 2>&1; do
    if ((SECONDS > deadline)); then
      echo "Gave up waiting for: $*" >&2
      return 1
    fi
    sleep 0.1
  done
}

free_port() {
  local port
  while port=$((10000 + RANDOM % 10000)) && (: <"/dev/tcp/127.0.0.1/$port") 2>/dev/null; do :; done
  echo "$port"
}

# sql SERVER [CLIENT_OPTION...] runs the client as root, in database diary.
sql() {
  mariadb --no-defaults --default-character-set=utf8mb4 -N -u root -S "$work/$1.sock" -D diary "${@:2}"
}

# create_server NAME [OPTION] makes and starts a server with a database diary.
create_server() {
  ports[$1]=$(free_port)
  options[$1]=${2:---skip-name-resolve}
  mariadb-install-db --no-defaults --datadir="$work/$1" --user="$(id -un)" --skip-test-db \
    --auth-root-authentication-method=normal >/dev/null
  start_server "$1"
  sql "$1" -D mysql -e "CREATE DATABASE diary; DELETE FROM global_priv WHERE host <> 'localhost';
    FLUSH PRIVILEGES; GRANT ALL ON *.* TO weeklyd IDENTIFIED BY '$password'"
}

start_server() {
  mariadbd --no-defaults --datadir="$work/$1" --user="$(id -un)" --socket="$work/$1.sock" \
    --bind-address=127.0.0.1 --port="${ports[$1]}" --skip-name-resolve "${options[$1]}" \
    >>"$work/$1.log" 2>&1 &
  pids[$1]=$!
  await sql "$1" -D mysql -e 'DO 0'
}

# Copies a running server's files, as a disk snapshot would.
back_up() {
  kill -STOP "${pids[$1]}"
  cp -a "$work/$1" "$work/$1.backup"
  kill -CONT "${pids[$1]}"
}

# Puts that copy in the place of a dead server's files.
restore() {
  rm -rf "${work:?}/$1"
  mv "$work/$1.backup" "$work/$1"
}

kill_process() {
  { kill -9 "${pids[$1]}" && wait "${pids[$1]}"; } 2>/dev/null || true
  unset "pids[$1]"
}

stop_everything() {
  local name
  for name in weeklyd idgen; do [[ ! ${pids[$name]-} ]] || kill_process $name; done
  for name in "${!pids[@]}"; do kill_process "$name"; done
  rm -rf "$work"
}
