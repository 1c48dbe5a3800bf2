#!/usr/bin/env bash
# in_slurm.sh STATE_DIRECTORY COMMAND...
# Runs the command beside a real Slurm of one node with one dummy GPU, and lists its jobs in
# STATE_DIRECTORY/jobs.txt. Network, mounts and processes are private, so the machine's own Slurm
# config is untouched and no daemon outlives the command.
set -euo pipefail
if [[ $$ != 1 ]]; then
    exec unshare --net --mount --pid --mount-proc --fork --kill-child bash "$0" "$@"
fi
state=$1
shift

ip link set lo up
# Slurm resolves names with AI_ADDRCONFIG, which fails while 127.0.0.1 is the only address.
ip address add 127.0.0.2/8 dev lo
mkdir -p "$state"/{etc,controller,node}
# Snakemake's job-step plugin drops SLURM_CONF, so the config must be in the default directory.
mount --bind "$state/etc" /etc/slurm
mknod "$state/gpu0" c 1 3
echo "Name=gpu File=$state/gpu0" >/etc/slurm/gres.conf
# A requeued job is held for cred_expire seconds.
cat >/etc/slurm/slurm.conf <<CONF
ClusterName=test
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$state/munge.socket,cred_expire=30
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SlurmdParameters=config_overrides
MinJobAge=3600
GresTypes=gpu
NodeName=$(hostname -s) NodeAddr=127.0.0.1 CPUs=2 RealMemory=16000 Gres=gpu:1
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
PartitionName=spare Nodes=ALL Default=YES
PartitionName=work Nodes=ALL
PartitionName=requeue Nodes=ALL PreemptMode=REQUEUE
PartitionName=cancel Nodes=ALL PreemptMode=CANCEL
PartitionName=urgent Nodes=ALL PreemptMode=OFF PriorityTier=2
CONF

mungekey --create --keyfile "$state/munge.key"
munged --force --key-file "$state/munge.key" --socket "$state/munge.socket" \
    --pid-file "$state/munged.pid" --log-file "$state/munged.log" --seed-file "$state/munged.seed"
slurmctld -D &>"$state/slurmctld.log" &
slurmd -D &>"$state/slurmd.log" &
timeout 60 bash -c 'until sinfo --noheader | grep -q idle; do sleep 1; done'

trap 'scontrol --oneliner show jobs >"$state/jobs.txt"' EXIT
"$@"
