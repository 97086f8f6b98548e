#!/bin/bash
# A real Slurm cluster on one machine: a login host, which runs the controller, and two compute
# hosts. Each has its own network namespace and host name; they share the file system and have no
# route to anything else. The login host also keeps the accounts, and runs the controller of a
# second cluster, `annex`, whose one host is down. Needs root, and the Debian packages below.
set -euo pipefail

name=${TAPM_CLUSTER:-tapm}
state=/run/$name-slurm
hosts=(login host1 host2)
packages="slurm-wlm slurmdbd mariadb-server munge iproute2"
export SLURM_CONF=$state/slurm.conf

usage() {
  cat >&2 <<END
usage: $0 up                           start the cluster
       $0 exec [--on HOST] COMMAND...  run a command on login (default), host1 or host2
       $0 down                         end its jobs and daemons, and remove it
END
  exit 2
}

fail() {
  echo "$0: $*" >&2
  exit 1
}

# Replaces this shell by a command on a host. `ip netns exec` makes the mount private to it.
enter() {
  exec ip netns exec "$name-$1" unshare --uts sh -c \
    'hostname "$1" && mount --bind "$0" /etc/hosts && shift && exec "$@"' "$state/hosts" "$@"
}

on() { (enter "$@"); }

make_network() {
  local number=0 host
  echo "127.0.0.1 localhost" >"$state/hosts"
  for host in "${hosts[@]}"; do
    number=$((number + 1))
    ip netns add "$name-$host"
    if [[ $host == login ]]; then
      ip -n "$name-login" link add switch up type bridge
    fi
    ip -n "$name-login" link add "to-$host" type veth peer name eth0 netns "$name-$host"
    ip -n "$name-login" link set "to-$host" master switch up
    ip -n "$name-$host" address add "10.213.0.$number/24" dev eth0
    ip -n "$name-$host" link set eth0 up
    ip -n "$name-$host" link set lo up
    echo "10.213.0.$number $host" >>"$state/hosts"
  done
}

configure() {
  cat >"$SLURM_CONF" <<END
ClusterName=$name
SlurmctldHost=login
SlurmUser=root
AuthType=auth/munge
# A requeued job waits until its credentials have expired: two minutes by default.
AuthInfo=socket=$state/munge.socket,cred_expire=10
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,bf_interval=1,batch_sched_delay=0,max_array_tasks=30
SlurmdParameters=config_overrides
ReturnToService=2
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=login
AccountingStoragePass=$state/munge.socket
AccountingStorageEnforce=limits,qos
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
StateSaveLocation=$state/controller
SlurmctldPidFile=$state/slurmctld.pid
SlurmctldLogFile=$state/slurmctld.log
SlurmdSpoolDir=$state/%n
SlurmdPidFile=$state/%n.pid
SlurmdLogFile=$state/%n.log
GresTypes=gpu
NodeName=host1 CPUs=4 RealMemory=8000
NodeName=host2 CPUs=4 RealMemory=8000 Gres=gpu:1
PartitionName=main Nodes=host[1-2] Default=YES MaxTime=1-0 PriorityTier=1 GraceTime=30
PartitionName=urgent Nodes=host[1-2] MaxTime=60 PriorityTier=2
END
  {
    sed -E '/^(Cluster|Node|Partition)Name/d; s#/(controller|slurmctld\.)#/annex-\1#' "$SLURM_CONF"
    printf '%s\n' ClusterName=annex SlurmctldPort=6827 "PartitionName=main Nodes=far Default=YES" \
      "NodeName=far NodeAddr=127.0.0.1 CPUs=8 State=DOWN"
  } >"$state/annex.conf"
  (umask 077 && cat >"$state/slurmdbd.conf") <<END
AuthInfo=socket=$state/munge.socket
DbdHost=login
SlurmUser=root
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
PidFile=$state/slurmdbd.pid
LogFile=$state/slurmdbd.log
END
  echo "CgroupPlugin=cgroup/v1" >"$state/cgroup.conf"
  # A GPU that Slurm can hand out, with nothing behind it.
  echo "NodeName=host2 Name=gpu File=/dev/null" >"$state/gres.conf"
  (umask 077 && head -c 128 /dev/urandom >"$state/munge.key")
}

eventually() {
  for _ in {1..300}; do
    "$@" &>/dev/null && return
    sleep 0.2
  done
  fail "waited in vain for: $*"
}

keep_accounts() {
  local database=(--no-defaults --user=root --datadir="$state/database" --innodb-log-file-size=8M)
  mariadb-install-db "${database[@]}" --skip-test-db &>"$state/database.log"
  on login mariadbd "${database[@]}" --skip-grant-tables --bind-address=127.0.0.1 \
    --socket="$state/database.socket" </dev/null &>>"$state/database.log" &
  eventually test -S "$state/database.socket"
  on login slurmdbd
  eventually on login sacctmgr list cluster
  on login sacctmgr --immediate add cluster "$name" annex >/dev/null
}

is_idle() { [[ $(on login sinfo --noheader --partition=main --format='%D %t') == "2 idle" ]]; }

up() {
  local program
  for program in ip munged slurmctld slurmd slurmdbd mariadbd; do
    command -v $program >/dev/null || fail "no $program: apt-get install $packages"
  done
  [[ ! -e $state ]] || fail "the cluster is up already; '$0 down' removes it"
  mkdir -p "$state"/{controller,annex-controller,database,host1,host2}
  trap 'tail -n 5 "$state"/*.log >&2 || true; down' EXIT
  make_network
  configure
  on login munged --socket="$state/munge.socket" --key-file="$state/munge.key" \
    --pid-file="$state/munged.pid" --log-file="$state/munged.log" --seed-file="$state/munged.seed"
  keep_accounts
  on login slurmctld
  on login slurmctld -f "$state/annex.conf"
  on host1 slurmd
  on host2 slurmd
  eventually is_idle
  trap - EXIT
  on login sinfo
}

# Ends exactly the processes that live in the cluster's namespaces.
down() {
  local host
  for host in "${hosts[@]}"; do
    [[ -e /run/netns/$name-$host ]] || continue
    ip netns pids "$name-$host" | xargs --no-run-if-empty kill -KILL 2>/dev/null || true
    ip netns delete "$name-$host"
  done
  rm -rf "$state"
}

[[ ${1:-} =~ ^(up|down|exec)$ ]] || usage
[[ $name =~ ^[a-z0-9-]+$ ]] || fail "TAPM_CLUSTER takes lower-case letters, digits and dashes"
[[ $EUID == 0 ]] || fail "network namespaces need root"
if [[ $1 != exec ]]; then
  "$1"
  exit
fi
shift
host=login
if [[ ${1:-} == --on && $# -gt 1 ]]; then
  host=$2
  shift 2
fi
[[ $# -gt 0 && " ${hosts[*]} " == *" $host "* ]] || usage
[[ -e $state ]] || fail "the cluster is down; '$0 up' starts it"
enter "$host" "$@"
