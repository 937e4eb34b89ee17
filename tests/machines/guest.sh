#!/usr/bin/env bash
# The package's life under a real systemd. boot.sh has it run at each boot of a virtual machine.
set -Eeuo pipefail
explain() {
  echo "FAILED at line ${BASH_LINENO[*]}: $1"
  journalctl -u 'weeklyd*' -n 40 --no-pager
}
trap '((BASH_SUBSHELL)) || explain "$BASH_COMMAND"' ERR
export DEBIAN_FRONTEND=noninteractive TERM=dumb
cd /opt/test
config=/etc/weeklyd/weeklyd.yaml

sql() { mariadb --default-character-set=utf8mb4 -N -D diary "$@"; }
property() { systemctl show --value -p "$1" "${2:-weeklyd}"; }
is() { [[ $("${@:2}") == "$1" ]]; }
says() { [[ $("${@:2}" 2>&1) == *"$1"* ]]; }
delivered() { sql -e 'SELECT COUNT(*) FROM weekly_diary'; }
has_over() { (($(delivered) > $1)); }
gives_an_id() { [[ $(curl --silent --fail http://127.0.0.1:9418/id) =~ ^[0-9]+$ ]]; }

await() {
  local deadline=$((SECONDS + 240))
  until "$@"; do ((SECONDS < deadline)) && sleep 1 || return; done
}

# post FIRST LAST
post() {
  sql -e "INSERT INTO diary_queue (diary_id, member_id, title) SELECT seq, 1, CONCAT('🎍', seq) FROM seq_$1_to_$2"
}

has_all() {
  await is "$1" sql -e "SELECT COUNT(*) FROM weekly_diary WHERE title = CONCAT('🎍', diary_id)"
  await is 0 sql -e 'SELECT COUNT(*) FROM diary_queue'
}

# configure QUEUE_KEYS WEEKLY_KEYS [MORE]
configure() {
  cat >$config <<END
servers:
  queue: {user: weeklyd, database: diary, $1}
  weekly: {database: diary, $2}
pipelines:
  diary:
    from: [{server: queue, table: diary_queue}]
    to: {server: weekly, table: weekly_diary}
${3-}
END
}

purge() {
  apt-get purge -y -qq weeklyd >/dev/null
  is '' pgrep -x weeklyd
  is '' find /etc/systemd /usr /var/lib/systemd -name 'weeklyd*' ! -name '*.service.d' -print -quit
  [[ ! -e $config && ! -e /var/lib/weeklyd && ! -e /etc/weeklyd/weekly.password ]]
}

upgrade_while_draining() {
  apt-get install -y -qq ./old.deb >/dev/null
  mariadb -e "CREATE DATABASE diary; GRANT ALL ON diary.* TO weeklyd IDENTIFIED BY 'secret'"
  cat /usr/share/weeklyd/sql/{queue_innodb,weekly,idpot}.sql | sql
  echo secret | tee /etc/weeklyd/{queue,weekly}.password >/dev/null
  configure 'host: 127.0.0.1, password_file: queue.password' \
    'host: 127.0.0.1, user: weeklyd, password_file: weekly.password' '    max_rows_per_second: 5'
  post 1 3000
  systemctl enable --now weeklyd
  await has_over 0
  local before
  before=$(property MainPID)
  apt-get install -y -qq -o Dpkg::Options::=--force-confold ./new.deb >/dev/null
  (($(property MainPID) != before))
  cmp /usr/bin/weeklyd "/proc/$(property MainPID)/exe"
  await has_over "$(delivered)"
  weeklyd check
  weeklyd status
  (($(delivered) < 3000))
  echo "passed: an upgrade from 0.2.0, with $(delivered) of 3000 rows delivered"

  before=$(property MainPID)
  sed -i /max_rows_per_second/d $config
  systemctl reload weeklyd
  has_all 3000
  is "$before" property MainPID
  echo "passed: a reload"
  purge
  echo "passed: a purge after the upgrade"
}

# Adds each line that check prints to the unit that it names.
follow_check() {
  local line unit
  while IFS= read -r line; do
    if [[ $line =~ "systemctl edit "([a-z-]+) ]]; then
      unit=/etc/systemd/system/${BASH_REMATCH[1]}.service.d
      mkdir -p "$unit"
      read -r line
      printf '[Service]\n%s\n' "$line" | tee -a "$unit/override.conf" | tail -n 1
    fi
  done < <(weeklyd check)
  systemctl daemon-reload
}

install_with_secrets_out_of_reach() {
  apt-get install -y -qq ./new.deb >/dev/null
  is inactive property ActiveState
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test \
    -keyout /root/key.pem -out /root/ca.pem 2>/dev/null
  install -o mysql /root/{key,ca}.pem /etc/mysql
  printf '[mariadb]\nssl-ca = %s\nssl-cert = %s\nssl-key = %s\n' /etc/mysql/{ca,ca,key}.pem \
    >/etc/mysql/mariadb.conf.d/99-tls.cnf
  systemctl restart mariadb
  sql -e "GRANT ALL ON diary.* TO careful IDENTIFIED BY 'other' REQUIRE X509"
  printf '[client]\nhost=127.0.0.1\nuser=careful\nssl-ca=ca.pem\nssl-cert=ca.pem\nssl-key=key.pem\n' >/root/.my.weekly.cnf
  export PASSWORD=other
  install -m 600 <(echo PASSWORD=other) /etc/weeklyd/environment
  echo secret >/etc/weeklyd/queue.password
  configure 'socket: /tmp/mysql.sock, password_file: queue.password' \
    'option_file: /root/.my.weekly.cnf, password_env: PASSWORD, tls: verify_ca' 'idgen: {server: queue}'
  says 'service weeklyd-idgen: cannot read /etc/weeklyd/queue.password' weeklyd check
  follow_check
  weeklyd check
  systemctl enable --now weeklyd
  systemctl enable --now weeklyd-idgen
  post 3001 3100
  has_all 3100
  await gives_an_id
  says 'idle' systemctl status weeklyd
  says 'is draining' journalctl -u weeklyd -n 50
  echo "passed: an install with a socket in /tmp, and the lines that check prints for its secrets"
}

survive_faults() {
  local before
  before=$(property MainPID)
  kill -STOP "$before"
  await says 'Watchdog timeout' journalctl -u weeklyd
  post 3101 3200
  has_all 3200
  (($(property MainPID) != before))
  echo "passed: the watchdog"

  before=$(property MainPID)
  systemctl stop mariadb
  await says holding systemctl status weeklyd
  # Two pings that are further apart than the watchdog's time show that it was fed in between.
  local first
  first=$(property WatchdogTimestampMonotonic)
  await fed_since $((first + 35000000))
  systemctl start mariadb
  is "$before" property MainPID
  echo "passed: an outage, which the watchdog lets be"

  echo 'nonsense: 1' >>$config
  says 'Job for weeklyd.service failed' systemctl restart weeklyd
  is 2 property ExecMainStatus
  is failed property ActiveState
  says nonsense weeklyd check --offline
  sed -i /nonsense/d $config
  systemctl restart weeklyd
  systemctl restart weeklyd-idgen
  echo "passed: a bad file, and restarts"
}

fed_since() { (($(property WatchdogTimestampMonotonic) > $1)); }

after_reboot() {
  post 3201 3300
  has_all 3300
  await gives_an_id
  echo "passed: a reboot"
  systemctl disable --now weeklyd
  is inactive property ActiveState
  purge
  echo "passed: a purge, with idgen still enabled"
}

if [[ -e rebooted ]]; then
  after_reboot
  echo "All has passed."
  systemctl poweroff
else
  upgrade_while_draining
  install_with_secrets_out_of_reach
  survive_faults
  touch rebooted
  systemctl reboot
fi
